"""All that an estimator has learned: a model, and the user's labels for its classes."""

import threading
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.jit import Array
from streamnb.errors import UnusableError
from streamnb.estimators.inputs import Example, Form, content_of, read_many
from streamnb.estimators.lessons import Lessons
from streamnb.features.arrays import Features
from streamnb.model.cells import Cells
from streamnb.model.loop import new_steps
from streamnb.model.model import Model
from streamnb.model.single import Single
from streamnb.model.summary import NOTHING, Summary
from streamnb.recipe import Recipe, Settings


class Snapshot(NamedTuple):
    """A learner by the names of its features, and not by its arrays: the form in which it is pickled and merged."""

    recipe: Recipe
    settings: Settings
    threshold: float
    summary: Summary
    cells: list[Cells]
    labels: list[Hashable]
    lessons: Lessons | None
    form: Form


class Learner:
    """Callers hold `lock`, since every call works in the same arrays."""

    def __init__(self, model: Model, *, threshold: float = 0.0, lessons: Lessons | None = None) -> None:
        self.single, self.lock = Single(model), threading.RLock()
        self.threshold = threshold  # a value up to this counts as 0
        self.lessons = lessons  # for a kind whose examples do not all weigh the same
        self.labels: list[Any] = []  # of each class; the model itself knows only strings
        self.classes: dict[Hashable, int] = {}
        self.form: Form = "features" if model.recipe.kind == "gaussian" else "text"  # of what it last learned

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, tuple(self.snapshot())

    @property
    def model(self) -> Model:
        return self.single.model

    def catch_up(self) -> None:
        """Called before a look at the model, for a learner that follows another's."""

    def check_own(self) -> None:
        """Called before a change to the model, likewise."""

    def known(self) -> list[int]:
        """The classes that have events, in the order of their labels."""
        state = self.model.state
        known: list[int] = state.ranked[state.classes["events"][state.ranked] > 0].tolist()
        try:
            return sorted(known, key=self.labels.__getitem__)
        except TypeError:
            return known

    def class_of(self, label: Hashable) -> int:
        """A new label gets a new class."""
        if label not in self.classes:
            if label is None or label != label:
                raise UnusableError(f"a label is missing ({label}); leave that example out")
            name = str(label)
            while name in self.model.labels:  # as with 1 and "1"
                name += "'"
            self.classes[label] = self.model.class_of(name)
            self.labels.append(label)
        return self.classes[label]

    def read(self, x: Example) -> Single:
        single = self.single
        if type(x) is str:
            single.read(x)
        else:
            single.read(*content_of(x))
        if self.threshold:
            self._apply_threshold(single.features)
        return single

    def run(self, examples: Any, labels: list[Any] | None = None, *, predict: bool) -> tuple[Array, Array]:
        """Each example's class and probabilities, before its label is learned. Learns all of a batch, or none."""
        model = self.model
        parts, form = read_many(self.single.extractor, model.recipe.kind, examples)
        steps = new_steps(sum(len(part.events) for part in parts))
        steps["predict"], steps["fair"] = predict, True
        if labels is not None:
            steps["learn"], self.form = self._classes_of(labels, len(steps)), form
        first_known = np.flatnonzero(model.state.classes["events"])[:1]
        probabilities, start = np.zeros((len(steps) * predict, len(self.labels))), 0
        for part in parts:
            rows = slice(start, start := start + len(part.events))
            own = steps[rows]
            own["event"] -= rows.start
            if self.threshold:
                self._apply_threshold(part)
            run = model.run(part, own)
            if predict:
                np.fmax(run.probabilities, 0.0, out=probabilities[rows])  # NaN is a class without events
            if self.lessons is not None and labels is not None:
                self.lessons.note_many(part, own)
        verdicts = steps["verdict"]
        # The model has no verdict before it knows two classes, but river expects the only one.
        if predict and len(alone := np.flatnonzero(verdicts == NOTHING)):
            only, alone = (first_known[0], alone) if len(first_known) else (steps["learn"][0], alone[1:])
            if only != NOTHING:
                verdicts[alone], probabilities[alone, only] = only, 1.0
        return verdicts, probabilities

    def snapshot(self) -> Snapshot:
        with self.lock:
            self.catch_up()
            model, lessons = self.model, self.lessons.copy() if self.lessons is not None else None
            learned = model.summary, list(model.export()), list(self.labels), lessons
            return Snapshot(model.recipe, model.settings, self.threshold, *learned, self.form)

    def close(self) -> None:
        pass

    def _classes_of(self, labels: list[Any], examples: int) -> Array:
        if len(labels) != examples:
            raise UnusableError(f"there are {examples:,} examples and {len(labels):,} labels; give one for each")
        for label in dict.fromkeys(labels):
            self.class_of(label)
        return np.fromiter(map(self.classes.__getitem__, labels), np.int16, examples)

    def _apply_threshold(self, features: Features) -> None:
        values = features.items["value"][: features.events[-1]["end"]]
        values[values <= self.threshold] = 0.0


def restore(*fields: Any) -> Learner:
    snapshot = Snapshot(*fields)
    model = Model(snapshot.recipe, snapshot.settings)
    model.summary = snapshot.summary
    for cells in snapshot.cells:
        model.apply(cells)
    learner = Learner(model, threshold=snapshot.threshold, lessons=snapshot.lessons)
    learner.labels, learner.form = snapshot.labels, snapshot.form
    learner.classes = {label: at for at, label in enumerate(snapshot.labels)}
    return learner
