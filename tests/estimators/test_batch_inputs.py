"""However a batch is held, it means what its rows mean as dicts."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from streamnb import AutoNB, BernoulliNB, ComplementNB, GaussianNB, MultinomialNB
from streamnb.estimators import inputs

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=60)
COUNTS = RNG.poisson(0.5 + np.eye(3, 7)[Y] * 2)
ALL = [AutoNB, BernoulliNB, ComplementNB, GaussianNB, MultinomialNB]


@pytest.fixture(autouse=True)
def _in_several_parts(monkeypatch):
    monkeypatch.setattr(inputs, "PART_DOCUMENTS", 25)


def assert_read_as(estimator, batch, dicts):
    one, expected = estimator(), []
    for x, y in zip(dicts, Y.tolist(), strict=True):
        expected.append([one.predict_proba_one(x).get(label, 0.0) for label in range(3)])
        one.learn_one(x, y)
    np.testing.assert_allclose(estimator().predict_proba_then_learn(batch, Y), expected, atol=1e-9)


@pytest.mark.parametrize("estimator", ALL)
@pytest.mark.parametrize(
    "held",
    [
        np.asarray,
        np.asfortranarray,
        np.float32,
        np.ndarray.tolist,
        pd.DataFrame,
        lambda x: pd.DataFrame(x, dtype="Int64"),
    ],
)
def test_dense_tables(estimator, held):
    assert_read_as(estimator, held(COUNTS), [dict(enumerate(row)) for row in COUNTS.tolist()])


@pytest.mark.parametrize("estimator", ALL)
@pytest.mark.parametrize(
    "held",
    [sparse.csr_matrix, sparse.coo_array, lambda x: pd.DataFrame.sparse.from_spmatrix(sparse.csr_matrix(x * 1.0))],
)
def test_a_sparse_tables_gaps_are_absent_words_but_measured_zeros(estimator, held):
    dicts = [{at: n for at, n in enumerate(row) if n or estimator is GaussianNB} for row in COUNTS.tolist()]
    assert_read_as(estimator, held(COUNTS), dicts)


@pytest.mark.parametrize("estimator", [AutoNB, BernoulliNB, MultinomialNB])
def test_a_frame_with_categories_flags_lists_and_gaps(estimator):
    dicts = [
        {
            "n": a or None,
            "city": ["Köln", None, "Oslo"][b % 3],
            "new": c > 0,
            "tags": ["x"] * d,
            "mixed": [1, True][e % 2],
        }
        for a, b, c, d, e, *_ in COUNTS.tolist()
    ]
    frame = pd.DataFrame(dicts)
    for batch in (frame, frame.convert_dtypes().astype({"city": "category"}), dicts, iter(dicts)):
        assert_read_as(estimator, batch, dicts)


def test_texts_mails_and_texts_with_features():
    texts = [" ".join(f"word{at}" for at, n in enumerate(row) for _ in range(n)) for row in COUNTS]
    mails = [f"Subject: {text}\r\n\r\n".encode() for text in texts]
    for batch in (pd.Series(texts), np.array(texts), tuple(texts), mails):
        assert_read_as(MultinomialNB, batch, texts)
    assert_read_as(MultinomialNB, [(text, {"extra": 2}) for text in texts], [f"{text} extra extra" for text in texts])


@pytest.mark.parametrize(
    ("batch", "labels", "message"),
    [
        (np.where(np.arange(60)[:, None] == 57, -np.eye(1, 7, 4), COUNTS), Y, "row 57: the feature '4' is negative"),
        (["fine", ("text", {"city": "Oslo", "n": float("inf")})], [0, 1], "row 1: the feature 'n' is not a finite"),
        (COUNTS, Y[:-1], "60 examples and 59 labels"),
        (["one", "two"], pd.Series(["a", None]), "label is missing"),
        (["one", None], [0, 1], "cannot be a NoneType"),
        ([[1, 2], [3]], [0, 1], "differ in length"),
        ("one text", [0], "put it in a list"),
    ],
)
def test_a_batch_with_a_fault_is_refused_whole(batch, labels, message):
    model = MultinomialNB()
    with pytest.raises(ValueError, match=message):
        model.learn_many(batch, labels)
    assert len(model.classes_) == 0


def test_pandas_and_scikit_learn_are_optional():
    program = """if True:
        import sys
        sys.modules["pandas"] = sys.modules["sklearn"] = None
        import streamnb
        model = streamnb.MultinomialNB().fit(["free cruise", "lunch"], ["spam", "ham"])
        print(model.predict(["free"])[0], model.predict_one("lunch"))
        for needs_more in (model.to_sklearn, lambda: model.predict_many(["free"])):
            try:
                needs_more()
            except streamnb.StreamnbError as error:
                print(error)
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    answers, sklearn, pandas = done.stdout.splitlines()
    assert (answers, "needs scikit-learn" in sklearn, "needs pandas" in pandas) == ("spam ham", True, True)
