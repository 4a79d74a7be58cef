"""Two workers on one SQLite file, with no servers."""

import resource

import pytest

from tests.faults.rig import Rig
from tests.faults.verdict import violations

STEPS = ["consumed", "holding the lease", "learned", "about to commit", "committed", "published"]


@pytest.fixture
def rig(tmp_path):
    with Rig(None, str(tmp_path / "streamnb.db"), "embedded", tmp_path) as opened:
        opened.start(), opened.start()
        opened.await_progress()
        yield opened


def test_sigkill_at_each_step(rig):
    for step in STEPS:
        victim, _ = rig.order("kill", step)
        rig.replace(victim)
    rig.drain()
    assert violations(rig) == []


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_is_waited_out(rig):
    def allow(size):
        for worker in rig.workers:
            resource.prlimit(worker.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    rig.until(lambda: all("taking on" in worker.said for worker in rig.workers), "both workers")
    allow(20_000)  # room for what they say, and none for a page of the file
    rig.until(lambda: all("free some disk space" in worker.said for worker in rig.workers), "the disk to be full")
    allow(resource.RLIM_INFINITY)
    rig.drain()
    assert violations(rig) == []
