"""The document behind the page, with a real service under it."""

import asyncio
import random
import statistics
import threading
from collections import Counter

import pytest

from streamnb.client import Client
from streamnb.errors import OutageError
from streamnb.server.dashboard import drift, telling
from streamnb.server.dashboard.overview import Overview, Part
from tests.support import feed, open_service, texts, unlabelled


def overview(service):
    """Read once, however long its parts take."""

    async def look(_, work):
        return work(service)

    async def read():
        whole = Overview(look, service.config.model)
        while None in (view := await whole.read()).values():
            pass
        return view

    return asyncio.run(read())


def survey(service):
    found = telling.Telling()
    while found.survey(service.engine.replica.model):
        pass
    return found.result()


def follow(watcher, service):
    return watcher.digest(watcher.fetch(service.store))


def clear_cut(count, prefix, lies=0.0):
    rng = random.Random(prefix)
    words = [rng.choice(["cat", "dog"]) for _ in range(count)]
    labels = [rng.choice(["cat", "dog"]) if rng.random() < lies else word for word in words]
    return [{"id": f"{prefix}{n}", "text": words[n], "label": labels[n]} for n in range(count)]


@pytest.fixture
def service():
    with open_service(kind="multinomial") as opened:
        yield opened


def test_its_figures_are_those_of_the_results(service):
    events = texts(400)
    results = feed(service, *events, b"{", b"{", b"[]")
    judged = [(result, event) for result, event in zip(results, events, strict=False) if result["label"]]
    right = sum(result["label"] == event["label"] for result, event in judged)
    view = overview(service)
    assert sum(minute["predictions"] for minute in view["minutes"]) == 400
    assert sum(minute["right"] for minute in view["minutes"]) == right
    assert sum(band["judged"] * band["accuracy"] for band in view["calibration"]) == pytest.approx(right)
    confidence = sum(max(result["probabilities"].values()) for result, _ in judged)
    assert sum(band["judged"] * band["confidence"] for band in view["calibration"]) == pytest.approx(confidence, 1e-4)
    assert view["drift"]["judged"] == len(judged)
    assert [(reject["cause"], reject["count"]) for reject in view["rejects"]] == [
        (results[-1]["cause"], 1),
        (results[-2]["cause"], 2),
    ]


def test_lag_is_what_no_worker_has_taken(tmp_path):
    with open_service(store=str(tmp_path / "m.db")) as service, Client(service.config) as client:
        for _ in range(7):
            client.send(text="hello")
        (partition,) = overview(service)["partitions"]
    assert partition == {"source": "streamnb.default.events:0", "offset": 0, "lag": 7, "committed": None}


def test_a_log_that_hangs_or_is_away_leaves_the_rest(service, monkeypatch):
    answer = threading.Event()

    def spans(_):
        answer.wait(60)
        raise OutageError("cannot reach Kafka")

    async def look(_, work):
        return work(service)

    async def watch():
        whole = Overview(look, "default")
        during = await whole.read()
        answer.set()
        while not (after := await whole.read())["trouble"]:
            await asyncio.sleep(0.01)
        return during, after

    monkeypatch.setattr(service.log, "spans", spans)
    during, after = asyncio.run(watch())
    assert (during["partitions"], during["stats"]["predictions"]) == (None, 0)
    assert after["trouble"] == {"partitions": "cannot reach Kafka"}


def test_viewers_share_one_reading():
    calls = []

    async def work():
        calls.append(1)

    async def watch():
        part = Part(work, every=3600)
        await asyncio.gather(*(part.freshen() for _ in range(20)))
        await part.freshen()

    asyncio.run(watch())
    assert calls == [1]


def test_it_reads_no_table_of_features(service, monkeypatch):
    feed(service, *texts(200))
    read, tables = [], service.store.tables
    monkeypatch.setattr(service.store, "scan", None)
    monkeypatch.setattr(service.store, "tables", lambda *names: read.extend(names) or tables(*names))
    assert overview(service)["telling"]["features"].keys() == {"ham", "spam"}
    assert "stats" in read and not [name for name in read if name.startswith("counts:")]


@pytest.mark.parametrize("kind", ["auto", "multinomial", "bernoulli", "complement"])
def test_telling_features_are_the_classes_own_whatever_the_slices(kind, monkeypatch):
    with open_service(kind=kind) as service:
        feed(service, *texts(600, labels=("ham", "spam", "news")))
        whole = survey(service)["features"]
        monkeypatch.setattr(telling, "SLICE_CELLS", 7)
        sliced = survey(service)["features"]
    assert whole.keys() == {"ham", "spam", "news"}
    for label, features in whole.items():
        assert all(label in one["feature"] for one in features[:3])
        assert [one["score"] for one in sliced[label]] == pytest.approx([one["score"] for one in features])


def test_curves_are_the_moments_of_the_feature_that_separates():
    rng = random.Random(1)
    rows = [{"noise": rng.gauss(0, 50), "size": rng.gauss(10 * (n % 2), 1), "same": 3.0} for n in range(200)]
    with open_service(kind="gaussian") as service:
        feed(service, *({"features": row, "label": "ab"[n % 2]} for n, row in enumerate(rows)))
        curves = survey(service)["curves"]
    assert [curve["feature"] for curve in curves] == ["size", "noise", "same"]
    sizes = [row["size"] for row in rows[1::2]]
    expected = {"mean": statistics.fmean(sizes), "deviation": statistics.pstdev(sizes)}
    assert curves[0]["classes"]["b"] == pytest.approx(expected)


def test_drift_is_found_where_accuracy_falls_and_not_before(service):
    watcher = drift.Drift()
    feed(service, *clear_cut(1500, "a", lies=0.1))
    assert follow(watcher, service)["changes"] == []
    feed(service, *clear_cut(500, "b", lies=1))
    first = follow(watcher, service)["changes"][0]
    assert first["fell"] and 1500 < first["judged"] < 1700 and first["before"] > 0.85


def test_reported_mistakes_and_repeated_votes_are_no_drift(service):
    watcher, events, later = drift.Drift(), clear_cut(300, "a"), clear_cut(300, "b")
    feed(service, *events)
    before = follow(watcher, service)
    feed(service, *map(unlabelled, later))
    feed(service, *({"id": event["id"], "label": "bird", "by": "ann"} for event in later))
    feed(service, *({"id": event["id"], "label": event["label"], "by": "bob"} for event in events))
    assert follow(watcher, service) == before


def test_drift_samples_a_flood_and_keeps_few_points(service, monkeypatch):
    monkeypatch.setattr(drift, "MOST_ROWS", 500)
    monkeypatch.setattr(drift, "PAGES_A_READ", 1)
    monkeypatch.setattr(drift, "LARGEST_BLOCK", 10)
    for batch in range(40):
        feed(service, *clear_cut(250, f"{batch}-"))
    watcher, sizes = drift.Drift(), Counter()
    while pages := watcher.fetch(service.store):
        sizes[sum(len(votes) for _, votes in pages)] += 1
        view = watcher.digest(pages)
    assert max(sizes) == 500 and sizes.total() < 15
    assert view["is_sample"] and len(view["points"]) <= drift.MOST_POINTS
