"""The estimators as river's users meet them."""

import copy
import doctest
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from river import checks, datasets, evaluate, feature_extraction, metrics, naive_bayes, preprocessing

from streamnb import AutoNB, BernoulliNB, ComplementNB, GaussianNB, MultinomialNB, StreamnbError
from streamnb.features.extractor import Extractor
from tests.support import feed, open_service, texts

TEXT = [AutoNB, BernoulliNB, ComplementNB, MultinomialNB]
ALL = [*TEXT, GaussianNB]
PAIRS = [(event["text"], event["label"]) for event in texts(300, labels=("a", "b", "c"))]
X, Y = map(list, zip(*PAIRS, strict=True))


@pytest.mark.parametrize("estimator", ALL)
def test_rivers_checks_pass_with_none_skipped(estimator):
    assert estimator()._unit_test_skips() == set()
    checks.check_estimator(estimator())


@pytest.mark.parametrize("estimator", ALL)
def test_the_textbook_example(estimator):
    failed, attempted = doctest.testmod(sys.modules[estimator.__module__])
    assert (failed, attempted > 3) == (0, True)


@pytest.mark.parametrize("estimator", TEXT)
def test_one_at_a_time_and_in_a_batch_the_answers_are_the_services(estimator):
    one, served = estimator(), []
    with open_service(kind=estimator._kind) as service:
        expected = [result["probabilities"] for result in feed(service, *texts(300, labels=("a", "b", "c")))]
    for x, y in PAIRS:
        served.append(one.predict_proba_one(x))
        one.learn_one(x, y)
    assert served[:2] == [{}, {Y[0]: 1.0}]
    assert [found if len(found) > 1 else {} for found in served] == expected
    in_a_batch = estimator().predict_proba_then_learn(X, Y)
    assert in_a_batch.tolist() == [[found.get(label, 0.0) for label in "abc"] for found in served]


def test_it_takes_the_place_of_rivers_own_in_a_pipeline_and_progressive_validation():
    def accuracy(model):
        return evaluate.progressive_val_score(PAIRS, model, metrics.Accuracy(), delay=5).get()

    ours = accuracy(feature_extraction.BagOfWords() | MultinomialNB())
    assert ours == accuracy(MultinomialNB()) > 0.7
    assert ours == pytest.approx(accuracy(feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()), abs=0.05)
    scaled = preprocessing.StandardScaler() | GaussianNB()
    assert evaluate.progressive_val_score(datasets.Phishing(), scaled, metrics.ROCAUC()).get() > 0.85


@pytest.mark.parametrize("words", [feature_extraction.BagOfWords(ngram_range=(1, 2)), feature_extraction.TFIDF()])
def test_a_pipeline_takes_mini_batches(words):
    pipeline, series = words.clone() | MultinomialNB(), pd.Series(X, index=range(1000, 1300))
    pipeline.learn_many(series, pd.Series(Y))
    found = pipeline.predict_proba_many(series)
    assert found.index.equals(series.index)
    assert found.iloc[7].to_dict() == pytest.approx(pipeline.predict_proba_one(X[7]))


def test_labels_come_back_as_they_were_given():
    labels, model = [1, "1", (2, "x"), frozenset("a"), 2.5], MultinomialNB()
    examples = [f"word{n}" for n in range(len(labels))]
    model.learn_many(examples, labels)
    model = pickle.loads(pickle.dumps(model))
    assert [model.predict_one(x) for x in examples] == model.predict_many(examples).tolist() == labels
    assert set(model.predict_proba_one("")) == set(model.predict_proba_many([""]).columns) == set(labels)
    for missing in (None, float("nan")):
        with pytest.raises(ValueError, match="label is missing"):
            model.learn_one("word", missing)


def test_with_no_class_and_with_one():
    model = MultinomialNB()
    assert (model.predict_one("hi"), model.predict_many(["hi"]).tolist()) == (None, [None])
    assert model.predict_proba_many(["hi"]).shape == (1, 0)
    model.learn_many([], [])
    model.learn_one("hello", True)
    assert (model.predict_one("hi"), model.predict_proba_one("hi")) == (True, {True: 1.0})
    assert model.predict_proba_many(["hi"]).to_dict("records") == [{True: 1.0}]
    assert model.predict_many(["hi"]).dtype == bool


def test_classifying_then_learning_reads_a_text_once_but_a_changed_dict_again(monkeypatch):
    model, read, one = MultinomialNB(), [], Extractor.one
    monkeypatch.setattr(Extractor, "one", lambda self, document: read.append(document) or one(self, document))
    model.predict_proba_one("free cruise")
    model.learn_one("free cruise", "spam")
    assert len(read) == 1
    x = {"free": 1}
    model.predict_proba_one(x)
    x["lunch"] = x.pop("free")
    model.learn_one(x, "ham")
    assert model.predict_one("lunch") == "ham"


@pytest.mark.parametrize("estimator", TEXT)
def test_a_copy_goes_on_as_the_original_does_and_apart_from_it(estimator):
    model = estimator(alpha=0.5).fit(X[:200], Y[:200])
    copies = [pickle.loads(pickle.dumps(model)), copy.deepcopy(model), model.clone(include_attributes=True)]
    expected = model.predict_proba_then_learn(X[200:], Y[200:])
    for twin in copies:
        np.testing.assert_allclose(twin.predict_proba_then_learn(X[200:], Y[200:]), expected, rtol=1e-9)
        twin.forget_one(X[0], Y[0])
    assert model.clone().predict_proba_one(X[0]) == {}


def test_a_parameter_takes_effect_or_is_refused():
    model = MultinomialNB().fit(X, Y)
    model.mutate({"alpha": 0.1, "priors": {"a": 0.9}})
    assert model.predict_proba_one(X[0]) == MultinomialNB(0.1, priors={"a": 0.9}).fit(X, Y).predict_proba_one(X[0])
    assert model.predict_proba_one("")["a"] == pytest.approx(0.9)
    with pytest.raises(StreamnbError, match="ngrams is fixed"):
        model.ngrams = 2
    with pytest.raises(StreamnbError, match="alpha"):
        model.alpha = -1
    assert model.alpha == 0.1


def test_threads_do_not_get_each_others_answers():
    model, interval = MultinomialNB().fit(X, Y), sys.getswitchinterval()
    expected = [model.predict_proba_one(x) for x in X * 10]
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda _: [model.predict_proba_one(x) for x in X * 10], range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert found == [expected] * 4
