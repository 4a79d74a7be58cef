"""Learns from the feedback topics. One is enough for a model: learners take turns."""

import logging
import sys

import streamnb

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
try:
    streamnb.work(only=["feedback"])
except streamnb.StreamnbError as error:
    sys.exit(f"streamnb: {error}")
