"""Outages are waited out, the health check shows them, and SIGTERM still works."""

from contextlib import closing
from functools import partial

import httpx
import pytest

from streamnb.errors import OutageError
from tests.faults import saboteur
from tests.faults.rig import QUICK_GROUP
from tests.faults.verdict import model_violations, violations
from tests.servers import free_port, wait_until
from tests.servers.redis import Redis


def watched(rig):
    """Start a worker. Returns a function that waits for its health check to give a status and some words."""
    port = free_port()
    rig.start(f"--monitor-port={port}")
    rig.await_progress()

    def shows(status, words):
        answer = httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False, timeout=60)
        return answer.status_code == status and words in answer.text

    return lambda status, words="": rig.until(lambda: shows(status, words), f"{status} {words}", trickle=3)


def test_redis_is_away_for_longer_than_the_group_waits_for_a_poll(open_rig):
    with Redis() as server:
        rig = open_rig(server.url, rdkafka=QUICK_GROUP | {"max.poll.interval.ms": 2000})
        health = watched(rig)
        health(200)
        server.kill()
        health(503, "cannot reach Redis")
        rig.await_group(0)
        server.start()
        health(200)
        rig.drain()
        assert violations(rig) == []


def test_redis_is_full_of_what_is_not_ours_to_prune(open_rig):
    with Redis("--maxmemory", "64mb") as server:
        rig = open_rig(server.url)
        health = watched(rig)
        server.client().setrange("a neighbour's", 70_000_000, "x")
        health(503, "is full")
        server.client().delete("a neighbour's")
        health(200)
        rig.drain()
        assert violations(rig) == []


def test_sigterm_ends_a_worker_while_the_broker_is_away(rig):
    health = watched(rig)
    rig.kafka.kill()
    try:
        health(503, "cannot reach Kafka")
        rig.workers.pop().stop()
    finally:
        rig.kafka.start()
    rig.catch_up()
    assert violations(rig) == []


def test_sigterm_ends_a_worker_while_redis_is_away(open_rig):
    with Redis() as server:
        rig = open_rig(server.url)
        worker = rig.start()
        rig.await_progress()
        server.kill()
        rig.until(lambda: "waiting: " in worker.said, "the outage")
        rig.workers.pop().stop()
        server.start()
        rig.catch_up()
        assert violations(rig) == []


def test_an_output_topic_that_is_deleted_is_made_again(rig):
    rig.start()
    rig.await_progress()
    rig.kafka.delete_topic(rig.config.topics.predictions)
    first_after = rig.stream.records
    rig.feed(100)
    rig.drain()
    rig.catch_up()
    assert list(model_violations(rig)) == []
    answered = {int(key) for key, _ in rig.results("predictions")}
    assert answered >= {record for record in rig.stream.with_content if record >= first_after}


@pytest.mark.parametrize("method", ["committed", "incremental_assign"])
def test_a_failure_while_partitions_are_handed_over_passes(rig, method):
    rig.feed(300)
    rig.flush()
    worker = rig.launch("--until-idle", prepare=partial(saboteur.fail_once, method))
    assert (worker.wait(), "going on" in worker.said) == (0, True)
    assert violations(rig) == []


def test_a_seek_that_fails_skips_nothing(rig):
    source, given = f"{rig.config.topics.events}:0", []
    rig.feed(30)
    rig.flush()

    def on_assign(sources):
        given.append(sources)
        return dict.fromkeys(sources, 0)

    with closing(rig.log.subscribe([rig.config.topics.events], "group", on_assign, list)) as member:
        wait_until(lambda: any(chunk.source == source for chunk in member.poll(100, 0.1)), "records")
        member.seek(source, 0)
        assert member.positions()[source] == 0
        member.seek(f"{rig.config.topics.events}:99", 0)
        with pytest.raises(OutageError):
            member.poll(100, 0.1)
        again = wait_until(lambda: [chunk for chunk in member.poll(100, 0.1) if chunk.source == source], "them again")
    assert (again[0].offsets[0], len(given)) == (0, 2)


def test_a_learner_that_is_slower_than_its_lease_gets_its_turn_beside_a_quick_one(rig):
    rig.start("--only=events")
    rig.await_progress()
    rig.start("--only=feedback", prepare=saboteur.learn_slowly)
    ends = rig.ends()
    feedback = {source: end for source, end in ends.items() if source.startswith(rig.config.topics.feedback)}
    before = rig.lag(feedback)
    rig.until(lambda: rig.lag(feedback) < before, "the slow learner to commit", trickle=3)
