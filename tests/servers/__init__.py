"""Real servers for tests and benchmarks: on free loopback ports, in temporary folders, gone after their `with` block.

Benchmarks run without pytest, so nothing here imports it.
"""

from tests.servers.process import Missing, free_port, require, wait_until

__all__ = ["Missing", "free_port", "require", "wait_until"]
