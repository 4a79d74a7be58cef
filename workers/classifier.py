"""Classifies the events topics, and learns the labels that come with events. Run as many as there are partitions."""

import logging
import sys

import streamnb

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
try:
    streamnb.work(only=["events"])
except streamnb.StreamnbError as error:
    sys.exit(f"streamnb: {error}")
