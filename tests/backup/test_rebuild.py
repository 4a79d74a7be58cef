"""Learning the log again."""

import json
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from streamnb.backup.rebuild import Rebuild
from streamnb.engine.rows import VOTE
from streamnb.errors import StreamnbError
from tests.support import batch_counts, texts, unlabelled

EVENTS = texts(300)
OTHER = {"ham": "spam", "spam": "ham"}


def lies(events):
    return [{"id": event["id"], "label": OTHER[event["label"]], "by": "eve"} for event in events]


def learned(site):
    """The calibration is rounded: a replica that was loaded adds a feature's cells in another order."""
    (summary,) = site.store.get("summary", [b"summary"])
    return site.counts(), json.loads(summary, parse_float=lambda number: round(float(number), 9))


def test_an_auto_model_without_a_reporter_is_the_one_that_never_saw_them(sites, where):
    attacked, spared = sites(where), sites("other sqlite")
    truths = [{"id": event["id"], "label": event["label"], "by": "ann"} for event in EVENTS[100:130]]
    for site in (attacked, spared):
        with_eve = site is attacked
        site.send(EVENTS[:100])
        site.send(
            [
                e | lie if with_eve else unlabelled(e)
                for e, lie in zip(EVENTS[100:], lies(EVENTS[100:150]), strict=False)
            ]
        )
        site.catch_up()
        site.send([*lies(EVENTS[:40] * with_eve), *truths], "feedback")
        site.catch_up()
        site.feed(*EVENTS[150:200], *lies(EVENTS[160:170] * with_eve))
        site.send(EVENTS[200:])
        site.catch_up()
    as_it_was, results = learned(attacked), attacked.published() + attacked.published("outcomes")
    assert as_it_was != learned(spared)

    assert "left out 100 votes" in attacked.command("rebuild", "--without-reporter=eve").stderr
    assert learned(attacked) == learned(spared)
    attacked.command("rebuild")
    attacked.catch_up()
    assert learned(attacked) == as_it_was
    assert attacked.published() + attacked.published("outcomes") == results


def test_a_time_range_alone_and_with_a_reporter(site):
    def now():
        time.sleep(0.01)
        moment = datetime.now(UTC).isoformat()
        time.sleep(0.01)
        return moment

    site.feed(*EVENTS[:50])
    since = now()
    site.feed(*EVENTS[50:100], *lies(EVENTS[:10]))
    until = now()
    site.feed(*EVENTS[100:150], late := {"text": "late", "label": "ham", "by": "eve"})
    between = f"--without-since={since}", f"--without-until={until}"
    site.command("rebuild", *between)
    assert site.counts() == batch_counts([*EVENTS[:50], *EVENTS[100:150], late])
    site.command("rebuild", *between, "--without-reporter=eve")
    assert site.counts() == batch_counts([*EVENTS[:150], late])
    site.command("rebuild", between[0])
    assert site.counts() == batch_counts(EVENTS[:50])


def test_mapped_topics_events_without_ids_and_rejects(sites, where, tmp_path, model_name):
    orders, disputes = f"{model_name}.orders", f"{model_name}.disputes"
    (path := tmp_path / "config.toml").write_text(f"""
        mappings."{orders}" = {{id = "no", text = "note.body", label = "verdict", by = "clerk"}}
        mappings."{disputes}" = {{id = "order", fixed_label = "spam", by = "who"}}
    """)
    site = sites(where, path=path, kind="multinomial")
    site.send(
        [{"no": 1, "note": {"body": "one"}}, {"no": 2, "note": {"body": "two"}, "verdict": "ham", "clerk": "eve"}],
        orders,
    )
    site.send([{"no": 3, "note": {"body": "three"}}, {"text": "not this topic's shape", "label": "ham"}], orders)
    nameless = site.send([b"not json", {"text": "four"}])
    site.send([{"order": 1, "who": "ann"}, {"order": 2, "who": "ann"}, {"order": 3, "who": "eve"}], disputes)
    site.send([{"id": f"{nameless.source}:1", "label": "ham"}], "feedback")
    site.catch_up()
    site.command("rebuild", "--without-reporter=eve")
    assert site.counts() == {"spam": {"one": 1, "two": 1}, "ham": {"four": 1}}
    assert site.total("rejects") == 2
    site.send([{"order": 3, "who": "ann"}], disputes)
    site.catch_up()
    assert site.counts()["spam"] == {"one": 1, "two": 1, "three": 1}


def test_another_recipe_keeps_the_settings_and_retractions_still_strike(sites):
    site = sites("sqlite")
    site.feed({"id": "a", "text": "one", "features": {"size": 2}, "label": "ham"}, {"text": "two", "label": "spam"})
    site.feed({"id": "a", "label": "spam", "by": "eve"})
    vote = np.frombuffer(site.contents()["votes"][-1][1], VOTE)[-1]
    site.feed({"id": "a", "retract": {name: int(vote[name]) for name in ("event", "time", "source", "offset")}})
    site.command("rebuild", "--alpha=0.25")
    for flags in (["--kind=multinomial", "--ngrams=2"], []):
        site.command("rebuild", *flags)
        assert site.stats()["classes"] == {"ham": 1, "spam": 1} and site.counts()["spam"] == {"two": 1}
        assert (site.stats()["recipe"]["ngrams"], site.stats()["settings"]["alpha"]) == (2, 0.25)
    site.command("rebuild", "--kind=auto")
    assert site.stats()["kind"] == "auto"


def test_the_old_model_serves_until_the_end_and_what_it_learns_meanwhile_is_kept(site):
    site.feed(*EVENTS[:100])
    meanwhile = [EVENTS[100:120]]

    def advance(_):
        assert site.counts() == batch_counts(EVENTS[:100])
        site.feed(*meanwhile.pop())

    Rebuild(site.config, site.store, site.log).run(advance=advance)
    assert not meanwhile and site.counts() == batch_counts(EVENTS[:120])


def test_feedback_whose_event_never_came_does_not_crowd_out_later_feedback(sites):
    site = sites("sqlite", kind="multinomial", feedback_wait_seconds=0.001)
    site.feed(*({"id": f"never{n}", "label": "ham"} for n in range(2000)))
    time.sleep(0.01)
    site.feed(*EVENTS)
    site.command("rebuild")
    assert site.store.tables("waiting") == [{}] and site.counts() == batch_counts(EVENTS)


def test_an_empty_log_never_replaces_a_model(sites):
    site = sites("kafka")
    site.feed(*EVENTS)
    before = json.dumps(site.counts(), sort_keys=True)
    with pytest.raises(StreamnbError, match=r"no records.*--kafka"):
        sites("redis").command("rebuild", "--accept-gap")
    assert json.dumps(site.counts(), sort_keys=True) == before
