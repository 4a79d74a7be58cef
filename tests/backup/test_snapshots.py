"""Export and import of a model as such. test_going_on.py has what that means for workers."""

import io
import itertools
import os
import random
import threading

import pytest

from streamnb.backup import archive
from streamnb.backup.capture import capture
from streamnb.backup.restore import restore
from streamnb.errors import FullError, OutageError, StreamnbError
from streamnb.service import Service
from tests.backup.sites import Site
from tests.servers.redis import Redis
from tests.support import batch_counts, command, feed, outcomes, table, texts, unlabelled


def measurements(count):
    rng = random.Random(0)
    return [
        {
            "id": f"m{n}",
            "features": {"x": rng.random(), f"y{n % 7}": rng.random()},
            "label": rng.choice(["ham", "spam"]),
        }
        for n in range(count)
    ]


@pytest.mark.parametrize("kind", ["auto", "multinomial", "bernoulli", "complement", "gaussian"])
def test_a_model_moves_to_redis_and_back_under_other_names(sites, model_name, kind):
    events = measurements(200) if kind in ("gaussian", "complement") else texts(200)
    first = sites("sqlite", kind=kind, alpha=0.5)
    first.feed(*events[:150], b"not json", {"id": "m3", "label": "eggs", "by": "ann"}, {"id": "m199", "label": "ham"})
    second, third = sites("redis", model=f"{model_name}-2"), sites("other sqlite", model="third")
    second.load(first.export())
    third.load(second.export())

    assert first.contents() == second.contents() == third.contents()
    assert third.stats()["settings"]["alpha"] == 0.5
    more = [{"id": "m3", "forget": True}, *map(unlabelled, events[150:]), {"id": "m5", "label": "eggs", "by": "bo"}]
    results = [[(r["id"], r.get("label"), r.get("outcome")) for r in s.feed(*more)] for s in (first, second, third)]
    assert results[0] == results[1] == results[2]
    assert results[0][0][2] == "forgotten" and ("m199", None) in {r[:2] for r in results[0]}  # it had been waiting
    assert first.counts() == second.counts() == third.counts()


def test_the_commands_work_through_a_pipe_and_through_a_private_file(tmp_path):
    stores = [f"--store={tmp_path / name}" for name in "abc"]
    with Site(store=str(tmp_path / "a")) as site:
        site.feed(*texts(20))
    command("import", "-", stores[1], stdin=command("export", stores[0]).stdout)
    command("export", tmp_path / "snapshot", stores[1])
    assert b"imported the auto model 'default'" in command("import", tmp_path / "snapshot", stores[2]).stderr
    assert (tmp_path / "snapshot").stat().st_mode & 0o777 == 0o600
    refused = command("import", tmp_path / "snapshot", stores[2], check=False)
    assert refused.returncode == 1 and b"--replace" in refused.stderr and refused.stderr.count(b"\n") == 1


def test_feedback_by_id_still_finds_its_event_under_another_name(sites):
    old, new = sites("sqlite", kind="multinomial"), sites("sqlite", model="new")
    old.feed({"id": "a", "text": "cheap pills"})
    new.load(old.export())
    assert new.feed({"id": "a", "label": "spam"})[0]["outcome"] == "learned"


@pytest.mark.parametrize("where", ["sqlite", "redis"])
def test_every_snapshot_is_of_one_moment_while_a_learner_writes_and_prunes(sites, where):
    live, stop = sites(where, kind="multinomial", memory_mb=0.5), threading.Event()

    def learn():
        with Service(live.config) as service:
            for n in itertools.takewhile(lambda _: not stop.is_set(), itertools.count(0, 20)):
                ids = range(n, n + 20)
                feed(service, *({"id": i, "text": f"all a{i} b{i} c{i} d{i}", "label": "xy"[i % 2]} for i in ids))

    live.feed({"text": "nothing"})
    learner, copies = threading.Thread(target=learn), []
    learner.start()
    try:
        while len(copies) < 5:
            if live.total("pruned") > 1000 * len(copies):
                copies.append(live.export())
            assert learner.is_alive()
    finally:
        stop.set()
        learner.join()

    for n, snapshot in enumerate(copies):
        copy = sites(f"sqlite {n}", memory_mb=100)
        copy.load(snapshot)
        stats, counts = copy.stats(), copy.counts()
        events = sum(stats["classes"].values())
        assert {label: cells["all"] for label, cells in counts.items()} == stats["classes"]
        assert stats["predictions"] - 1 == stats["version"] == events
        assert stats["features"] == len(counts["x"] | counts["y"]) == 1 + 4 * events - copy.total("pruned")
        said = [result["outcome"] for result in copy.feed(*({"id": i, "forget": True} for i in range(events + 50)))]
        assert "forgotten" not in said[events:]
        left = copy.counts()
        assert left["x"]["all"] + left["y"]["all"] == events - said.count("forgotten")
        assert min(count for cells in left.values() for count in cells.values()) > 0


def test_pages_that_are_dropped_during_an_export_leave_a_shorter_window_and_no_hole(sites, monkeypatch):
    monkeypatch.setattr("streamnb.backup.capture.PART_BYTES", 1)
    live, copy = sites("sqlite", kind="multinomial", memory_mb=0.1), sites("other sqlite")
    with Service(live.config) as service:
        for n in range(60):
            feed(service, {"id": n, "text": "word"})
        parts = capture(live.store, "default")
        taken = list(itertools.islice(parts, 3))
        while len(live.contents()["receipts"]) > 35:
            feed(service, *[{"text": "word"}] * 30)
        restore(copy.config, copy.store, copy.log, itertools.chain(taken, parts))
    kept = copy.contents()["receipts"]
    assert 0 < len(kept) < 40 and kept == live.contents()["receipts"][: len(kept)]


def test_an_export_that_fails_leaves_the_last_snapshot_alone(sites, tmp_path):
    site, file = sites("sqlite"), tmp_path / "snapshots" / "last"
    file.parent.mkdir()
    file.write_bytes(b"the last one")
    with pytest.raises(StreamnbError, match="has no model"):
        site.command("export", file)
    assert [(path.name, path.read_bytes()) for path in file.parent.iterdir()] == [("last", b"the last one")]
    site.feed(*texts(5))
    for path, cause in ((site.config.store, "is the store itself"), (tmp_path / "no" / "folder", "cannot write")):
        with pytest.raises(StreamnbError, match=cause):
            site.command("export", path)


def test_an_export_into_a_named_pipe_leaves_it_a_pipe(sites, tmp_path):
    site, pipe, got = sites("sqlite"), tmp_path / "pipe", []
    site.feed(*texts(5))
    os.mkfifo(pipe)
    (reader := threading.Thread(target=lambda: got.append(pipe.read_bytes()))).start()
    site.command("export", pipe)
    reader.join()
    assert pipe.is_fifo() and got == [site.export()]


def test_an_export_notices_that_the_model_was_replaced_under_it(sites):
    site, other = sites("sqlite"), sites("other sqlite")
    other.feed(*texts(5)), site.feed(*texts(5))
    parts = capture(site.store, "default")
    site.load(other.export(), "--replace")
    with pytest.raises(OutageError, match="export again"):
        list(parts)


def test_every_cut_and_every_flipped_byte_is_refused(sites):
    site = sites("sqlite")
    site.feed(*texts(2))
    whole = site.export()
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in range(len(whole))]
    for bad in [*(whole[:at] for at in range(len(whole))), *flipped, whole + b"\n"]:
        with pytest.raises(StreamnbError):
            list(archive.decode(io.BytesIO(bad), "it"))
    assert list(archive.decode(io.BytesIO(whole), "it"))


def test_a_bad_file_leaves_the_old_model_and_nothing_else(sites, redis_server):
    source, site = sites("sqlite"), sites("redis")
    source.feed(*texts(300)), site.feed(*texts(50, seed=1))
    whole, client = source.export(), redis_server.client()

    def keys():
        return {key for key in client.keys(f"*{site.config.model}*") if b":writer:" not in key}

    before = site.contents(), keys()
    for bad, cause in ((whole[:-5], "cut short"), (whole[:-40] + bytes(40), "damaged"), (b"{}\n", "not a snapshot")):
        with pytest.raises(StreamnbError, match=cause):
            site.load(bad, "--replace")
        assert (site.contents(), keys()) == before


def test_only_a_model_that_has_learned_nothing_is_replaced_unasked_and_nothing_of_the_old_one_stays(sites):
    source, site = sites("sqlite", kind="multinomial"), sites("redis")
    source.feed(*texts(50))
    site.feed({"text": "no label"})
    site.load(source.export())
    site.feed({"id": "e", "text": "green eggs", "label": "eggs"}, {"id": "soon", "label": "eggs"})
    with pytest.raises(StreamnbError, match="--replace"):
        site.load(source.export())
    with pytest.raises(StreamnbError, match="kind = multinomial"):
        site.load(source.export(), "--replace", "--kind=auto")
    site.load(source.export(), "--replace")
    assert site.contents() == source.contents()
    assert site.store.tables("counts:eggs", "confusion:eggs", "waiting") == [{}, {}, {}]


def test_a_model_that_learns_during_an_import_is_not_overwritten(sites):
    source, site = sites("sqlite"), sites("other sqlite")
    source.feed(*texts(50))

    def parts():
        yield from capture(source.store, "default")
        site.feed({"text": "just in time", "label": "eggs"})

    with pytest.raises(StreamnbError, match="--replace"):
        restore(site.config, site.store, site.log, parts())
    assert table(site.store, "classes") == {"eggs": 1}


def test_a_half_import_shows_nothing_and_the_next_one_takes_over(sites):
    slow, quick, site = sites("sqlite"), sites("other sqlite"), sites("redis")
    slow.feed(*texts(50, labels=("a", "b"))), quick.feed(*texts(50))

    def parts():
        yield from capture(slow.store, "default")
        with pytest.raises(StreamnbError, match="has no model"):
            site.stats()
        site.load(quick.export())

    with pytest.raises(StreamnbError, match="another import"):
        restore(site.config, site.store, site.log, parts(), replace=True)
    assert site.contents() == quick.contents()
    assert site.store.tables("aside", "aside:counts:a") == [{}, {}]


def test_a_front_end_changes_over(sites):
    source, site = sites("other sqlite", kind="multinomial"), sites("sqlite", kind="multinomial")
    source.feed(*(events := texts(50)))
    with Service(site.config) as service:
        feed(service, *texts(80, labels=("a", "b", "c"), prefix="old"))
        site.load(source.export(), "--replace")
        assert outcomes(service, {"id": "m0", "forget": True}) == ["forgotten"]
    assert site.counts() == batch_counts(events[1:])


def test_a_snapshot_that_does_not_fit_leaves_the_old_model(sites):
    source = sites("sqlite", kind="multinomial")
    source.feed(*({"text": " ".join(f"w{n}x{i}" for i in range(1000)), "label": "a"} for n in range(150)))
    with Redis("--maxmemory", "6mb") as small, Site(store=small.url) as site:
        site.feed(*texts(50))
        before = site.contents()
        with pytest.raises(FullError, match="beside the old one"):
            site.load(source.export(), "--replace")
        assert site.contents() == before and not small.client().keys("*aside*")
