"""The weight with which each of the latest examples was added, so that exactly that can be taken out again."""

import copy
from array import array

import numpy as np

from streamnb.compiled.jit import Array
from streamnb.features.arrays import Features

UNDO_WINDOW = 1_000_000


class Lessons:
    """An example is known by the sum of its features' hashes, so neither their order nor its form matters."""

    def __init__(self, window: int) -> None:
        self.window = window
        self._keys, self._classes, self._weights = array("q"), array("h"), array("H")

    def note(self, one: Features, label: int, weight: int) -> None:
        self._keys.append(_key(one))
        self._classes.append(label)
        self._weights.append(weight)
        self._trim()

    def note_many(self, features: Features, steps: Array) -> None:
        sums = np.zeros(len(features.items) + 1, np.int64)
        np.cumsum(features.items["hash"], out=sums[1:])
        self._extend(sums[features.events["end"]] - sums[features.events["start"]], steps["learn"], steps["weight"])

    def take(self, one: Features, label: int) -> int | None:
        """Strike out the latest lesson of this example and label, and return its weight."""
        found = np.flatnonzero(np.asarray(self._keys) == _key(one)).tolist()
        for at in reversed(found):
            if self._classes[at] == label and at >= len(self._keys) - self.window:
                del self._keys[at], self._classes[at]
                return self._weights.pop(at)
        return None

    def merge(self, other: "Lessons", classes: list[int]) -> None:
        """`classes` has our class for each of the other's."""
        self._extend(np.array(other._keys), np.array(classes, np.int16)[other._classes], np.array(other._weights))

    def copy(self) -> "Lessons":
        return copy.deepcopy(self)

    def _extend(self, *more: Array) -> None:
        for column, values in zip((self._keys, self._classes, self._weights), more, strict=True):
            column.frombytes(values.astype(column.typecode).tobytes())
        self._trim()

    def _trim(self) -> None:
        if len(self._keys) > 2 * self.window:
            for column in (self._keys, self._classes, self._weights):
                del column[: len(column) - self.window]


def _key(one: Features) -> int:
    return int(np.add.reduce(one.items["hash"][: one.events[0]["end"]]))
