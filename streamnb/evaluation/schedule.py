"""In which order events are classified and learned, as steps of the model's own loop."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from streamnb.compiled.jit import Array
from streamnb.errors import StreamnbError
from streamnb.model.loop import new_steps
from streamnb.model.summary import NOTHING


class Method(Struct, frozen=True):
    """Test-then-train in the file's order, or with `folds` cross-validation."""

    delay: int = 0  # how many more events are classified before an event's label comes
    folds: int | None = None
    seed: int = 0

    def __str__(self) -> str:
        if self.folds:
            return f"{self.folds}-fold cross-validation, shuffled and stratified, seed {self.seed}"
        return "test-then-train" + f", each label {self.delay:,} events late" * bool(self.delay)


class Round(NamedTuple):
    """One model's life: it takes the `train` steps, then the `test` steps. Each of those that predicts is judged."""

    train: Array
    test: Array


def rounds(method: Method, classes: Array) -> list[Round]:
    if not method.folds:
        return [_test_then_train(np.arange(len(classes)), classes, method.delay)]
    if method.folds > np.bincount(classes).max():
        raise StreamnbError(
            f"no class has {method.folds:,} events, one for each fold; give fewer folds, or more events"
        )
    order, folds = _shuffled(method, classes), np.empty(len(classes), int)
    folds[order[np.argsort(classes[order], kind="stable")]] = np.arange(len(classes)) % method.folds
    return [
        Round(_steps(order[folds[order] != fold], classes), _steps(order[folds[order] == fold], None))
        for fold in range(method.folds)
    ]


def curve_round(method: Method, classes: Array) -> Round:
    """Folds have no time in them, so their learning curves are test-then-train on the shuffled events."""
    return _test_then_train(_shuffled(method, classes), classes, 0)


def _test_then_train(order: Array, classes: Array, delay: int) -> Round:
    if delay >= len(order):
        raise StreamnbError(f"no label would come within the {len(order):,} events; give a shorter --delay")
    steps = _steps(order, classes)
    if delay:
        times = np.concatenate([np.arange(len(order)), np.arange(delay, len(order))])
        steps = np.concatenate([_steps(order, None), steps[:-delay]], dtype=steps.dtype)[times.argsort(kind="stable")]
    steps["predict"] = steps["learn"] == NOTHING if delay else True
    # Until it has learned two classes, no model has a verdict to judge.
    learned = steps["learn"][steps["learn"] != NOTHING]
    second = np.flatnonzero((steps["learn"] != NOTHING) & (steps["learn"] != learned[0]))
    start = second[0] + 1 if len(second) else len(steps)
    steps["predict"][:start] = False
    if not steps["predict"].any():
        raise StreamnbError("no event comes after labels of two classes; shuffle the file, or use --folds")
    return Round(steps[:start], steps[start:])


def _steps(events: Array, classes: Array | None) -> Array:
    """Learn these events, or without classes classify them."""
    steps = new_steps(len(events))
    steps["event"], steps["predict"], steps["fair"] = events, classes is None, True
    if classes is not None:
        steps["learn"] = classes[events]
    return steps


def _shuffled(method: Method, classes: Array) -> Array:
    return np.random.default_rng(method.seed).permutation(len(classes))
