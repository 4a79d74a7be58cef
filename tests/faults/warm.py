"""Imported by the process that workers are forked from, so that each starts at once."""

import streamnb.process  # noqa: F401
from tests.faults.saboteur import warm_up

warm_up()
