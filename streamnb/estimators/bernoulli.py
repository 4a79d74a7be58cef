from typing import Any

import numpy as np

from streamnb.compiled.jit import Array
from streamnb.errors import StreamnbError
from streamnb.estimators.base import Priors
from streamnb.estimators.conversion import Tallies
from streamnb.estimators.learner import Learner
from streamnb.estimators.textbook import TextbookNB
from streamnb.model.kinds.bernoulli import MEMBERS, VALUE, ZEROS
from streamnb.model.state import COUNT


class BernoulliNB(TextbookNB):
    """Naive Bayes on which features are present and which are absent.

    Parameters
    ----------
    alpha
        Added to the counts of both.
    true_threshold
        A number above this is present. A word or a category has the value 1.
    ngrams
        2 adds pairs of words, 3 triples too.
    priors
        Labels' shares where the model is used, if they are not those that it learns from.

    Examples
    --------
    Manning, Raghavan and Schütze, *Introduction to Information Retrieval*, example 13.2:

    >>> from streamnb import BernoulliNB
    >>> model = BernoulliNB()
    >>> model.learn_many(["Chinese Beijing Chinese", "Chinese Chinese Shanghai", "Chinese Macao"], ["China"] * 3)
    >>> model.learn_one("Tokyo Japan Chinese", "other")
    >>> china, other = 3 / 4 * 4 / 5 * (1 / 5) ** 2 * (3 / 5) ** 3, 1 / 4 * (2 / 3) ** 6
    >>> round(other / (china + other), 6)
    0.808933
    >>> round(model.predict_proba_one("Chinese Chinese Chinese Tokyo Japan")["other"], 6)
    0.808933
    """

    _kind = "bernoulli"

    def __init__(
        self, alpha: float = 1.0, true_threshold: float = 0.0, *, ngrams: int = 1, priors: Priors = None
    ) -> None:
        if not true_threshold >= 0:
            raise StreamnbError(f"true_threshold is {true_threshold}; give 0 or more")
        self.alpha, self.true_threshold, self.ngrams, self.priors = alpha, true_threshold, ngrams, priors
        super().__init__()

    def _new_learner(self) -> Learner:
        learner = super()._new_learner()
        learner.threshold = self.true_threshold
        return learner

    def _could_hold(self, values: Array, held: Array, label: int) -> bool:
        state = self._learner.model.state
        events, runs = state.classes[label]["events"], state.runs[label, : state.classes[label]["runs"]]
        in_every_example = runs[runs[:, VALUE] == events, MEMBERS].sum()
        could = np.where(values > 0, held[:, 0], held[:, ZEROS - COUNT]).all()
        return bool(could and np.sum(held[values > 0, 0] == events) == in_every_example)

    def _fitted(self, learned: Tallies) -> list[Any]:
        from sklearn import naive_bayes

        peer = naive_bayes.BernoulliNB(alpha=learned.alpha, binarize=None, class_prior=learned.priors)
        return [learned.fit(peer, learned.table(COUNT)).set_params(binarize=self.true_threshold)]
