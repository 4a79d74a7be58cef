"""A model in memory: the arrays, and the Python that keeps them large enough."""

from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module

import numpy as np

from streamnb import limits
from streamnb.compiled.index import find
from streamnb.compiled.jit import Array, kernel
from streamnb.errors import UnusableError
from streamnb.features.arrays import Features, named
from streamnb.model import cells, state
from streamnb.model.cells import Cells, Change
from streamnb.model.loop import JOINTS_ONLY, Kind, Run, new_steps
from streamnb.model.state import CLASS_RECORD, State
from streamnb.model.summary import Summary
from streamnb.recipe import Recipe, Settings

# Stands for an alpha of 0. Probabilities then take their limit, where 0 itself would give NaN.
SMALLEST_ALPHA = 1e-30


class Model:
    state: State

    def __init__(self, recipe: Recipe, settings: Settings, *, saves: bool = False) -> None:
        """With `saves`, the model notes what it learns until `take_changes` is called."""
        self.recipe, self.settings = recipe, settings
        self.labels: list[str] = []
        self._classes: dict[str, int] = {}
        self._clear(saves)

    @property
    def kind(self) -> Kind:
        kind: Kind = import_module(f"streamnb.model.kinds.{self.recipe.kind}").KIND
        return kind

    @property
    def vocabulary(self) -> int:
        return int(self.state.header[0]["vocabulary"])

    @property
    def stored_bytes(self) -> int:
        """About what its cells take in Redis, as of the last `take_changes`. Kept only with `saves`."""
        return int(self.state.header[0]["bytes"])

    @property
    def summary(self) -> Summary:
        events = self.state.classes["events"].astype(int).tolist()
        return Summary(list(self.labels), events, int(self.state.header[0]["version"]), self.state.notes.tolist())

    @summary.setter
    def summary(self, summary: Summary) -> None:
        if summary.labels != self.labels:
            self._set_labels(summary.labels)
        self.state.classes["events"] = summary.events
        self.state.classes["is_cached"] = False
        self.state.header["version"] = summary.version
        self.state.notes[:] = summary.notes or self.kind.notes

    def class_of(self, label: str) -> int:
        """A new label gets a new class."""
        if label not in self._classes:
            if len(self.labels) >= limits.CLASSES:
                raise UnusableError(f"the label {label!r} would pass the limit of {limits.CLASSES:,} classes")
            self._set_labels([*self.labels, label])
        return self._classes[label]

    def tune(self, settings: Settings) -> None:
        self.settings, header = settings, self.state.header
        header["alpha"], header["variance_floor"] = max(settings.alpha, SMALLEST_ALPHA), settings.variance_floor
        header["has_priors"] = bool(settings.priors)
        self.state.classes["prior"] = [settings.priors.get(label, np.nan) for label in self.labels]
        self.state.classes["is_cached"] = False
        costs = 1 - np.eye(len(self.labels) if settings.costs else 0)
        for truth, verdicts in settings.costs.items():
            for verdict, cost in verdicts.items():
                if truth in self._classes and verdict in self._classes:
                    costs[self._classes[truth], self._classes[verdict]] = cost
        self.state = self.state._replace(costs=costs, logs=_logs(float(header[0]["alpha"])))

    def run(self, features: Features, steps: Array) -> Run:
        """Take the steps (see loop.py), which are filled in with what came of them."""
        run = Run(steps, *np.zeros((2, len(steps), len(self.labels))))
        stream, at = self.kind.stream, 0
        while (at := stream(self.state, features, run, at)) < len(steps):
            self.make_room(features, steps[at]["event"])
        return run

    def joints(self, features: Features) -> Array:
        """Each event's log joint with each class, up to a constant for the event."""
        steps = new_steps(len(features.events))
        steps["predict"] = JOINTS_ONLY
        return self.run(features, steps).scores

    def make_room(self, features: Features, event: int) -> None:
        """Grow for the event at which the loop has just stopped."""
        size = int(features.events[event]["end"] - features.events[event]["start"])
        self.state = state.with_room(self.state, size, size)

    def apply(self, some: Cells, *, save: bool = False) -> None:
        """Set cells to absolute values. Unless `save` is given, that does not count as a change."""
        features, values = named(some.names), np.require(some.values, np.float64, ["C", "W", "A"])
        if values.shape != (len(features.items), self.kind.width) or not 0 <= some.label < len(self.labels):
            raise ValueError("these cells are not of this model")  # the kernel would not notice
        header = self.state.header
        saves, header["saves"] = header["saves"].copy(), save
        while not self.kind.overwrite(self.state, features, some.label, values):
            self.state = state.with_room(self.state, len(values), values[:, 0].sum())
        header["saves"] = saves

    def export(self, rows: Array | None = None) -> Iterator[Cells]:
        return cells.export(self.state, rows)

    def take_changes(self) -> list[Change]:
        return cells.take_changes(self.state)

    def rows_of(self, hashes: Array) -> Array:
        """-1 for a feature that has none."""
        rows = np.empty(len(hashes), np.int64)
        _find_rows(self.state, np.array(hashes, np.int64), rows)
        return rows

    def compact(self) -> None:
        """Give back the memory of forgotten and pruned features, once they are a third of the rows."""
        header = self.state.header[0]
        if 2 * (header["rows"] - header["vocabulary"]) > max(header["vocabulary"], 10_000):
            summary, kept = self.summary, list(self.export())
            self._clear(header["saves"])
            self.summary = summary
            for some in kept:
                self.apply(some)

    def _clear(self, saves: bool) -> None:
        self.state = state.empty(self.kind.width, self.kind.runs, self.kind.notes)
        self.state.header["tables"], self.state.header["saves"] = len(self.kind.tables), saves
        self.state.header["tfidf"] = self.recipe.tfidf
        self._set_labels(self.labels)

    def _set_labels(self, labels: list[str]) -> None:
        """Classes are only ever added: cells refer to them by place."""
        self.labels, self._classes = list(labels), {label: at for at, label in enumerate(labels)}
        more = len(labels) - len(self.state.classes)
        self.state = self.state._replace(
            classes=np.concatenate([self.state.classes, np.zeros(more, CLASS_RECORD)], dtype=CLASS_RECORD),
            ranked=np.array(sorted(range(len(labels)), key=labels.__getitem__), np.int64),
            work=np.zeros((len(self.state.work), len(labels))),
            notes=np.insert(self.state.notes, [-1] * more, 0.0, axis=0) if more else self.state.notes,
            runs=np.pad(self.state.runs, ((0, more), (0, 0), (0, 0))),
        )
        self.tune(self.settings)


@lru_cache(maxsize=16)
def _logs(alpha: float) -> Array:
    logs: Array = np.log(1 + np.arange(2**15) / alpha)
    return logs


@kernel
def _find_rows(model: State, hashes: Array, rows: Array) -> None:
    for at in range(len(hashes)):
        rows[at] = find(model.slots, model.rows["hash"], hashes[at])
