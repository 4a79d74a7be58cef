"""Learns from the feedback topics. One is enough for a model: learners take turns."""

import logging

import streamnb

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
streamnb.work(only=["feedback"])
