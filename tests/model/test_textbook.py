"""Worked examples, and the corners in which other classifiers have gone wrong."""

import math

import pytest

from tests.support import feed, open_service, stored_counts, table, texts

KINDS = ["auto", "multinomial", "bernoulli", "complement", "gaussian"]
MAILS = [
    {"text": "free viagra the", "label": "spam"},
    {"text": "free meeting the", "label": "spam"},
    {"text": "meeting project the", "label": "ham"},
    {"text": "project the", "label": "ham"},
]


def ask(events, question, **settings):
    with open_service(**settings) as service:
        return feed(service, *events, question)[-1]


def rows(**values_by_label):
    return [{"features": {"x": x}, "label": label} for label, values in values_by_label.items() for x in values]


def test_the_spam_example():
    answer = ask(MAILS, {"text": "free viagra"}, kind="multinomial")
    assert answer["probabilities"]["spam"] == pytest.approx(0.8322, abs=5e-5)
    assert answer["scores"]["spam"] == pytest.approx(math.log(600 / 121)) == -answer["scores"]["ham"]
    assert (answer["label"], answer["unsure"], answer["version"]) == ("spam", True, 4)


def test_a_good_test_for_a_rare_disease_is_right_one_time_in_six():
    patients = rows(ill=[1] * 99 + [0], well=[1] * 5 + [0] * 95)
    answer = ask(patients, {"features": {"x": 1}}, kind="bernoulli", alpha=0, priors={"ill": 0.01, "well": 0.99})
    assert answer["probabilities"]["ill"] == pytest.approx(1 / 6, abs=1e-12)


def test_classes_without_a_prior_share_what_is_left():
    events = [{"text": "", "label": label} for label in "abbbc"]
    answer = ask(events, {"text": ""}, kind="multinomial", priors={"a": 0.2})
    assert answer["probabilities"] == pytest.approx({"a": 0.2, "b": 0.6, "c": 0.2})


@pytest.mark.parametrize(("cost", "verdict"), [(4, "spam"), (5, "ham")])
def test_a_cost_moves_the_decision_and_not_the_probabilities(cost, verdict):
    answer = ask(MAILS, {"text": "free viagra"}, kind="multinomial", costs={"ham": {"spam": cost}})
    assert (answer["label"], round(answer["probabilities"]["spam"], 4)) == (verdict, 0.8322)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("alpha", [0, 1])
def test_thousands_of_features_do_not_underflow(kind, alpha):
    def event(label, size):
        return {"features": {f"{label}{n}": size + n % 2 for n in range(5000)}, "label": label}

    events = [event("a", 1), event("a", 3), event("b", 1), event("b", 3)]
    if kind == "gaussian":
        events[2:] = [event("a", size) | {"label": "b"} for size in (11, 13)]
    answer = ask(events, {"features": event("a", 1)["features"]}, kind=kind, alpha=alpha)
    assert answer["probabilities"] == pytest.approx({"a": 1, "b": 0})
    assert 30 < answer["scores"]["a"] < math.inf


@pytest.mark.parametrize("kind", KINDS[:4])
def test_an_alpha_of_zero_gives_no_nan_where_every_class_is_impossible(kind):
    answer = ask(MAILS, {"text": "viagra project"}, kind=kind, alpha=0)
    assert sum(answer["probabilities"].values()) == pytest.approx(1)
    assert all(map(math.isfinite, answer["scores"].values()))


def test_a_tie_goes_to_the_label_that_sorts_first():
    assert ask([{"text": "zz", "label": "b"}, {"text": "yy", "label": "a"}], {"text": "xx"})["label"] == "a"


@pytest.mark.parametrize("kind", KINDS)
def test_no_class_one_class_a_late_class_and_a_forgotten_class(kind):
    question = {"features": {"x": 1}}
    first, second, third = ({"id": label, "features": {"x": x}, "label": label} for x, label in enumerate("abc"))
    steps = [question, first, question, second, question, third, question, {"id": "a", "forget": True}, question]
    with open_service(kind=kind) as service:
        answers = feed(service, *steps, {"id": "b", "forget": True}, question)[::2]
    assert ["".join(answer["probabilities"]) for answer in answers] == ["", "", "ab", "abc", "bc", ""]
    for answer in answers:
        known = bool(answer["probabilities"])
        assert sum(answer["probabilities"].values()) == pytest.approx(int(known))
        assert (answer["label"] is not None, answer["unsure"] or known) == (known, True)


def test_predicting_on_unseen_words_changes_nothing():
    with open_service(kind="multinomial") as service:
        before = feed(service, *MAILS, {"text": "free"})[-1]
        counts = stored_counts(service.store)
        after = feed(service, {"text": "entirely new words"}, {"text": "free unheard"})[-1]
        assert (after["scores"], after["version"], stored_counts(service.store)) == (before["scores"], 4, counts)
        assert table(service.store, "stats")["features"] == 5


def test_bernoulli_sums_over_runs_of_equal_counts_and_not_over_its_vocabulary():
    events = [
        event | {"text": event["text"] + "".join(f" rare{n}x{k}" for k in range(200))}
        for n, event in enumerate(texts(200))
    ]
    with open_service(kind="bernoulli") as service:
        feed(service, *events)
        model = service.engine.replica.model
        assert model.vocabulary > 40_000
        assert model.state.classes["runs"].max() < 50


def test_gaussian_moments_are_welfords_even_far_from_zero():
    with open_service(kind="gaussian") as service:
        feed(service, *rows(a=[1e12 + 4, 1e12 + 7, 1e12 + 13, 1e12 + 16]))
        moments = [table(service.store, f"{name}:a")["x"] for name in ("n", "mean", "m2")]
    assert moments == [4, 1e12 + 10, 90]


@pytest.mark.parametrize("floor", [0, 1e-9])
def test_gaussian_with_nothing_but_a_constant_feature(floor):
    events = rows(a=[0.1] * 3, b=[0.1])
    for x in (0.1, 1e20):
        answer = ask(events, {"features": {"x": x}}, kind="gaussian", variance_floor=floor)
        assert answer["probabilities"] == pytest.approx({"a": 0.75, "b": 0.25})


@pytest.mark.parametrize(("x", "nearer"), [(1e9, "high"), (-1e9, "low")])
def test_far_outside_every_class_the_nearer_one_wins(x, nearer):
    answer = ask(rows(low=[0, 2], high=[10, 12]), {"features": {"x": x}}, kind="gaussian")
    assert answer["probabilities"][nearer] == 1


def test_a_gaussian_feature_that_only_one_class_has_seen_favours_none():
    events = [*rows(a=[0, 2], b=[0, 2]), *({"features": {"y": y}, "label": "a"} for y in (5, 7))]
    answer = ask(events, {"features": {"y": 100}}, kind="gaussian")
    assert answer["probabilities"] == pytest.approx({"a": 4 / 6, "b": 2 / 6})
