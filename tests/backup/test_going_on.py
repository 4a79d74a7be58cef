"""Import and rebuild beside workers, and as the ways on that a gap names."""

import os
import pty
import subprocess

import pytest

from streamnb.errors import GapError, StreamnbError
from streamnb.service import Service
from streamnb.worker.worker import Worker
from tests.servers import wait_until
from tests.support import STREAMNB, batch_counts, feed, texts, unlabelled

A, B, C, D = (texts(60, seed, prefix=prefix) for seed, prefix in enumerate("abcd"))


def snapshot_between(site, before, after):
    site.send(before)
    site.catch_up()
    snapshot = site.export()
    site.send(after)
    site.catch_up()
    return snapshot


def answered(site):
    return sorted(prediction["id"] for prediction in site.published())


def ids(events):
    return sorted(event["id"] for event in events)


def flush(redis_server, site):
    client = redis_server.client()
    client.delete(*client.keys(f"*{site.config.model}*"))
    with pytest.raises(GapError, match=r"streamnb import.*streamnb rebuild"):
        site.catch_up()


def test_replay_learns_what_workers_and_front_ends_learned_since_and_publishes_nothing_twice(site):
    snapshot = snapshot_between(site, A, B)
    site.feed(*C)
    with pytest.raises(StreamnbError, match=r"--replay.*--from-now"):
        site.load(snapshot, "--replace")
    site.load(snapshot, "--replace", "--replay")
    site.catch_up()
    assert site.counts() == batch_counts(A + B + C)
    assert answered(site) == ids(A + B)


def test_a_running_worker_follows_each_import_and_a_rebuild(site):
    snapshot = snapshot_between(site, A, B)
    with site.working():
        site.send(C)
        site.wait_for_counts(batch_counts(A + B + C))
        site.load(snapshot, "--replace", "--from-now")
        site.send(D)
        site.wait_for_counts(batch_counts(A + D))
        site.load(snapshot, "--replace", "--replay")
        site.wait_for_counts(batch_counts(A + B + C + D))
        site.send([{"id": "a0", "forget": True, "by": "eve"}, {"id": "a0", "forget": True}], "feedback")
        site.wait_for_counts(batch_counts(A[1:] + B + C + D))
        site.command("rebuild")
        site.send([{"id": "a1", "forget": True}], "feedback")
        site.wait_for_counts(batch_counts(A[2:] + B + C + D))
    assert sorted(set(answered(site))) == ids(A + B + C + D)


def test_a_snapshot_without_offsets_asks_nothing_and_leaves_workers_where_they_are(site, sites):
    elsewhere = sites("other sqlite", kind="multinomial")
    elsewhere.feed(*A)
    site.send(B)
    site.catch_up()
    site.send(C)
    site.load(elsewhere.export(), "--replace")
    site.catch_up()
    assert site.counts() == batch_counts(A + C)
    with pytest.raises(GapError, match=r"imported.*another log"):
        site.command("rebuild")


def test_results_that_the_snapshot_still_owed_are_published(sites):
    site = sites("sqlite", kind="multinomial")
    site.send(A)
    worker = Worker(site.config)

    def crash(*_):
        raise KeyboardInterrupt

    worker.log.publish = crash
    with pytest.raises(KeyboardInterrupt):
        worker.run()
    snapshot = site.export()
    site.catch_up()
    site.load(snapshot, "--replace", "--replay")
    site.catch_up()
    assert answered(site) == ids(A + A) and site.counts() == batch_counts(A)


def test_feedback_that_waited_under_another_name_still_ends(sites):
    old, new = sites("sqlite", feedback_wait_seconds=0), sites("other sqlite", model="new")
    with Service(old.config) as service:
        feed(service, {"id": "never", "label": "spam"})
    new.load(old.export())
    with new.working():
        wait_until(lambda: [o["outcome"] for o in new.published("outcomes")] == ["unknown"], "its outcome")


@pytest.mark.parametrize(("answer", "learned"), [(b"y\n", A + B), (b"n\n", A)], ids=["replay", "from now"])
def test_a_terminal_is_asked(sites, tmp_path, answer, learned):
    site = sites("sqlite", kind="multinomial")
    (tmp_path / "snapshot").write_bytes(snapshot_between(site, A, B))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    arguments = [*STREAMNB, "import", tmp_path / "snapshot", "--replace", *site.flags]
    assert b"Replay" in subprocess.run(arguments, stdin=terminal, capture_output=True, check=True).stderr
    os.close(keyboard), os.close(terminal)
    site.catch_up()
    assert site.counts() == batch_counts(learned)


@pytest.mark.parametrize("way_on", ["import", "rebuild"])
def test_after_a_flushed_redis_no_label_and_no_result_is_lost(sites, redis_server, way_on):
    site = sites("kafka", kind="multinomial")
    snapshot = snapshot_between(site, A, map(unlabelled, B))
    site.send([{"id": event["id"], "label": event["label"]} for event in B], "feedback")
    site.catch_up()
    site.send(C)
    flush(redis_server, site)
    if way_on == "import":
        site.load(snapshot, "--replay")
    else:
        assert "left 60 records" in site.command("rebuild").stderr
    site.catch_up()
    assert site.counts() == batch_counts(A + B + C)
    assert answered(site) == ids(A + B + C)


@pytest.mark.parametrize("way_on", ["import", "rebuild"])
def test_after_retention_has_passed_the_offset(sites, kafka, way_on):
    site = sites("kafka", kind="multinomial", partitions=1)
    snapshot = snapshot_between(site, A, [A[0]])
    site.send(B), site.send(C)
    kafka.delete_records(site.config.topics.events, 0, 121)
    with pytest.raises(GapError):
        site.catch_up()
    arguments = ["import", "-", "--replace", "--replay"] if way_on == "import" else ["rebuild"]
    with pytest.raises(GapError, match=r"dropped.*--accept-gap"):
        site.command(*arguments, stdin=snapshot)
    assert site.counts() == batch_counts(A)
    site.command(*arguments, "--accept-gap", stdin=snapshot)
    site.catch_up()
    assert site.counts() == batch_counts(A + C if way_on == "import" else C)
    assert set(answered(site)) == set(ids(A + C))


@pytest.mark.parametrize("way_on", ["import", "rebuild"])
def test_after_a_topic_was_made_again(sites, kafka, way_on):
    site = sites("kafka", kind="multinomial", partitions=1)
    snapshot = snapshot_between(site, A, [A[0]])
    kafka.delete_topic(site.config.topics.events)
    site.send(B + C)
    with pytest.raises(GapError):
        site.catch_up()
    if way_on == "import":
        site.load(snapshot, "--replace", "--replay")
    else:
        with pytest.raises(GapError, match=r"made again.*--accept-gap"):
            site.command("rebuild")
        site.command("rebuild", "--accept-gap")
    site.catch_up()
    assert site.counts() == batch_counts(A + B + C if way_on == "import" else B + C)
    assert answered(site) == ids([*A, A[0], *B, *C])
