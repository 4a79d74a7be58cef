"""Learning event by event, in batches of any size and through the store, equals scikit-learn's batch fit."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import naive_bayes
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from tests.support import feed, open_service, texts, unlabelled

seeds, batch_sizes = st.integers(0, 10**6), st.sampled_from([1, 7, 1000])
alphas = st.sampled_from([1.0, 0.01, 2.5])


def reference(kind, alpha):
    return naive_bayes.GaussianNB() if kind == "gaussian" else getattr(naive_bayes, f"{kind.title()}NB")(alpha=alpha)


def probabilities(folder, events, asked, batch_size, **recipe):
    store = str(folder.mktemp("model") / "model.db")
    with open_service(store=store, **recipe) as service:
        for start in range(0, len(events), batch_size):
            feed(service, *events[start : start + batch_size])
        learned = feed(service, *map(unlabelled, asked))
    with open_service(store=store) as service:
        loaded = feed(service, *map(unlabelled, asked))
    return np.array([[list(result["probabilities"].values()) for result in results] for results in (learned, loaded)])


@pytest.mark.parametrize(
    ("kind", "tfidf"),
    [("multinomial", False), ("multinomial", True), ("complement", False), ("complement", True), ("bernoulli", False)],
)
@settings(max_examples=8)
@given(seed=seeds, batch_size=batch_sizes, alpha=alphas, ngrams=st.integers(1, 3), classes=st.integers(2, 5))
def test_text(tmp_path_factory, kind, tfidf, seed, batch_size, alpha, ngrams, classes):
    labels = ["aa", "bb", "cc", "dd", "ee"][:classes]
    events, asked = texts(60, seed, labels), texts(20, seed + 1, labels, prefix="q")
    vectorizer = TfidfVectorizer(norm=None) if tfidf else CountVectorizer()
    counts = vectorizer.set_params(ngram_range=(1, ngrams)).fit_transform(event["text"] for event in events)
    fitted = reference(kind, alpha).fit(counts, [event["label"] for event in events])
    expected = fitted.predict_proba(vectorizer.transform(event["text"] for event in asked))
    ours = probabilities(
        tmp_path_factory, events, asked, batch_size, kind=kind, alpha=alpha, ngrams=ngrams, tfidf=tfidf
    )
    assert np.abs(ours - expected).max() < 1e-9


@pytest.mark.parametrize("kind", ["multinomial", "complement", "bernoulli", "gaussian"])
@settings(max_examples=8)
@given(seed=seeds, batch_size=batch_sizes, alpha=alphas)
def test_features(tmp_path_factory, kind, seed, batch_size, alpha):
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=80)
    rows = rng.gamma(1 + labels[:, None], [0.01, 1, 1, 30], (80, 4)) * (rng.random((80, 4)) < 0.7)
    fields = [{"zero": 0, "flag": bool(row[1] > 1)} | dict(zip("abcd", row.tolist(), strict=True)) for row in rows]
    events = [{"features": some, "label": int(label)} for some, label in zip(fields, labels, strict=True)]
    matrix = DictVectorizer(sparse=False).fit_transform(fields)
    expected = reference(kind, alpha).fit(matrix[:60], labels[:60]).predict_proba(matrix[60:])
    ours = probabilities(tmp_path_factory, events[:60], events[60:], batch_size, kind=kind, alpha=alpha)
    assert np.abs(ours - expected).max() < 1e-9
