"""The features that best tell the classes apart, found in the replica a slice at a time."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from streamnb.compiled.jit import Array
from streamnb.model import cells
from streamnb.model.kinds.gaussian import M2, MEAN
from streamnb.model.model import Model
from streamnb.model.state import CLASS, COUNT

SLICE_CELLS = 50_000
FEATURES, CANDIDATES, CURVES = 8, 100, 6
_REPEATS_A_WORD = re.compile(r"[^=~]*[ *][^=~]*")  # the auto kind's pairs and stems
_BIN = re.compile(r"~-?2\^\(.*\)\Z")


class Telling:
    """Call `survey` until it returns False. The model may learn in between."""

    def __init__(self) -> None:
        self._row = 0
        self._features: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._curves: list[dict[str, Any]] = []

    def survey(self, model: Model) -> bool:
        """Look at the next slice of the vocabulary. Returns whether there is more."""
        state, start = model.state, self._row
        rows = int(state.header[0]["rows"])
        if start >= rows or np.count_nonzero(state.classes["events"]) < 2:
            return False
        used = state.rows["used"][start : min(rows, start + SLICE_CELLS)]
        self._row += max(1, int(np.searchsorted(np.cumsum(used), SLICE_CELLS, "right")))
        owners, places = cells.live(state, np.arange(start, self._row))
        counted = state.cells[places, COUNT] > 0
        if counted.any():
            rank = self._rank_curves if model.recipe.kind == "gaussian" else self._rank_counts
            rank(model, owners[counted], state.cells[places[counted]])
        return self._row < rows

    def result(self) -> dict[str, Any]:
        features = {label: _distinct(found) for label, found in self._features.items()}
        return {"features": features, "curves": _best(self._curves, CURVES)}

    def _rank_counts(self, model: Model, owners: Array, values: Array) -> None:
        """How many times as frequent a feature is in its class as in the rest. More sightings make that worth more."""
        labels, counts, own = values[:, CLASS].astype(np.int16), values[:, COUNT], owners - owners[0]
        sizes = model.state.classes["total" if model.recipe.kind in ("multinomial", "complement") else "events"]
        size, elsewhere = np.maximum(sizes[labels], 1e-9), np.bincount(own, counts)[own] - counts
        share = size / sizes.sum()  # one imagined sighting, shared out by size, keeps the ratio finite
        ratios = (counts + share) / size / ((elsewhere + 1 - share + 1e-9) / np.maximum(sizes.sum() - size, 1e-9))
        scores = np.log(ratios) * np.log1p(counts)
        order = np.lexsort((-scores, labels))
        ranks = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
        chosen = order[(ranks < CANDIDATES) & (scores[order] > 0)]
        for at, name in zip(chosen.tolist(), _names(model, owners[chosen]), strict=True):
            if not (model.recipe.kind == "auto" and _REPEATS_A_WORD.fullmatch(name)):
                feature = {"feature": name, "ratio": float(ratios[at]), "count": float(counts[at])}
                self._features[model.labels[labels[at]]].append(feature | {"score": float(scores[at])})
        for found in self._features.values():
            found[:] = _best(found, CANDIDATES)

    def _rank_curves(self, model: Model, owners: Array, values: Array) -> None:
        """The share of a feature's variance that lies between the classes."""
        rows, own = np.unique(owners, return_inverse=True)
        counts, means = values[:, COUNT], values[:, MEAN]
        overall = np.bincount(own, counts * means) / np.bincount(own, counts)
        between = np.bincount(own, counts * (means - overall[own]) ** 2)
        scores = between / np.maximum(between + np.bincount(own, values[:, M2]), 1e-300)
        best = np.argsort(-scores)[:CURVES]
        for at, name in zip(best.tolist(), _names(model, rows[best]), strict=True):
            classes = {
                model.labels[int(cell[CLASS])]: {"mean": cell[MEAN], "deviation": (cell[M2] / cell[COUNT]) ** 0.5}
                for cell in values[own == at].tolist()
            }
            self._curves.append({"feature": name, "score": float(scores[at]), "classes": classes})


def _names(model: Model, rows: Array) -> list[str]:
    return cells.spell(model.state, rows).decode(errors="replace").split("\0")[:-1]


def _best(found: list[dict[str, Any]], most: int) -> list[dict[str, Any]]:
    return sorted(found, key=lambda one: -one["score"])[:most]


def _distinct(ranked: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A number has bins of several widths, and only its best is shown; of equals, the last, which is the narrowest."""
    best = {_BIN.sub("", one["feature"]): one for one in sorted(ranked, key=lambda one: one["score"])}
    return _best(list(best.values()), FEATURES)
