"""scikit-learn's verbs. They return NumPy arrays, and need neither pandas nor scikit-learn itself."""

from typing import Any, Self

import numpy as np

from streamnb.compiled.jit import Array
from streamnb.estimators.base import NaiveBayes
from streamnb.estimators.inputs import as_list


class ScikitVerbs(NaiveBayes):
    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh, and learn."""
        self._learner.check_own()
        self._learner = self.clone().partial_fit(X, y)._learner
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """`classes` is not needed: a class may come at any time."""
        self.learn_many(X, y)
        return self

    def predict(self, X: Any) -> Array:
        return self._predict(X)[0]

    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`."""
        return self._predict(X)[1]

    def score(self, X: Any, y: Any) -> float:
        """The accuracy."""
        return float(np.mean([said == label for said, label in zip(self.predict(X), as_list(y), strict=True)]))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self._get_params()

    def set_params(self, **parameters: Any) -> Self:
        """One that changes what the counts mean also empties the model."""
        if parameters.keys() <= self._mutable_attributes:
            self.mutate(parameters)
        else:
            self._learner.check_own()
            vars(self).update(vars(self.clone(parameters)))
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return len(self.classes_) > 0

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        takes = InputTags(sparse=True, string=True, dict=True, allow_nan=True)
        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags(), input_tags=takes)
