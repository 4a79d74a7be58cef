"""Which kind and which alpha suit some data.

A sample of labelled events (sample.py) is taken through one schedule of tests and lessons (schedule.py) by each
candidate (trials.py) and by the baseline (baseline.py). measures.py judges them all alike, and report.py ranks them.
"""
