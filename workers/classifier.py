"""Classifies the events topics, and learns the labels that come with events. Run as many as there are partitions."""

import logging

import streamnb

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
streamnb.work(only=["events"])
