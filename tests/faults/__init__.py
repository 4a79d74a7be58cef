"""The fault suite: workers on real servers, struck by seeded faults, then checked against what the contract promises.

The tests here are its short form. `python -m tests.faults --long` is the long one.
"""
