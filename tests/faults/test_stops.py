"""Faults that no worker may ride out. It stops, and names the cause and the ways on."""

import json

import pytest

from tests.faults.rig import Rig
from tests.faults.verdict import violations
from tests.servers import wait_until
from tests.servers.redis import Redis
from tests.support import batch_counts, encode, stored_counts, table, texts

BEFORE, MISSED, AFTER = (texts(60, seed, prefix=prefix) for seed, prefix in enumerate(("before", "missed", "after")))


def send(rig, events):
    rig.log.publish(rig.config.topics.events, [event["id"].encode() for event in events], encode(events))
    rig.log.flush()


def answered(rig):
    return {json.loads(value)["id"] for _, value in rig.results("predictions")}


def start_and_finish(rig, events):
    send(rig, events)
    worker = rig.launch()
    wait_until(lambda: sum(rig.log.acknowledged(rig.config.inputs, rig.config.group).values()) == len(events), "them")
    return worker


def assert_stops(worker, cause):
    assert worker.wait() == 1
    last_line = worker.said.splitlines()[-1]
    assert last_line.startswith("streamnb: ") and cause in last_line, worker.said
    assert all(way in last_line for way in ("import", "rebuild", "--accept-gap"))


def assert_goes_on_only_when_told(rig, cause, learned):
    assert_stops(rig.launch("--until-idle"), cause)
    assert "accepting a gap" in rig.catch_up("--accept-gap").said
    assert stored_counts(rig.store) == batch_counts(learned)
    assert answered(rig) == {event["id"] for event in BEFORE + AFTER}


def test_redis_is_flushed(open_rig):
    with Redis() as server:
        rig = open_rig(server.url)
        worker = start_and_finish(rig, BEFORE)
        server.client().flushall()
        assert_stops(worker, "Redis at")
        send(rig, AFTER)
        assert_goes_on_only_when_told(rig, "knows nothing of it", AFTER)


def test_a_topic_is_deleted_under_a_worker_and_made_again(rig):
    worker = start_and_finish(rig, BEFORE)
    rig.kafka.delete_topic(rig.config.topics.events)
    assert_stops(worker, "was deleted")
    rig.kafka.create_topic(rig.config.topics.events, 3)
    with Rig(rig.kafka, rig.config.store, rig.config.model, rig.folder) as afresh:  # for a new producer
        send(afresh, AFTER)
    assert_goes_on_only_when_told(rig, "made again", BEFORE + AFTER)


@pytest.mark.parametrize("is_running", [False, True])
def test_retention_passes_the_stored_offset(rig, is_running):
    def miss_some():
        send(rig, MISSED)
        for source, span in rig.log.spans(rig.config.topics.events).items():
            rig.kafka.delete_records(rig.config.topics.events, int(source[-1]), span.end)
        send(rig, AFTER)

    worker = start_and_finish(rig, BEFORE)
    if is_running:
        with worker.frozen():
            rig.await_group(0, trickle=0)
            miss_some()
        assert_stops(worker, "retention dropped")
    else:
        worker.stop()
        miss_some()
    assert_goes_on_only_when_told(rig, "retention dropped", BEFORE + AFTER)


def test_a_new_model_starts_where_the_log_does(rig):
    send(rig, MISSED)
    for source, span in rig.log.spans(rig.config.topics.events).items():
        rig.kafka.delete_records(rig.config.topics.events, int(source[-1]), span.end)
    rig.catch_up()
    send(rig, AFTER)
    rig.catch_up()
    assert stored_counts(rig.store) == batch_counts(AFTER)
    assert rig.log.acknowledged(rig.config.inputs, rig.config.group) == table(rig.store, "offsets")


def test_a_store_that_goes_back_to_before_some_feedback_found_its_event_still_gives_the_last_word(rig, redis_server):
    """The vote was answered with `waiting`. When it is learned again, its event has been served."""
    client, pattern = redis_server.client(), f"streamnb:{{{rig.config.model}}}:*"
    rig.catch_up()
    snapshot = {key: client.dump(key) for key in client.keys(pattern)}
    rig.log.publish(rig.config.topics.feedback, [None], encode([{"id": "a", "label": "spam"}]))
    rig.log.flush()
    rig.catch_up()
    client.delete(*client.keys(pattern))
    for key, value in snapshot.items():
        client.restore(key, 0, value)
    send(rig, [{"id": "a", "text": "free cruise"}])
    rig.catch_up("--only=events")
    rig.catch_up()
    assert sorted(json.loads(value)["outcome"] for _, value in rig.results("outcomes")) == ["learned", "waiting"]


def test_an_allkeys_policy_stops_a_running_worker_and_is_refused_at_the_start(open_rig):
    with Redis() as server:
        rig = open_rig(server.url)
        rig.feed(200)
        worker = rig.launch()
        rig.await_progress()
        server.client().config_set("maxmemory-policy", "allkeys-lru")
        for stopped in (worker, rig.launch()):
            assert stopped.wait() == 1
            assert "allkeys-lru, which can drop part of a model; set it to noeviction" in stopped.said
        server.client().config_set("maxmemory-policy", "noeviction")
        rig.catch_up()
        assert violations(rig) == []
