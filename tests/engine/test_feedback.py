"""Labels that are late, repeated, disputed or taken back."""

import random
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamnb import limits
from streamnb.log.protocol import Records
from streamnb.stats import read_stats
from tests.support import Clock, encode, feed, open_service, outcomes, stored_counts, table, texts, unlabelled

DAY = 86_400
OFFER = {"id": "offer", "text": "cheap watches today"}


@pytest.fixture(params=["auto", "multinomial", "bernoulli", "complement"])
def trained(request):
    with open_service(kind=request.param) as service:
        feed(service, *texts(200))
        yield service


def state(service):
    return stored_counts(service.store), table(service.store, "classes"), table(service.store, "stats")["features"]


def test_learning_and_forgetting_leaves_nothing(trained):
    before = state(trained)
    assert outcomes(trained, OFFER | {"label": "spam"}) == ["learned"]
    assert state(trained) != before
    assert outcomes(trained, {"id": "offer", "forget": True}) == ["forgotten"]
    assert state(trained) == before


def test_spam_and_then_ham_is_as_if_only_ham_was_given(trained):
    with open_service(kind=trained.engine.replica.model.recipe.kind) as other:
        feed(other, *texts(200), OFFER, {"id": "offer", "label": "ham", "by": "ann"})
        feed(trained, OFFER, {"id": "offer", "label": "spam", "by": "ann"})
        assert outcomes(trained, {"id": "offer", "label": "ham", "by": "ann"}) == ["relabelled"]
        assert state(trained) == state(other)


def test_a_persons_label_stands_against_a_later_automatic_one(trained):
    feed(trained, OFFER, {"id": "offer", "label": "spam", "by": "ann"})
    corrected = state(trained)
    assert outcomes(trained, OFFER | {"label": "ham"}) == ["overruled"]
    assert state(trained) == corrected
    assert outcomes(trained, {"id": "offer", "forget": True, "by": "ann"}) == ["relabelled"]


def test_the_majority_wins_a_tie_goes_to_the_latest_and_the_event_is_learned_once():
    votes = [("ann", "spam"), ("bob", "spam"), ("cy", "ham"), ("di", "ham"), ("di", "ham"), ("di", "spam")]
    with open_service(kind="multinomial") as service:
        said = outcomes(service, OFFER, *({"id": "offer", "by": by, "label": label} for by, label in votes))
        assert said[1:] == ["learned", "duplicate", "overruled", "relabelled", "duplicate", "relabelled"]
        assert stored_counts(service.store) == {"spam": {"cheap": 1, "watches": 1, "today": 1}}


def test_the_outcome_tells_a_duplicate_from_nothing_to_learn():
    obvious = {"id": "obvious", "text": "spam1 spam2 spam3 spam4 spam5", "label": "spam"}
    with open_service() as service:
        feed(service, *texts(500))
        before = state(service)
        assert outcomes(service, obvious, obvious) == ["confident", "duplicate"]
        assert state(service) == before
        assert outcomes(service, {"id": "obvious", "label": "ham", "by": "ann"}) == ["relabelled"]


def test_a_known_id_with_other_content_is_a_new_event_that_takes_over_the_id():
    with open_service(kind="multinomial") as service:
        feed(service, {"id": 1, "text": "old", "label": "a"}, {"id": "1", "text": "new", "label": "a"})
        feed(service, {"id": 1, "label": True})
        assert stored_counts(service.store) == {"a": {"old": 1}, "true": {"new": 1}}


def test_the_order_of_an_events_fields_is_no_other_content():
    with open_service() as service:
        shapes = [{"a": 1, "b": {"c": "x"}}, {"b": {"c": "x"}, "a": 1.0}, {"a": 1.001, "b": {"c": "x"}}]
        said = outcomes(service, *({"id": "t", "features": fields, "label": "ok"} for fields in shapes))
    assert said == ["learned", "duplicate", "learned"]


@pytest.mark.parametrize(
    "content",
    [
        {"text": "hi there"},
        {"text": ""},
        {"mail": "Content-Type: application/zip; name=a.zip\nContent-Transfer-Encoding: base64\n\nUEsDBA==\n"},
    ],
)
def test_whatever_can_be_classified_can_be_corrected(trained, content):
    (prediction,) = feed(trained, content)
    other = {"ham": "spam", "spam": "ham"}[prediction["label"]]
    assert outcomes(trained, {"id": prediction["id"], "label": other, "by": "ann"}) == ["learned"]


def test_with_one_class_there_is_no_verdict_and_the_stats_say_what_is_missing():
    with open_service() as service:
        answer = feed(service, *texts(50, labels=["spam"]), OFFER)[-1]
        assert (answer["label"], answer["unsure"]) == (None, True)
        assert "'ham'" in read_stats(service.store, "default")["missing"]


def test_feedback_waits_across_a_restart_for_its_event(tmp_path):
    with open_service(store=str(tmp_path / "m.db"), kind="multinomial") as service:
        assert outcomes(service, {"id": "offer", "label": "spam"}) == ["waiting"]
    with open_service(store=str(tmp_path / "m.db")) as service:
        assert outcomes(service, OFFER, OFFER) == [None, "learned", None]
        assert (table(service.store, "classes"), service.store.tables("waiting")) == ({"spam": 1}, [{}])


def test_feedback_gives_up_only_after_its_deadline_and_once_the_events_topic_has_caught_up():
    clock = Clock(time.time())
    with open_service(clock, feedback_wait_seconds=60) as service:
        feed(service, {"id": "never", "label": "spam"}, {"id": "nor this", "label": "spam"})
        assert service.settle() == []
        clock.now += 61
        unread = service.log.append(service.config.topics.events, encode([OFFER]))
        assert service.settle() == []
        service.engine.process(
            service.engine.intake.read([unread]), lambda commit, _: commit.put("offsets", {unread.source: 1})
        )
        assert [result.outcome for result in service.settle()] == ["unknown", "unknown"]


def test_the_feedback_window_and_the_undo_window():
    clock = Clock(time.time())
    with open_service(clock, kind="multinomial", feedback_window_days=1, undo_window_days=3) as service:
        feed(
            service, OFFER, {"id": "kept", "text": "lunch", "label": "spam"}, {"id": "old", "text": "xx", "label": "a"}
        )
        clock.now += 2 * DAY
        assert outcomes(service, {"id": "offer", "label": "spam"}, {"id": "kept", "label": "ham"}) == [
            "waiting",
            "relabelled",
        ]
        clock.now += 2 * DAY
        assert outcomes(service, {"id": "old", "forget": True}, {"id": "kept", "forget": True}) == [
            "waiting",
            "forgotten",
        ]


def test_feedback_whose_event_has_left_the_log_is_unknown():
    with open_service(log_mb=0.001) as service:
        feed(service, OFFER)
        feed(service, *texts(100))
        assert outcomes(service, {"id": "offer", "label": "spam"}) == ["unknown"]


def test_forgetting_a_huge_value_restores_the_variance():
    rng = random.Random(0)
    rows = [{"features": {"x": rng.gauss(50, 10)}, "label": "a"} for _ in range(1000)]
    with open_service(kind="gaussian") as service, open_service(kind="gaussian") as clean:
        feed(clean, *rows)
        feed(service, *rows[:500], {"id": "typo", "features": {"x": 1e12}, "label": "a"}, *rows[500:])
        feed(service, {"id": "typo", "forget": True})
        assert table(service.store, "m2:a") == pytest.approx(table(clean.store, "m2:a"), rel=1e-12)


@settings(max_examples=40)
@given(
    votes=st.lists(
        st.tuples(st.sampled_from([None, "ann", "bob", "cy"]), st.sampled_from([None, "x", "y"])), max_size=7
    ),
    rng=st.randoms(),
)
def test_the_order_of_delivery_does_not_matter(votes, rng):
    events = [OFFER] + [{"id": "offer", "by": by, "label": label, "forget": label is None} for by, label in votes]
    found = []
    for order in (range(len(events)), rng.sample(range(len(events)), len(events))):
        with open_service(kind="multinomial") as service:
            for at in order:
                if at == 0:
                    feed(service, OFFER)
                else:
                    vote = Records(f"votes:{at % 3}", [at], [1000 + at], [None], encode([events[at]]))
                    service.engine.process(service.engine.intake.read([vote]), lambda *_: None)
            found.append(state(service))
    assert found[0] == found[1]


@pytest.mark.parametrize("kind", ["auto", "multinomial"])
def test_batch_size_never_changes_a_result(kind):
    rng, stream = random.Random(1), []
    for event in texts(300, labels=["a", "b", "c"]):
        stream.append(event if rng.random() < 0.5 else unlabelled(event))
        label = rng.choice(["a", "b", None])
        near = f"m{int(event['id'][1:]) + rng.randint(-9, 2)}"
        stream.append({"id": near, "label": label, "forget": not label, "by": rng.choice([None, "ann", "bob"])})
    found = []
    for size in (1, 17, len(stream)):
        with open_service(kind=kind) as service:
            results = [r for start in range(0, len(stream), size) for r in feed(service, *stream[start : start + size])]
            stats = read_stats(service.store, "default")
            found.append((results, state(service), stats["confusion"], stats["reports"], stats["quality"]))
    assert found[0] == found[1] == found[2]


def test_an_event_takes_only_so_many_votes_but_any_number_of_repeats(monkeypatch):
    monkeypatch.setattr(limits, "VOTES", 60)
    with open_service() as service:
        assert set(outcomes(service, *[OFFER | {"label": "spam"}] * 200)[1:]) == {"duplicate"}
        results = feed(service, *({"id": "offer", "label": "ham", "by": n} for n in range(11)))
        assert results[0]["outcome"] == "relabelled"
        assert "limit of 60 votes" in results[-1]["cause"]
        assert outcomes(service, {"id": "offer", "forget": True}) == ["forgotten"]
