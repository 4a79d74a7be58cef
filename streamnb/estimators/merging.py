"""Adding one learner's counts to another's."""

from collections.abc import Sequence

import numpy as np

from streamnb.compiled.exact import two_sum
from streamnb.compiled.jit import Array
from streamnb.estimators.learner import Learner, Snapshot
from streamnb.features.arrays import named
from streamnb.model import cells
from streamnb.model.model import Model
from streamnb.model.state import CLASS, COUNT


def merge(learner: Learner, other: Snapshot, exact_sums: Sequence[range], summed_notes: Sequence[int]) -> list[int]:
    """Returns our class for each of the other's. Each of `exact_sums` is some columns that hold one sum in parts."""
    model, classes = learner.model, [learner.class_of(label) for label in other.labels]
    was_empty, notes, theirs = not model.state.classes["events"].any(), model.state.notes, np.array(other.summary.notes)
    if was_empty:
        notes[[*classes, -1]], learner.form = theirs, other.form
    else:
        for column in summed_notes:
            notes[classes, column] += theirs[:-1, column]
    summary = model.summary
    summary.version += other.summary.version
    for label, events in zip(classes, other.summary.events, strict=True):
        summary.events[label] += events
    model.summary = summary
    for label, names, values in other.cells:
        ours = held(model, classes[label], named(names).items["hash"])
        total = ours + values
        for parts in exact_sums:
            columns = slice(parts.start - COUNT, parts.stop - COUNT)
            total[:, columns] = _add_exactly(ours[:, columns], values[:, columns])
        model.apply(cells.Cells(classes[label], names, total))
    if learner.lessons is not None and other.lessons is not None:
        learner.lessons.merge(other.lessons, classes)
    return classes


def held(model: Model, label: int, hashes: Array) -> Array:
    """What one class holds for each of some features: a cell's values, or zeros."""
    rows, values = model.rows_of(hashes), np.zeros((len(hashes), model.kind.width))
    owners, places = cells.live(model.state, rows[rows >= 0])
    is_own, order = model.state.cells[places, CLASS] == label, np.argsort(rows)
    values[order[np.searchsorted(rows, owners[is_own], sorter=order)]] = model.state.cells[places[is_own], COUNT:]
    return values


def _add_exactly(parts: Array, more: Array) -> Array:
    """Each part takes what the one before it lost, so that a forget after a merge still leaves nothing behind."""
    for amount in more.T:
        for part in range(parts.shape[1] - 1):
            parts[:, part], amount = two_sum.py_func(parts[:, part], amount)  # type: ignore[attr-defined]
        parts[:, -1] += amount
    return parts
