"""The loop that scores and learns, event by event, so that batch size never changes a result.

A kind fills it with five routines:

    score(state, features, event)                     each class's log joint into JOINT, its log prior into PRIOR
    weigh(state, features, event, step, scored)       how much more weight to add; asked again until it says 0
    add(state, row, cell, value, weight)              change one cell, and whatever the kind derives from it
    note(state, event, label, weight, marked)         follow a whole event that was added or taken out
    tally(state, row, cell, sign)                     put a cell into those derived sums, or take it out
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.jit import Array, routine, template
from streamnb.features.arrays import Features
from streamnb.model.decision import decide
from streamnb.model.state import (
    COUNT,
    JOINT,
    State,
    count_in_vocabulary,
    find_cell,
    footprint,
    has_room,
    lives,
    look_up,
    make_cell,
    save,
)
from streamnb.model.summary import NOTHING

MARK = 256  # added to a step's weight by a kind that must tell two ways of learning apart when it undoes one
JOINTS_ONLY = 2  # put the log joints in place of the scores
STEP = np.dtype(
    [
        # What to do, in this order.
        ("event", "i8"),
        ("predict", "u1"),  # True, or JOINTS_ONLY
        ("undo", "i2"),  # the class to take the event out of
        ("undo_weight", "u2"),
        ("undo_step", "i8"),  # if an earlier step of this run chose that weight
        ("learn", "i2"),
        ("insist", "?"),  # a correction: the verdict must turn
        ("fair", "?"),  # a label that is an unbiased sample
        # What came of it.
        ("verdict", "i2"),
        ("confidence", "f8"),
        ("version", "i8"),
        ("weight", "u2"),
    ],
    align=True,
)
Routine = Callable[..., Any]


class Run(NamedTuple):
    """Steps, and for each that predicts a number for each class: NaN where the class had no events then."""

    steps: Array
    probabilities: Array
    scores: Array


class Kind(NamedTuple):
    """What a file under kinds/ provides."""

    tables: tuple[str, ...]  # a cell's first values, as a dashboard reads them
    width: int  # all of a cell's values
    stream: Callable[[State, Features, Run, int], int]
    overwrite: Callable[[State, Features, int, Array], bool]
    runs: int = 0
    notes: tuple[float, ...] = ()  # to start with


def new_steps(count: int) -> Array:
    """Step n is about event n, and does nothing yet."""
    steps = np.zeros(count, STEP)
    steps["event"] = np.arange(count)
    steps["undo"] = steps["undo_step"] = steps["learn"] = steps["verdict"] = NOTHING
    return steps


@template
def take_steps(
    score: Routine, weigh: Routine, add: Routine, note: Routine, state: State, features: Features, run: Run, start: int
) -> int:
    """Returns the first step that it lacked room for, or the number of steps."""
    header = state.header[0]
    for at in range(start, len(run.steps)):
        step = run.steps[at]
        event = features.events[step.event]
        look_up(state, features, event)
        if step.learn != NOTHING or step.undo != NOTHING:  # noqa: SIM102
            if not has_room(state, event, step.learn, event.end - event.start):
                return at
        step.version, step.weight = header.version, 0
        if step.predict:
            score(state, features, event)
            step.verdict, step.confidence = decide(state, run.probabilities[at], run.scores[at])
        if step.predict == JOINTS_ONLY:
            for column in range(len(state.classes)):
                run.scores[at, column] = state.work[JOINT, column]
        if step.undo_step != NOTHING:
            step.undo_weight = run.steps[step.undo_step].weight
        undoes, scored = step.undo != NOTHING and step.undo_weight > 0, step.predict > 0
        while undoes or step.learn != NOTHING:
            if undoes:
                label, weight, marked = step.undo, -float(step.undo_weight % MARK), step.undo_weight >= MARK
                state.classes[label].events -= 1
            else:
                more = weigh(state, features, event, step, scored)
                if more == 0:
                    break
                state.classes[step.learn].events += step.weight == 0
                step.weight += more
                label, weight, marked = step.learn, float(more % MARK), step.weight >= MARK
            for place in range(event.start, event.end):
                item = features.items[np.uint64(place)]
                cell = _cell_to_change(state, features, item, label, weight > 0)
                if cell >= 0:
                    lived = lives(state.cells, cell)
                    add(state, item.row, np.uint64(cell), item.value, weight)
                    count_in_vocabulary(state, item.row, int(lives(state.cells, cell)) - int(lived))
            note(state, event, label, weight, marked)
            header.version, undoes, scored = step.version + 1, False, False
    return len(run.steps)


@template
def set_cells(tally: Routine, state: State, features: Features, label: int, values: Array) -> bool:
    """Give one class's cells these values: to load, to catch up, to roll back, to prune. False if room lacks."""
    event = features.events[0]
    look_up(state, features, event)
    counts = 0.0
    for at in range(len(values)):
        counts += values[at, 0]
    if not has_room(state, event, label, counts):
        return False
    for at in range(len(values)):
        item = features.items[at]
        cell = _cell_to_change(state, features, item, label, True)
        lived, before = lives(state.cells, cell), footprint(state, item.row, state.cells, cell)
        tally(state, item.row, cell, -1.0)
        for column in range(values.shape[1]):
            state.cells[cell, COUNT + column] = values[at, column]
        tally(state, item.row, cell, 1.0)
        count_in_vocabulary(state, item.row, int(lives(state.cells, cell)) - int(lived))
        if not state.header[0].saves:  # else that is done when the changes are taken
            state.header[0].bytes += footprint(state, item.row, state.cells, cell) - before
    return True


@routine
def _cell_to_change(state: State, features: Features, item: Any, label: int, create: bool) -> int:
    cell = find_cell(state, item.row, label)
    if cell < 0 and create:
        cell = make_cell(state, features, item, label)
    if cell >= 0:
        save(state, item.row, cell)
    return cell


@routine
def every_label(state: State, features: Features, event: Any, step: Any, scored: bool) -> int:
    """The textbook way to weigh: once."""
    return 0 if step.weight else 1


@routine
def no_notes(state: State, event: Any, label: int, weight: float, marked: bool) -> None:
    pass
