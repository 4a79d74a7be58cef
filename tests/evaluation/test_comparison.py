"""The figures of an evaluation, against scikit-learn's, river's and the service's own."""

import tomllib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from streamnb import StreamnbError, config
from streamnb.evaluation.measures import Verdicts, curves, measure
from streamnb.evaluation.report import compare
from streamnb.evaluation.sample import read_sample
from streamnb.evaluation.schedule import Method, rounds
from streamnb.files import Batch
from tests.support import encode, feed, open_service, texts, unlabelled

EVENTS = texts(400, labels=("a", "b", "b", "c"), words=5)


def sample_of(events):
    return read_sample([Batch(encode(events), range(1, len(events) + 1))])


def evaluated(events, method=None, settings=None, **options):
    fixed = config.load(**settings or {})
    return compare(sample_of(events), fixed, method or Method(), **{"with_baseline": False} | options)


@pytest.mark.parametrize("kind", ["auto", "bernoulli", "complement"])
@pytest.mark.parametrize("delay", [0, 1, 25])
def test_the_recommended_config_gets_the_reported_figures_from_the_service(kind, delay):
    report, stream = evaluated(EVENTS, Method(delay), {"kind": kind}), []
    for at, event in enumerate(EVENTS):
        stream += [unlabelled(event) if delay else event]
        stream += [{"id": f"m{at - delay}", "label": EVENTS[at - delay]["label"]}] if 0 < delay <= at else []
    with open_service(**tomllib.loads(report.config)) as service:
        served = [result for result in feed(service, *stream) if result.get("label")]
    truths = [EVENTS[int(result["id"][1:])]["label"] for result in served]
    found = report.trials[0].measures
    assert found.judged == len(served)
    assert found.errors == sum(result["label"] != truth for result, truth in zip(served, truths, strict=True))
    of_truth = [max(1e-15, result["probabilities"].get(truth, 0)) for result, truth in zip(served, truths, strict=True)]
    assert found.log_loss == pytest.approx(-np.log(of_truth).mean())


def test_on_the_same_folds_every_measure_is_scikit_learns():
    method, x, y = Method(folds=5, seed=3), *([event[field] for event in EVENTS] for field in ("text", "label"))
    folds = [(train["event"], test["event"]) for train, test in rounds(method, sample_of(EVENTS).classes)]
    report = evaluated(EVENTS, method, {"kind": "multinomial", "ngrams": 2, "tfidf": False})
    assert len(report.trials) == 3
    for trial in report.trials:
        peer = make_pipeline(CountVectorizer(ngram_range=(1, 2)), MultinomialNB(alpha=trial.settings["alpha"]))
        probabilities = cross_val_predict(peer, x, y, cv=folds, method="predict_proba")
        said, found = np.array(list("abc"))[probabilities.argmax(axis=1)], trial.measures
        assert found.accuracy == metrics.accuracy_score(y, said)
        assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, said))
        assert found.auc == pytest.approx(metrics.roc_auc_score(y, probabilities, multi_class="ovr"), abs=1e-3)
        assert found.log_loss == pytest.approx(metrics.log_loss(y, probabilities))
        assert list(found.precision.values()) == pytest.approx(metrics.precision_score(y, said, average=None))


@given(st.lists(st.integers(0, 2), min_size=15, max_size=60), st.integers(2, 5), st.integers(0, 9))
def test_folds_test_each_event_once_on_a_model_that_never_saw_it_with_classes_spread_evenly(classes, folds, seed):
    classes = np.array(classes)
    found = rounds(Method(folds=folds, seed=seed), classes)
    assert sorted(np.concatenate([test["event"] for _, test in found])) == list(range(len(classes)))
    for train, test in found:
        assert sorted([*train["event"], *test["event"]]) == list(range(len(classes)))
    assert np.ptp([np.bincount(classes[test["event"]], minlength=3) for _, test in found], axis=0).max() <= 1


def test_the_seed_decides_the_folds():
    first, again, other = (evaluated(EVENTS, Method(folds=3, seed=seed), {"kind": "auto"}).trials for seed in (1, 1, 2))
    assert first == again != other


def test_curves_of_a_classifier_that_says_80_percent_and_is_right_60():
    classes, probabilities = np.array([0, 0, 0, 1, 1] * 4), np.tile([0.8, 0.2], (20, 1))
    found = Verdicts(np.arange(20), np.zeros(20, int), probabilities, probabilities)
    drawn = curves(found, found, classes)
    assert drawn.calibration == [(0.8, 0.6, 20)]
    assert (drawn.learning[2], drawn.learning[-1]) == ((3, 1), (20, 0.6))
    assert all(alarms == hits for alarms, hits in drawn.roc)
    assert measure(found, classes, ["a", "b"]).auc == 0.5


@pytest.mark.parametrize("labels", ["ab", "abcd"])
@pytest.mark.parametrize("method", [Method(), Method(delay=10), Method(folds=2)], ids=str)
def test_the_baseline_is_judged_on_the_same_events_and_learns_from_words_numbers_and_categories(labels, method):
    events = texts(300, labels=labels)
    numbers = [e | {"text": None, "features": {name: 1000 + (name == e["label"]) for name in labels}} for e in events]
    categories = [e | {"text": None, "features": {"is": e["label"]}} for e in events]
    for some in (events, numbers, categories):
        report = evaluated(some, method, {"kind": "auto", "alpha": 1}, with_baseline=True)
        assert report.baseline.measures.judged == report.trials[0].measures.judged
        assert report.baseline.measures.accuracy > 0.7


def test_no_candidate_sees_a_label_before_it_is_judged():
    noise = [event | {"text": f"own{at}"} for at, event in enumerate(texts(400))]
    for method in (Method(), Method(folds=4)):
        report = evaluated(noise, method, with_baseline=True)
        assert max(trial.measures.accuracy for trial in [*report.trials, report.baseline]) < 0.6


def test_what_is_left_out_is_counted_and_explained():
    rows = [{"features": {"x": at % 2 * 5 - at % 3}, "label": at % 2} for at in range(40)]
    others = [{"text": "no label"}, {"id": "m1", "label": "0"}, b"{broken", {"features": {"x": 10**400}, "label": 1}]
    report = evaluated(rows + others)
    assert (report.skipped.unlabelled, report.skipped.feedback, report.skipped.unusable) == (1, 1, 2)
    assert [cause[:7] for cause in report.skipped.causes] == ["line 43", "line 44"]
    assert {trial.name for trial in report.trials} == {"auto", "bernoulli", "gaussian"}
    assert report.left_out.keys() == {"multinomial", "complement"}
    assert report.left_out["complement"].startswith("line 3: the feature 'x' is negative")


@pytest.mark.parametrize("rank", ["accuracy", "balanced_accuracy", "auc", "log_loss"])
def test_the_best_comes_first(rank):
    figures = [getattr(trial.measures, rank) for trial in evaluated(EVENTS, rank=rank).trials]
    assert len(figures) == 33
    assert figures == sorted(figures, reverse=rank != "log_loss")


def test_settings_that_the_user_gave_are_in_the_recommended_config():
    settings = {"kind": "complement", "tfidf": True, "costs": {'a"\n\x7f😀': {"b": 2.0}}, "priors": {"a": 0.5}}
    assert tomllib.loads(evaluated(EVENTS, settings=settings).config).items() >= settings.items()


def test_a_file_sorted_by_label_gets_a_warning():
    assert evaluated(EVENTS, settings={"kind": "auto"}).notes == []
    assert "long runs" in evaluated(sorted(EVENTS, key=lambda e: e["label"]), settings={"kind": "auto"}).notes[0]


@pytest.mark.parametrize(
    ("events", "method", "settings", "message"),
    [
        ([], Method(), {}, "no record has both content and a label"),
        (list(map(unlabelled, EVENTS)), Method(), {}, "400 have no label"),
        (texts(5, labels="a"), Method(), {}, "every event has the label 'a'"),
        ([{"text": "x", "label": n} for n in range(1001)], Method(), {}, "limit of 1,000 classes"),
        ([{"text": "x", "label": n} for n in range(2)], Method(), {}, "no event comes after labels of two classes"),
        ([{"text": "x", "label": n} for n in range(9)], Method(folds=2), {}, "no class has 2 events"),
        (EVENTS, Method(delay=400), {}, "shorter --delay"),
        (EVENTS, Method(), {"kind": "gaussian"}, "takes numbers"),
        (EVENTS, Method(), {"kind": "auto", "ngrams": 2}, "ngrams suits"),
    ],
)
def test_what_cannot_be_evaluated_says_why(events, method, settings, message):
    with pytest.raises(StreamnbError, match=message):
        evaluated(events, method, settings)
