"""What the four textbook estimators share: each example counts once, and scikit-learn has the same model."""

import abc
from importlib.util import find_spec
from typing import Any

import numpy as np

from streamnb.compiled.jit import Array
from streamnb.errors import StreamnbError
from streamnb.estimators import merging
from streamnb.estimators.conversion import Tallies, reader, tallies
from streamnb.estimators.inputs import Form
from streamnb.estimators.scikit import ScikitVerbs
from streamnb.model import cells
from streamnb.model.state import CLASS


class TextbookNB(ScikitVerbs):
    def to_sklearn(self, takes: Form | None = None) -> Any:
        """A fitted scikit-learn pipeline with the same answers. Its last step is scikit-learn's own Naive Bayes.

        It takes "text", "features" (dicts or data frames) or "arrays" (dense or sparse): by default, whichever this
        estimator last learned from.
        """
        if find_spec("sklearn") is None:
            raise StreamnbError("to_sklearn needs scikit-learn; pip install 'streamnb[sklearn]'")
        from sklearn.pipeline import make_pipeline

        with self._learner.lock:
            labels, learned = self.classes_, tallies(self._learner)
        steps = [*reader(learned, takes or self._learner.form), *self._fitted(learned)]
        steps[-1].classes_ = labels
        return make_pipeline(*steps)

    @abc.abstractmethod
    def _fitted(self, learned: Tallies) -> list[Any]:
        """scikit-learn's steps from the features' values on."""

    @abc.abstractmethod
    def _could_hold(self, values: Array, held: Array, label: int) -> bool:
        """Whether a class's cells, one for each of an example's values, could have that example in them."""

    def _take_lesson(self, label: int) -> int | None:
        model, features = self._learner.model, self._learner.single.features
        items, events = features.items[: features.events[0]["end"]], model.state.classes[label]["events"]
        if events == 1 and np.sum(model.state.cells[cells.live(model.state)[1], CLASS] == label) != len(items):
            return None  # a class's last example is all that it holds
        held = merging.held(model, label, items["hash"])
        return 1 if events and held.any(axis=1).all() and self._could_hold(items["value"], held, label) else None
