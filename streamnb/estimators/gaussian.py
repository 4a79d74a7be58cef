from typing import Any

import numpy as np

from streamnb.compiled.jit import Array
from streamnb.estimators.base import Priors
from streamnb.estimators.conversion import Tallies
from streamnb.estimators.learner import Snapshot
from streamnb.estimators.textbook import TextbookNB
from streamnb.features.arrays import named
from streamnb.model.kinds.gaussian import M2, MEAN, PARTS, SQUARES, SUM
from streamnb.model.loop import new_steps
from streamnb.model.state import COUNT


class GaussianNB(TextbookNB):
    """Naive Bayes on measurements: a normal distribution for each feature in each class. Missing values are skipped.

    Parameters
    ----------
    variance_floor
        This share of the largest variance is added to every variance, as scikit-learn's `var_smoothing` is.
    priors
        Labels' shares where the model is used, if they are not those that it learns from.

    Examples
    --------
    Tan, Steinbach and Kumar, *Introduction to Data Mining*: which borrowers default, by their income in thousands.

    >>> from statistics import NormalDist, mean, pstdev
    >>> from streamnb import GaussianNB
    >>> incomes = {"repaid": [125, 100, 70, 120, 60, 220, 75], "defaulted": [95, 85, 90]}
    >>> model = GaussianNB()
    >>> for label, values in incomes.items():
    ...     for income in values:
    ...         model.learn_one({"income": income}, label)
    >>> repaid, defaulted = (len(x) * NormalDist(mean(x), pstdev(x)).pdf(92) for x in incomes.values())
    >>> round(defaulted / (repaid + defaulted), 4)
    0.8336
    >>> round(model.predict_proba_one({"income": 92})["defaulted"], 4)
    0.8336
    """

    _kind = "gaussian"
    _exact_sums = (range(SUM, SUM + PARTS), range(SQUARES, SQUARES + PARTS))

    def __init__(self, variance_floor: float = 1e-9, *, priors: Priors = None) -> None:
        self.variance_floor, self.priors = variance_floor, priors
        super().__init__()

    def _could_hold(self, values: Array, held: Array, label: int) -> bool:
        """No value can lie further from the mean than all of the spread allows."""
        n, mean, m2 = held[:, 0], held[:, MEAN - COUNT], held[:, M2 - COUNT]
        return bool((abs(values - mean) <= np.sqrt(m2 * (n - 1) / n) * (1 + 1e-9) + 1e-12 * abs(mean)).all())

    def _merge(self, other: Snapshot) -> list[int]:
        """Only the sums add up. The kind reads the moments off them whenever it learns, so learn zeros and undo it."""
        classes, model = super()._merge(other), self._learner.model
        summary = model.summary
        for cells in other.cells:
            steps = new_steps(2)
            steps["event"], steps["undo_weight"] = 0, 1
            steps["learn"][0] = steps["undo"][1] = classes[cells.label]
            model.run(named(cells.names), steps)
        model.summary = summary
        return classes

    def _fitted(self, learned: Tallies) -> list[Any]:
        from sklearn import naive_bayes

        n, means, m2 = (learned.table(column).toarray() for column in (COUNT, MEAN, M2))
        peer = naive_bayes.GaussianNB(priors=learned.priors, var_smoothing=learned.settings.variance_floor)
        peer.epsilon_ = max(peer.var_smoothing * (learned.spreads.max() or 1.0), 1e-200)
        # A class that has never seen a feature takes its distribution over all classes.
        peer.theta_ = np.where(n > 0, means, np.average(means, axis=0, weights=n))
        peer.var_ = np.where(n > 0, m2 / np.maximum(n, 1), learned.spreads) + peer.epsilon_
        peer.class_count_, peer.n_features_in_ = learned.events, len(learned.names)
        peer.class_prior_ = learned.events / learned.events.sum() if learned.priors is None else learned.priors
        return [peer]
