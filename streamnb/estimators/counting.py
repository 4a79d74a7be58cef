"""What the multinomial and complement estimators share, as their kinds share model/counts.py."""

import abc
from typing import Any

import numpy as np
from river.base import tags

from streamnb.compiled.jit import Array
from streamnb.estimators.conversion import Tallies
from streamnb.estimators.textbook import TextbookNB
from streamnb.model.counts import DOCUMENTS, RESIDUE, ZEROS
from streamnb.model.state import COUNT

ROUNDING = 2.0**-48  # to a multiple of which a small value is counted


class CountingNB(TextbookNB):
    _exact_sums = (range(COUNT, RESIDUE + 1),)

    @abc.abstractmethod
    def _peer(self, learned: Tallies) -> Any:
        """scikit-learn's estimator of this kind, not fitted yet."""

    def _more_tags(self) -> set[str]:
        return {tags.POSITIVE_INPUT}

    def _could_hold(self, values: Array, held: Array, label: int) -> bool:
        model, left = self._learner.model, held[:, 0] - values + held[:, RESIDUE - COUNT]
        could = left >= -ROUNDING
        if model.recipe.tfidf:
            could &= np.where(held[:, DOCUMENTS - COUNT] > 1, left > 0, left <= ROUNDING)
        if model.state.classes[label]["events"] == 1:
            could &= left <= ROUNDING
        return bool(np.where(values > ROUNDING / 2, could, held[:, ZEROS - COUNT] > 0).all())

    def _fitted(self, learned: Tallies) -> list[Any]:
        from sklearn.feature_extraction.text import TfidfTransformer

        counts = learned.table(COUNT)
        if not learned.recipe.tfidf:
            return [learned.fit(self._peer(learned), counts)]
        weighting = TfidfTransformer(norm=None).fit(counts)
        weighting.idf_ = 1 + np.log1p(learned.events.sum()) - np.log1p(learned.table(DOCUMENTS).sum(axis=0))
        return [weighting, learned.fit(self._peer(learned), counts * weighting.idf_)]
