"""One suite for both logs."""

import time
from contextlib import closing

import pytest

from streamnb.log.kafka import KafkaLog
from streamnb.log.sqlite import SqliteLog


@pytest.fixture(params=["sqlite", "kafka"])
def log(request, tmp_path):
    if request.param == "kafka":
        opened = KafkaLog(request.getfixturevalue("kafka").address, partitions=1)
    else:
        opened = SqliteLog(str(tmp_path / "log.db"), 2**30)
    with closing(opened):
        yield opened


@pytest.fixture
def topic(log, model_name):
    log.ensure([model_name])
    return model_name


def numbered(start, end):
    return [b"%d" % n for n in range(start, end)]


def take(subscription, count):
    values, deadline = [], time.monotonic() + 60
    while len(values) < count and time.monotonic() < deadline:
        values += [value for records in subscription.poll(100, 0.1) for value in records.values]
    return values


def test_published_records_keep_their_keys_values_and_order(log, topic):
    log.publish(topic, [b"k", None, b"\xff"], [b"a", b"", b"\0"])
    log.flush()
    (records,) = log.read(f"{topic}:0", 0, 3)
    assert list(zip(records.offsets, records.keys, records.values, strict=True)) == [
        (0, b"k", b"a"),
        (1, None, b""),
        (2, b"\xff", b"\0"),
    ]
    assert abs(records.times[0] / 1000 - time.time()) < 120
    assert log.spans(topic) == {f"{topic}:0": (0, 3)}


@pytest.mark.parametrize(("start", "end"), [(0, 1), (255, 258), (599, 9999), (600, 601), (7, 7)])
def test_appended_records_are_found_where_append_said(log, topic, start, end):
    log.append(topic, numbered(0, 100))
    appended = log.append(topic, numbered(100, 600))
    assert list(appended.offsets) == list(range(100, 600))
    found = [value for records in log.read(appended.source, start, end) for value in records.values]
    assert found == numbered(start, min(end, 600))


def test_a_missing_topic_has_nothing_and_ensure_keeps_an_existing_one(log, topic):
    identity = log.identity(topic)
    log.ensure([topic])
    assert log.identity(topic) == identity != ""
    assert (log.spans(topic + "-not"), log.identity(topic + "-not")) == ({}, "")


def test_a_member_starts_where_it_is_told_and_the_group_remembers_what_it_acknowledged(log, topic):
    source, told = f"{topic}:0", []
    log.append(topic, numbered(0, 10))

    def on_assign(group_offsets):
        told.append(group_offsets)
        return dict.fromkeys(group_offsets, 4)

    with closing(log.subscribe([topic], topic, on_assign, lambda _: None)) as member:
        assert take(member, 6) == numbered(4, 10)
        assert member.positions() == {source: 10}
        member.seek(source, 8)
        assert take(member, 2) == numbered(8, 10)
        member.acknowledge({source: 9})
    with closing(log.subscribe([topic], topic, on_assign, lambda _: None)) as member:
        take(member, 1)
    assert told == [{source: None}, {source: 9}]
    assert (log.acknowledged([topic], topic), log.acknowledged(["other"], topic)) == ({source: 9}, {})


def test_a_read_can_keep_only_some_offsets(log, topic):
    source = log.append(topic, numbered(0, 1000)).source
    read = log.read(source, 5, 900, {2, 5, 300, 899, 900})
    assert [pair for r in read for pair in zip(r.offsets, r.values, strict=True)] == [
        (n, b"%d" % n) for n in (5, 300, 899)
    ]
