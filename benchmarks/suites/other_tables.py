"""The default kind on tables that come with river and scikit-learn, beside river's own learners, run here.

Each event is classified before its label is learned, in a shuffled order, and the first 100 are not counted.
"""

import random

from river import datasets, linear_model, multiclass, naive_bayes, preprocessing, stream, tree
from sklearn.datasets import load_breast_cancer, load_digits

from tests.support import encode, open_service

WARM_UP = 100
PEERS = {
    "GaussianNB": naive_bayes.GaussianNB,
    "Hoeffding tree": tree.HoeffdingTreeClassifier,
    "logistic regression": lambda: (
        preprocessing.StandardScaler() | multiclass.OneVsRestClassifier(linear_model.LogisticRegression())
    ),
}


def run(bench):
    for name, table in {
        "Bananas": datasets.Bananas(),
        "ImageSegments": datasets.ImageSegments(),
        "Phishing": datasets.Phishing(),
        "breast cancer": stream.iter_sklearn_dataset(load_breast_cancer()),
        "digits": stream.iter_sklearn_dataset(load_digits()),
    }.items():
        rows = [({str(key): float(value) for key, value in x.items()}, str(y)) for x, y in table]
        random.Random(0).shuffle(rows)
        with open_service() as service:
            ours = _errors(
                rows, [p.label for p in service.submit(encode({"features": x, "label": y} for x, y in rows))]
            )
        best, peer = min((_errors(rows, list(_verdicts(make(), rows))), peer) for peer, make in PEERS.items())
        bench.report(f"{name}: errors", ours, peer, best)


def _verdicts(model, rows):
    for x, y in rows:
        yield model.predict_one(x)
        model.learn_one(x, y)


def _errors(rows, verdicts):
    return sum(y != verdict for (_, y), verdict in zip(rows[WARM_UP:], verdicts[WARM_UP:], strict=True))
