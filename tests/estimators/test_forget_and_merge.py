import pickle
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamnb import AutoNB, BernoulliNB, ComplementNB, GaussianNB, MultinomialNB, StreamnbError
from tests.support import texts

TEXTBOOK = [BernoulliNB, ComplementNB, GaussianNB, MultinomialNB, partial(MultinomialNB, tfidf=True)]
VALUES = st.sampled_from([0, 1, 2, 0.1, 1 / 3, 1e-20, 17.3, 1e12])
EXAMPLES = st.lists(st.tuples(st.dictionaries(st.sampled_from("uvwx"), VALUES), st.sampled_from("abc")), max_size=12)
X, Y = ([event[field] for event in texts(400)] for field in ("text", "label"))


def taught(model, examples):
    for x, y in examples:
        model.learn_one(x, y)
    return model


def counts(model):
    """{(label, feature): the values that a dashboard reads}, and each label's examples."""
    snapshot = model._learner.snapshot()
    shown = len(model._learner.model.kind.tables)
    found = {(label, ""): n for label, n in zip(snapshot.labels, snapshot.summary.events, strict=True) if n}
    for label, names, values in snapshot.cells:
        for name, cell in zip(names.split(b"\0"), values, strict=False):
            found |= {(snapshot.labels[label], name, column): cell[column] for column in range(shown)}
    return found


def assert_same(model, other):
    assert counts(model) == pytest.approx(counts(other), rel=1e-12, abs=1e-30)
    assert model.predict_proba_one({"u": 1, "v": 2}) == pytest.approx(
        other.predict_proba_one({"u": 1, "v": 2}), abs=1e-6
    )


@pytest.mark.parametrize("estimator", TEXTBOOK)
@settings(max_examples=60)
@given(first=EXAMPLES, second=EXAMPLES)
def test_a_merge_is_as_if_one_had_learned_all_and_a_forget_as_if_never_learned(estimator, first, second):
    model = taught(estimator(), first).merge(taught(estimator(), second))
    assert_same(model, taught(estimator(), first + second))
    for x, y in first:
        model.forget_one(x, y)
    assert_same(model, taught(estimator(), second))


@pytest.mark.parametrize(
    ("estimator", "learned", "never"),
    [
        (MultinomialNB, ["free cruise", "free"], "free lunch"),
        (MultinomialNB, ["free cruise", "free"], "cruise cruise"),
        (MultinomialNB, ["free cruise"], "free"),
        (MultinomialNB, ["free free"], "free"),
        (MultinomialNB, [{"n": 1}, {"n": 2}], {"n": 0}),
        (partial(ComplementNB, tfidf=True), ["free free", "cruise"], "free"),
        (BernoulliNB, ["free cruise", "free"], "cruise"),
        (BernoulliNB, [{"n": 0}, {"n": 0}], {"n": 1}),
        (GaussianNB, [{"n": 1}, {"n": 2}, {"n": 3}], {"n": 4}),
        (GaussianNB, [{"n": 1}], {"n": 1.001}),
        (AutoNB, ["free cruise", "free"], "cruise"),
        (partial(AutoNB, undo_window=1), ["free cruise", "free"], "free cruise"),
    ],
)
def test_what_cannot_have_been_learned_is_not_forgotten(estimator, learned, never):
    model = estimator().fit(learned, ["spam"] * len(learned))
    before = pickle.dumps(model)
    for x, y in ((never, "spam"), (learned[-1], "ham")):
        with pytest.raises(ValueError, match="holds no such example"):
            model.forget_one(x, y)
    assert pickle.dumps(model) == before
    model.forget_one(learned[-1], "spam")
    with pytest.raises(ValueError, match="holds no such example"):
        for _ in learned:
            model.forget_one(learned[-1], "spam")


def test_auto_takes_out_exactly_what_each_example_added():
    model, added = AutoNB().fit(X[:300], Y[:300]), 0
    for x, y in zip(X[300:], Y[300:], strict=True):
        before = counts(model)
        model.learn_one(x, y)
        added += counts(model) != before
        model.forget_one(x, y)
        assert counts(model) == before
    assert 0 < added < 100


def test_a_merged_auto_has_the_counts_of_both_and_can_forget_them_all():
    first, second = AutoNB().fit(X[:200], Y[:200]), AutoNB().fit(X[:199:-1], Y[:199:-1])
    np.testing.assert_allclose(AutoNB().merge(first).predict_proba(X), first.predict_proba(X))
    ours, theirs = counts(first), counts(second)
    assert counts(first.merge(second)) == {key: ours.get(key, 0) + theirs.get(key, 0) for key in ours | theirs}
    assert first.score(X, Y) > 0.9
    for x, y in zip(X, Y, strict=True):
        first.forget_one(x, y)
    assert (counts(first), first.predict_proba_one(X[0])) == ({}, {})


def test_only_estimators_that_count_alike_merge():
    for other in (MultinomialNB(ngrams=2), BernoulliNB(), object()):
        with pytest.raises(StreamnbError, match=r"count different things|cannot merge"):
            MultinomialNB().merge(other)
