"""One suite for both stores."""

import random
import time
from collections import Counter
from contextlib import closing

import pytest

from streamnb.store.protocol import JOURNALS, PAGE_OVERHEAD, Append, Commit, pages
from streamnb.store.redis import RedisStore
from streamnb.store.sqlite import SqliteStore


@pytest.fixture(params=["sqlite", "redis"])
def connect(request, tmp_path):
    if request.param == "redis":
        url = request.getfixturevalue("redis_server").url
        return lambda model: closing(RedisStore(url, model))
    return lambda model: closing(SqliteStore(str(tmp_path / "store.db"), model))


@pytest.fixture
def store(connect, model_name):
    with connect(model_name) as opened:
        yield opened


def test_any_bytes_come_back_as_they_went_in(store):
    fields, values = [b"", b"\0", b"\xff\xfe", b"a b\r\n"], [b"\0\1", b"", b"1e-320", b"\xff"]
    assert store.commit(Commit(puts=[("t}:{x", fields, values)]))
    assert store.get("t}:{x", [*fields, b"other"]) == [*values, None]
    assert store.tables("t}:{x", "other") == [dict(zip(fields, values, strict=True)), {}]


@pytest.mark.parametrize(
    ("field", "expected", "applies"),
    [(b"a", b"1", True), (b"a", b"2", False), (b"a", None, False), (b"b", None, True), (b"b", b"", False)],
)
def test_a_commit_is_applied_whole_or_not_at_all(store, field, expected, applies):
    store.commit(Commit(puts=[("t", [b"a", b"doomed"], [b"1", b"1"]), ("gone", [b"a"], [b"1"])]))
    commit = Commit(
        guards=[("t", b"doomed", b"1"), ("t", field, expected)],
        drops=["gone"],
        deletes=[("t", [b"doomed"])],
        puts=[("t", [b"a"], [b"new"])],
        increments=Counter({("t", "n"): 2**60 + 1}),
        appends=[Append("j", [(1, b"page")], 1000)],
    )
    assert store.commit(commit) is applies
    after = (
        [{b"a": b"new", b"n": b"%d" % (2**60 + 1)}, {}] if applies else [{b"a": b"1", b"doomed": b"1"}, {b"a": b"1"}]
    )
    assert store.tables("t", "gone") == after
    assert store.read("j", 0, 10) == ([(1, b"page")] if applies else [])


def test_a_large_table_is_written_scanned_and_deleted(store):
    fields = [b"%d" % n for n in range(60_001)]
    store.commit(Commit(puts=[("t", fields, fields)]))
    store.commit(Commit(deletes=[("t", fields[50_500:])]))
    assert {field: value for piece in store.scan("t") for field, value in piece.items()} == {
        field: field for field in fields[:50_500]
    }


def test_any_run_of_small_and_large_writes_reads_like_a_dict(store):
    rng, expected, names = random.Random(0), {}, [b"%d" % n for n in range(2000)]
    for step in range(120):
        gone, new = (rng.sample(names, rng.choice([0, 3, 3, 3, 700])) for _ in range(2))
        store.commit(Commit(deletes=[("t", gone)], puts=[("t", new, [b"%d" % step] * len(new))]))
        expected = {name: expected[name] for name in expected.keys() - gone} | dict.fromkeys(new, b"%d" % step)
        assert store.tables("t") == [expected]
        assert sorted(pair for piece in store.scan("t") for pair in piece.items()) == sorted(expected.items())
        assert store.get("t", names[:20]) == list(map(expected.get, names[:20]))


def test_page_numbers_only_rise(store):
    now = 1_800_000_000_123_456
    store.commit(Commit(appends=[Append("j", [(now, b"a"), (now, b"b")], 1000)]))
    store.commit(Commit(appends=[Append("j", [(5, b"c"), (now + 9, b"d")], 1000)]))
    assert list(pages(store, "j")) == [(now, b"a"), (now + 1, b"b"), (now + 2, b"c"), (now + 9, b"d")]
    assert store.read("j", now, 2) == [(now + 1, b"b"), (now + 2, b"c")]


def test_a_journal_drops_its_oldest_pages_by_size_and_by_number(store):
    size = 10 + PAGE_OVERHEAD
    store.commit(Commit(appends=[Append("j", [(n, b"0123456789") for n in range(1, 101)], 50 * size)]))
    assert [number for number, _ in pages(store, "j")] == list(range(51, 101))
    store.commit(Commit(appends=[Append("j", [], 50 * size, keep_after=97)]))
    assert store.get(JOURNALS, [b"j:trimmed", b"j:last", b"j:bytes"]) == [b"97", b"100", b"%d" % (3 * size)]
    store.commit(Commit(appends=[Append("j", [], 1)]))
    assert [number for number, _ in pages(store, "j")] == [100]
    store.commit(Commit(appends=[Append("j", [], 1, keep_after=100)]))
    assert list(pages(store, "j")) == []


def test_a_dropped_journal_starts_afresh(store):
    store.commit(Commit(appends=[Append("j", [(7, b"old")], 1000)]))
    store.commit(Commit(drops=["j"], appends=[Append("j", [(1, b"new")], 1000)]))
    assert list(pages(store, "j")) == [(1, b"new")]


def test_models_are_apart_and_connections_are_not(store, connect, model_name):
    store.commit(Commit(puts=[("t", [b"a"], [b"1"])]))
    with connect(model_name) as same, connect(model_name + "-other") as other:
        assert (same.get("t", [b"a"]), other.get("t", [b"a"])) == ([b"1"], [None])


def test_a_renamed_table_or_journal_takes_the_others_place(store):
    puts = [("new", [b"a"], [b"1"]), ("t", [b"b"], [b"2"]), ("u", [b"c"], [b"3"])]
    store.commit(Commit(puts=puts, appends=[Append("j", [(9, b"old")], 99), Append("next", [(2, b"new")], 99)]))
    store.commit(Commit(renames=[("new", "t"), ("absent", "u"), ("next", "j")], appends=[Append("j", [(0, b"+")], 99)]))
    assert store.tables("t", "u", "new") == [{b"a": b"1"}, {}, {}]
    assert (list(pages(store, "j")), list(pages(store, "next"))) == ([(2, b"new"), (3, b"+")], [])


def test_the_server_tells_the_time_and_stays_the_same_one(store):
    assert abs(store.time() - time.time()) < 60
    assert store.incarnation() == store.incarnation()
