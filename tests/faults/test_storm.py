"""Each fault once, and proof that the check can fail."""

import pytest

from tests.faults import saboteur, storm
from tests.faults.rig import Rig
from tests.faults.verdict import violations
from tests.servers.redis import Sentinel


def test_three_workers_ride_out_every_fault(kafka, model_name, tmp_path):
    options = {"prepare": saboteur.hide_the_memory_limit}
    with Sentinel() as sentinel, Rig(kafka, sentinel.url, model_name, tmp_path, **options) as rig:
        storm.weather(rig, sentinel, list(storm.FAULTS), 20_000)
        assert violations(rig) == []
    assert any("the store has gone back" in log.read_text() for log in tmp_path.glob("worker-*.log"))


@pytest.mark.parametrize(
    ("guard", "fault", "symptom"),
    [("marks", "frozen before its commit", "predictions for"), ("head", "stalled past its lease", "counts")],
)
def test_the_check_fails_when_a_guard_is_taken_out(open_rig, redis_server, guard, fault, symptom):
    rig = open_rig(redis_server.url, without=guard)
    storm.weather(rig, None, [fault], 1_000)
    assert symptom in "; ".join(violations(rig))
