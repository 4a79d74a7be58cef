"""Taking back all that a reporter said, or all that was said in a range of time."""

import json
import random
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from streamnb import Client, schema
from streamnb.cli import app
from streamnb.errors import StreamnbError
from tests.support import command, encode, feed, open_service, stored_counts, table, texts, unlabelled

KINDS = ["auto", "multinomial", "bernoulli", "complement", "gaussian"]


def forget(service, *arguments):
    flags = [f"--store={service.config.store}", f"--model={service.config.model}", "--json"]
    flags += [f"--kafka={service.config.kafka}"] * bool(service.config.kafka)
    return json.loads(CliRunner().invoke(app, ["forget", *arguments, *flags], catch_exceptions=False).stdout)


def events_for(kind, count=8):
    rng = random.Random(0)
    events = [event | {"label": ("ham", "spam")[n % 2]} for n, event in enumerate(texts(count))]
    if kind == "gaussian":
        return [{"id": e["id"], "label": e["label"], "features": {"x": rng.gauss(0, 10)}} for e in events]
    return events


def state(service):
    service.refresh()
    tables = service.engine.replica.model.kind.tables
    cells = {
        (name, label, feature): value
        for name in tables
        for label, features in stored_counts(service.store, name).items()
        for feature, value in features.items()
    }
    return cells | table(service.store, "classes")


def vandalise(events):
    """eve relabels m0, wipes out her own label of m1, labels a new event, and agrees about m2."""
    return [
        {"id": "m0", "label": "spam", "by": "eve"},
        {"id": "m1", "label": "ham", "by": "eve"},
        {"id": "m1", "forget": True, "by": "eve"},
        events[3] | {"id": "new", "label": "junk", "by": "eve"},
        {"id": "m2", "label": "ham", "by": "eve"},
    ]


CHANGES = [{"id": "m0", "before": "spam", "after": "ham"}, {"id": "new", "before": "junk", "after": None}]


def assert_restored(service, before, kind):
    if kind == "auto":  # the margin rule weighs a label that comes back by the model as it is now
        assert "junk" not in table(service.store, "classes")
        assert feed(service, {"id": "m0", "label": "ham"})[0]["outcome"] == "duplicate"
    else:
        assert state(service) == pytest.approx(before)
    assert forget(service, "--by=eve", "--dry-run")["votes"] == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_reporters_votes_go_and_displaced_labels_come_back(kind, tmp_path):
    with open_service(store=str(tmp_path / "model.db"), kind=kind) as service:
        feed(service, *(events := events_for(kind)))
        before = state(service)
        feed(service, *vandalise(events))
        untouched = state(service), service.store.tables(schema.MODEL, schema.STATS, schema.OFFSETS, "journals")
        assert forget(service, "--by=eve", "--dry-run") == {"model": "default", "votes": 5, "changes": CHANGES}
        assert untouched == (
            state(service),
            service.store.tables(schema.MODEL, schema.STATS, schema.OFFSETS, "journals"),
        )
        done = forget(service, "--by=eve")
        assert (done["votes"], done["outcomes"]["forgotten"]) == (5, 1)
        assert_restored(service, before, kind)


@pytest.mark.parametrize("kind", KINDS)
def test_the_same_through_workers_on_kafka_and_redis(kind, kafka, redis_server, model_name):
    where = {"kafka": kafka.address, "store": redis_server.url, "model": model_name}
    worker = ["worker", "--until-idle", *(f"--{name}={value}" for name, value in where.items())]
    with open_service(kind=kind, **where) as service:
        feed(service, *(events := events_for(kind)))
        before = state(service)
        with Client(service.config) as client:
            votes = vandalise(events)
            client.publish(service.config.topics.feedback, [vote["id"].encode() for vote in votes], encode(votes))
        command(*worker)
        assert forget(service, "--by=eve", "--dry-run")["changes"] == CHANGES
        assert forget(service, "--by=eve")["sent"] == 5
        command(*worker)
        assert_restored(service, before, kind)


def now():
    time.sleep(0.003)
    moment = datetime.now(UTC).isoformat()
    time.sleep(0.003)
    return moment


def test_a_time_range_brings_back_the_reporters_own_earlier_vote(tmp_path):
    with open_service(store=str(tmp_path / "model.db"), kind="multinomial") as service:
        feed(service, *(event | {"by": "ann"} for event in events_for("multinomial")))
        before, start = state(service), now()
        feed(service, {"id": "m0", "label": "spam", "by": "ann"}, {"id": "m1", "forget": True})
        end = now()
        feed(service, {"id": "m2", "label": "ham", "by": "ann"})
        assert forget(service, "--since=1h", "--dry-run")["votes"] == 11
        assert forget(service, f"--since={start}", "--by=ann", "--dry-run")["votes"] == 2
        assert forget(service, f"--since={start}", f"--until={end}")["outcomes"] == {"relabelled": 1, "learned": 1}
        assert state(service) == before


vote = st.fixed_dictionaries(
    {"id": st.sampled_from(["m0", "m1", "m2"]), "by": st.sampled_from(["ann", "bob", "eve", "eve", None])}
)
choice = st.sampled_from([{"label": "ham"}, {"label": "spam"}, {"forget": True}])


@settings(max_examples=30)
@given(votes=st.lists(st.builds(dict.__or__, vote, choice), max_size=12))
def test_the_model_is_the_one_that_never_heard_the_reporter(tmp_path_factory, votes):
    events = list(map(unlabelled, texts(3)))
    with (
        open_service(store=str(tmp_path_factory.mktemp("model") / "model.db"), kind="multinomial") as service,
        open_service(kind="multinomial") as spared,
    ):
        feed(service, *events, *votes)
        feed(spared, *events, *(vote for vote in votes if vote["by"] != "eve"))
        will_change = bool(forget(service, "--by=eve", "--dry-run")["changes"])
        assert will_change == (state(service) != state(spared))
        forget(service, "--by=eve")
        assert state(service) == state(spared)


@pytest.mark.parametrize(
    "arguments", [[], ["--by=", "--since=1h"], ["--since=soon"], ["--since=1h", "--until=2h"], ["--id=a", "--since=1h"]]
)
def test_an_unclear_choice_is_a_usage_error(arguments):
    assert CliRunner().invoke(app, ["forget", *arguments]).exit_code == 2


def test_a_misspelt_model_is_refused():
    with pytest.raises(StreamnbError, match="has no model 'typo'"):
        CliRunner().invoke(app, ["forget", "--by=eve", "--model=typo"], catch_exceptions=False)
