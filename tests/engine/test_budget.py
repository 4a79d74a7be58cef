"""The memory budget, against what a real Redis says that it uses."""

import random
import time

import numpy as np
import pytest

from streamnb import schema
from streamnb.engine.upkeep import Upkeep
from streamnb.stats import read_stats
from tests.servers.redis import Redis
from tests.support import Clock, feed, open_service, outcomes, stored_counts, table, texts, unlabelled

MB = 2**20
RECIPES = {
    "auto": {"kind": "auto"},
    "multinomial": {"kind": "multinomial"},
    "tfidf": {"kind": "multinomial", "tfidf": True},
    "bernoulli": {"kind": "bernoulli"},
    "fractions": {"kind": "complement"},
    "gaussian": {"kind": "gaussian"},
}


def ever_new(recipe, count, seed=0):
    """Each event has one feature that all share, one of a few hundred, and six that never come again."""
    rng = random.Random(seed)
    for n in range(count):
        names = ["common", f"some{rng.randrange(300)}", *(f"t{rng.getrandbits(48):x}" for _ in range(6))]
        numbers = {"features": {name: rng.random() for name in names}}
        content = numbers if recipe in ("fractions", "gaussian") else {"text": " ".join(names)}
        yield {"id": f"{seed}-{n}", "label": rng.choice("ab")} | content


def pour(service, events, batch=100):
    events = list(events)
    for start in range(0, len(events), batch):
        feed(service, *events[start : start + batch])


def memory(service):
    return read_stats(service.store, service.config.model, service.engine.clock())["memory"]


def used(client):
    info = client.info("memory")
    return info["used_memory"] - info["mem_clients_normal"]


@pytest.fixture(scope="module")
def own_redis():
    with Redis("--appendonly", "no", "--latency-tracking", "no") as server:
        yield server


@pytest.fixture
def redis(own_redis):
    own_redis.client().config_set("maxmemory", 0)
    own_redis.client().flushall()
    return own_redis


@pytest.mark.parametrize("recipe", RECIPES)
def test_redis_stays_inside_the_budget_and_the_estimate_is_near(redis, recipe):
    client, peak = redis.client(), 0
    with open_service(store=redis.url, memory_mb=4, **RECIPES[recipe]) as service:
        empty = used(client)
        for seed in range(40):
            pour(service, ever_new(recipe, 200, seed))
            peak = max(peak, used(client) - empty)
        figures = memory(service)
        assert figures["pruned_features"] > 0 and figures["undo_window_days"] < 30
        assert 0.6 * 4 * MB < peak <= 4 * MB == pytest.approx(figures["budget_bytes"], abs=10)
        assert (used(client) - empty) / figures["bytes"] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_pruned_model_equals_its_cells_loaded_afresh_and_no_forget_goes_below_zero(tmp_path, recipe):
    settings = {"store": str(tmp_path / "s.db"), "memory_mb": 1} | RECIPES[recipe]
    events = list(ever_new(recipe, 3000))
    with open_service(**settings) as service, open_service(**settings) as follower:
        for start in range(0, len(events), 500):
            pour(service, events[start : start + 500])
            follower.refresh()
        assert memory(service)["pruned_features"] > 0

        def check():
            with open_service(**settings) as fresh:
                fresh.refresh(), follower.refresh()
                models = [each.engine.replica.model for each in (service, follower, fresh)]
                assert len({(model.vocabulary, model.stored_bytes) for model in models}) == 1
                extractor = fresh.engine.extractor
                probes = [extractor.document(e.get("text"), None, e.get("features")) for e in events[::37]]
                ours, *others = (model.joints(extractor.many(probes)) for model in models)
                for theirs in others:
                    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)
            counts = stored_counts(service.store, "n" if recipe == "gaussian" else "counts")
            assert min(count for cells in counts.values() for count in cells.values()) > 0
            return counts

        check()
        before = sum(table(service.store, "classes").values())
        said = outcomes(service, *({"id": event["id"], "forget": True} for event in events[::-1]))
        assert said[0] == "forgotten" and said[-1] != "forgotten"
        counts, classes = check(), table(service.store, "classes")
        assert sum(classes.values()) < before
        if recipe in ("multinomial", "tfidf", "bernoulli", "gaussian"):  # the frequent feature was never pruned
            assert {label: cells["common"] for label, cells in counts.items()} == classes


def test_a_label_is_never_learned_twice_however_short_the_budget_makes_the_windows():
    events = texts(6000, vocabulary=30)
    with open_service(kind="multinomial", memory_mb=0.5) as service:
        pour(service, events)
        Upkeep(service.engine).tidy()
        said = outcomes(service, *({"id": e["id"], "label": e["label"]} for e in events[::-7]))
        assert said[0] == "duplicate" and not {"learned", "relabelled"} & set(said)
        assert 0 < memory(service)["feedback_window_days"] < 1


def test_journals_borrow_what_the_features_leave_and_give_it_back():
    with open_service(kind="multinomial", memory_mb=1) as service:
        share = service.engine.replica.budget.receipts
        pour(service, map(unlabelled, texts(6000)))
        assert memory(service)["parts"]["receipts"] > 3 * share
        pour(service, ever_new("multinomial", 2000))
        assert memory(service)["parts"]["receipts"] < 1.5 * share


@pytest.mark.parametrize("prefix", ["streamnb", "other:prefix"])
def test_a_full_redis_is_pruned_and_learning_goes_on(redis, prefix):
    client = redis.client()
    with open_service(store=redis.url, kind="multinomial", key_prefix=prefix) as service:
        pour(service, ever_new("multinomial", 25_000), batch=1000)
        assert memory(service)["pruned_features"] == 0
        client.config_set("maxmemory", limit := used(client) * 3 // 4)
        with pytest.raises(Exception, match="maxmemory"):
            client.set("one", "more")
        pour(service, ever_new("multinomial", 20_000, seed=1), batch=1000)
        assert sum(table(service.store, "classes").values()) == 45_000
        assert memory(service)["pruned_features"] > 0 and memory(service)["budget_bytes"] < limit
    assert all(key.startswith(prefix.encode() + b":{") for key in client.keys("*"))


@pytest.mark.parametrize("prefix", ["streamnb", "other:prefix"])
def test_series_receipts_votes_and_lessons_expire(redis, prefix):
    clock, client = Clock(time.time()), redis.client()
    with open_service(clock, store=redis.url, kind="multinomial", key_prefix=prefix) as service:
        feed(service, *texts(50), b"not json")

        def left_after(days):
            clock.now += days * 86_400
            Upkeep(service.engine).tidy()
            journals = {name for name in schema.KEPT_JOURNALS if client.xlen(f"{prefix}:{{default}}:{name}")}
            return journals | {"series" for _ in client.keys("*:series:*") + client.keys("*:minutes")}

        assert left_after(0.9) == {"series", "receipts", "rejects", "votes", "lessons"}
        assert left_after(0.2) == {"receipts", "rejects", "votes", "lessons"}
        assert left_after(6) == {"votes", "lessons"}
        assert left_after(23) == set()
        assert sum(table(service.store, "classes").values()) == 50


def test_series_keep_to_their_share():
    clock = Clock(time.time())
    with open_service(clock, memory_mb=1) as service:
        for event in texts(100):
            clock.now += 60
            feed(service, event)
        assert 2 < len(table(service.store, schema.MINUTES)) < 12


@pytest.mark.parametrize("memory_mb", [1e-9, 0.001, 0.2])
def test_a_huge_event_or_a_tiny_budget_ends(memory_mb):
    huge = {"id": "huge", "text": " ".join(f"w{n}" for n in range(60_000)), "label": "spam"}
    with open_service(kind="multinomial", memory_mb=memory_mb) as service:
        for event in [huge, *texts(20)]:
            assert outcomes(service, event) == ["learned"]
        assert outcomes(service, {"id": "huge", "forget": True}) != ["forgotten"]
        Upkeep(service.engine).tidy()
        assert memory(service)["parts"]["features"] <= memory_mb * MB


@pytest.mark.parametrize("batch", [1, 500])
def test_a_receipt_takes_at_most_100_bytes(redis, batch):
    with open_service(store=redis.url) as service:
        pour(service, map(unlabelled, texts(500)), batch)
    assert 32 <= redis.client().memory_usage("streamnb:{default}:receipts", samples=0) / 500 <= 100
