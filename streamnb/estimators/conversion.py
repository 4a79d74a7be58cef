"""The parts of a scikit-learn pipeline that all textbook kinds need. It is imported only when one is asked for."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from streamnb.compiled.jit import Array
from streamnb.errors import StreamnbError
from streamnb.estimators.inputs import Form
from streamnb.estimators.learner import Learner
from streamnb.features.fields import flatten
from streamnb.model import cells
from streamnb.model.model import SMALLEST_ALPHA
from streamnb.model.state import CLASS
from streamnb.recipe import Recipe, Settings


class Tallies(NamedTuple):
    """A model as scikit-learn lays one out: a row for each class, a column for each feature."""

    recipe: Recipe
    settings: Settings
    names: list[str]
    events: Array
    priors: Array | None  # None: as the events have it
    spreads: Array  # for the gaussian kind, each feature's variance over all classes
    cells: Array
    places: tuple[Array, Array]  # of each cell

    @property
    def alpha(self) -> float:
        return max(self.settings.alpha, SMALLEST_ALPHA)

    def table(self, column: int) -> Any:
        return sparse.csr_array((self.cells[:, column], self.places), (len(self.events), len(self.names)))

    def fit(self, estimator: Any, counts: Any) -> Any:
        """Each class's mean example, weighted by its events, gives scikit-learn the same counts."""
        return estimator.fit(counts / self.events[:, None], np.arange(len(self.events)), sample_weight=self.events)


def tallies(learner: Learner) -> Tallies:
    model, known = learner.model, learner.known()
    if not model.vocabulary:
        raise StreamnbError("the model has no features yet; teach it before converting it")
    if model.settings.costs or (model.settings.priors and model.recipe.kind == "complement"):
        raise StreamnbError("scikit-learn has no costs, nor priors for this kind; convert a model without them")
    owners, places = cells.live(model.state)
    rows, columns = np.unique(owners, return_inverse=True)
    names = cells.spell(model.state, rows).decode().split("\0")[:-1]
    order = sorted(range(len(names)), key=names.__getitem__)
    classes, held = np.zeros(len(model.labels), int), model.state.cells[places]
    classes[known] = range(len(known))
    events, priors = model.state.classes["events"][known], model.state.classes["prior"][known]
    if (unnamed := np.isnan(priors)).any():
        priors[unnamed] = max(0, 1 - np.nansum(model.state.classes["prior"])) * events[unnamed] / events[unnamed].sum()
    return Tallies(
        model.recipe,
        model.settings,
        [names[at] for at in order],
        events,
        priors / priors.sum() if model.settings.priors else None,
        model.state.rows["spread"][rows[order]],
        held,
        (classes[held[:, CLASS].astype(int)], np.argsort(order)[columns]),
    )


def reader(learned: Tallies, takes: Form) -> list[Any]:
    """The steps from what the user passes to a column for each feature."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import FunctionTransformer

    kind, names = learned.recipe.kind, learned.names
    if takes == "text" and kind != "gaussian":
        words = CountVectorizer(vocabulary=names, ngram_range=(1, learned.recipe.ngrams), binary=kind == "bernoulli")
        return [words.fit([])]
    if takes == "features":
        columns = DictVectorizer(sparse=kind != "gaussian").fit([dict.fromkeys(names, 1)])
        return [FunctionTransformer(flat_dicts), columns]
    if takes == "arrays" and all(map(str.isdecimal, names)):
        return [FunctionTransformer(itemgetter((slice(None), np.array(names, int))))]
    raise StreamnbError(f"this model cannot take {takes!r}; pass whichever of text, features or arrays it learned from")


def flat_dicts(examples: Any) -> list[dict[str, float]]:
    """Dicts, or a data frame's rows, with their features named as the model names them."""
    frame = nw.from_native(examples, eager_only=True, pass_through=True)
    return list(map(_flat, frame.iter_rows(named=True) if isinstance(frame, nw.DataFrame) else examples))


def _flat(fields: Mapping[Any, Any]) -> dict[str, float]:
    numbers, categories = flatten(fields, flags_are_numbers=True)
    return {name: value for name, value in numbers.items() if value == value} | dict.fromkeys(categories, 1.0)
