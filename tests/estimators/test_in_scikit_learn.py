"""The estimators as scikit-learn's users meet them."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets, naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from streamnb import BernoulliNB, ComplementNB, GaussianNB, MultinomialNB, StreamnbError
from tests.support import texts

X, Y = ([event[field] for event in texts(400, labels=("c", "a", "b"))] for field in ("text", "label"))
DIGITS, NUMERALS = datasets.load_digits(return_X_y=True)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def assert_same_answers(model, peer, examples):
    np.testing.assert_allclose(model.predict_proba(examples), peer.predict_proba(examples), atol=1e-8)
    assert model.predict(examples).tolist() == peer.predict(examples).tolist()


@pytest.mark.parametrize(
    "model",
    [
        MultinomialNB(),
        MultinomialNB(0.1, ngrams=2, tfidf=True, priors={"a": 0.7}),
        ComplementNB(tfidf=True),
        BernoulliNB(ngrams=2, priors={"a": 0.2, "b": 0.3, "c": 0.5}),
    ],
    ids=str,
)
def test_a_text_model_converts(model):
    model.learn_one("a class that is gone again", "gone")
    model.partial_fit(X[:300], Y[:300]).forget_one("a class that is gone again", "gone")
    peer = model.to_sklearn()
    assert type(peer[-1]) is getattr(naive_bayes, type(model).__name__)
    assert_same_answers(model, peer, X[300:])


@pytest.mark.parametrize(
    ("model", "peer"),
    [
        (MultinomialNB(), naive_bayes.MultinomialNB()),
        (ComplementNB(0.5), naive_bayes.ComplementNB(alpha=0.5)),
        (BernoulliNB(true_threshold=7), naive_bayes.BernoulliNB(binarize=7)),
        (GaussianNB(1e-3), naive_bayes.GaussianNB(var_smoothing=1e-3)),
    ],
    ids=str,
)
def test_on_arrays_it_is_scikit_learns_model_and_converts_to_it(model, peer):
    model.fit(DIGITS[:900], NUMERALS[:900])
    assert_same_answers(model, peer.fit(DIGITS[:900], NUMERALS[:900]), DIGITS[900:])
    assert_same_answers(model, model.to_sklearn(), DIGITS[900:])
    row = dict(enumerate(DIGITS[900]))
    assert model.predict_proba_one(row) == pytest.approx(dict(enumerate(peer.predict_proba(DIGITS[900:901])[0])))


def test_models_of_sparse_matrices_frames_and_dicts_convert():
    frame = pd.DataFrame(DIGITS[:, 20:30]).assign(side=np.where(DIGITS[:, 33] > 4, "left", None))
    nested = [{"a": {"b": row[20], "c": bool(row[30])}, ("x", "y"): row[36], "d": [str(row[42])]} for row in DIGITS]
    for examples in (sparse.csr_array(DIGITS), frame, nested):
        model = MultinomialNB().fit(examples[:900], NUMERALS[:900])
        assert_same_answers(model, model.to_sklearn(), examples[900:])


def test_a_gaussian_class_that_never_saw_a_feature_converts():
    model = GaussianNB().fit([{"a": 1, "b": 2}, {"a": 2, "b": 5}, {"a": 3}, {"a": 5}, {"a": 0, "b": 9}], list("xxyyz"))
    assert_same_answers(model, model.to_sklearn(), [{"a": 2.5, "b": 4}, {"a": 4, "b": 7}])


def test_what_cannot_convert_says_why():
    with pytest.raises(StreamnbError, match="no features yet"):
        MultinomialNB().to_sklearn()
    with pytest.raises(StreamnbError, match="cannot take 'arrays'"):
        MultinomialNB().fit(X, Y).to_sklearn("arrays")


def test_a_grid_search_on_raw_text_finds_what_scikit_learns_own_does():
    alphas = np.array([0.1, 1])
    ours = GridSearchCV(MultinomialNB(), {"alpha": alphas, "ngrams": [1, 2]}, cv=3, scoring="neg_log_loss").fit(X, Y)
    peer = make_pipeline(CountVectorizer(), naive_bayes.MultinomialNB())
    grid = {"multinomialnb__alpha": alphas, "countvectorizer__ngram_range": [(1, 1), (1, 2)]}
    theirs = GridSearchCV(peer, grid, cv=3, scoring="neg_log_loss").fit(X, Y)
    np.testing.assert_allclose(*(np.sort(search.cv_results_["mean_test_score"]) for search in (ours, theirs)))
    assert make_pipeline(CountVectorizer(), MultinomialNB()).fit(X, Y).score(X, Y) == peer.fit(X, Y).score(X, Y)
