"""How good some verdicts were."""

from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from streamnb.compiled.jit import Array

Points = list[tuple[float, float]]
LEAST_PROBABILITY = 1e-15  # so that one certain mistake does not make the log loss infinite
FALSE_ALARMS = np.linspace(0, 1, 121) ** 3  # dense where classifiers differ
CURVE_POINTS, BINS, LEAST_IN_BIN = 100, 10, 10


class Verdicts(NamedTuple):
    """A row for each event judged, in the order in which they were. NaN is a class not known at the time."""

    events: Array
    verdicts: Array
    probabilities: Array
    scores: Array

    @classmethod
    def join(cls, parts: "list[Verdicts]") -> "Verdicts":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Measures(Struct):
    judged: int
    errors: int
    accuracy: float
    balanced_accuracy: float  # the mean of the classes' recalls
    auc: float | None  # the mean over classes, each against the rest
    log_loss: float
    precision: dict[str, float | None]
    recall: dict[str, float | None]


class Curves(Struct):
    learning: Points  # events judged, and the accuracy so far
    roc: Points  # of the rarer of two classes, or else the mean over classes
    calibration: list[tuple[float, float, int]]  # verdicts' mean probability, their accuracy, and their number


def measure(found: Verdicts, classes: Array, labels: list[str]) -> Measures:
    truths = classes[found.events]
    is_right = found.verdicts == truths
    right, said, were = (
        np.bincount(some, minlength=len(labels))
        for some in (truths[is_right], found.verdicts[found.verdicts >= 0], truths)
    )
    of_truth = np.fmax(found.probabilities[np.arange(len(truths)), truths], LEAST_PROBABILITY)
    areas = [np.trapezoid(hits, alarms) for alarms, hits in _rocs(found, classes)]

    def shares(wholes: Array) -> dict[str, float | None]:
        return {label: float(right[at] / wholes[at]) if wholes[at] else None for at, label in enumerate(labels)}

    return Measures(
        len(truths),
        int((~is_right).sum()),
        float(is_right.mean()),
        float(np.mean(right[were > 0] / were[were > 0])),
        float(np.mean(areas)) if areas else None,
        float(0.0 - np.log(of_truth).mean()),
        shares(said),
        shares(were),
    )


def curves(found: Verdicts, in_time: Verdicts, classes: Array) -> Curves:
    so_far = np.cumsum(in_time.verdicts == classes[in_time.events])
    counts = np.unique(np.linspace(0, len(so_far), CURVE_POINTS + 1).round().astype(int))[1:]
    rocs = [np.interp(FALSE_ALARMS, *roc) for roc in _rocs(found, classes)]
    confidence = np.fmax(found.probabilities[np.arange(len(found.verdicts)), found.verdicts], 0.0)
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    sizes, claimed, right = (
        np.bincount(bins, some) for some in (None, confidence, found.verdicts == classes[found.events])
    )
    full = sizes >= LEAST_IN_BIN
    return Curves(
        _points(counts, so_far[counts - 1] / counts),
        _points(FALSE_ALARMS, np.mean(rocs, axis=0)) if rocs else [],
        _points(claimed[full] / sizes[full], right[full] / sizes[full], sizes[full]),
    )


def _rocs(found: Verdicts, classes: Array) -> list[tuple[Array, Array]]:
    """For each class that counts, its false and its true positive rate at every threshold."""
    truths, sizes, rocs = classes[found.events], np.bincount(classes), []
    for label in [int(sizes.argmin())] if len(sizes) == 2 else range(len(sizes)):
        scores = np.fmax(found.scores[:, label], -np.inf)
        order = np.argsort(-scores)
        scores, is_own = scores[order], truths[order] == label
        if 0 < is_own.sum() < len(is_own):
            ends = np.append(scores[1:] != scores[:-1], True)  # equal scores pass a threshold together
            alarms, hits = (np.append(0, np.cumsum(some)[ends]) / some.sum() for some in (~is_own, is_own))
            rocs.append((alarms, hits))
    return rocs


def _points(*columns: Array) -> list[Any]:
    return list(zip(*(column.round(6).tolist() for column in columns), strict=True))
