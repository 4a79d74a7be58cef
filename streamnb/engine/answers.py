"""From a plan that has run to the results, in the order in which they came about."""

import itertools
from collections import deque
from collections.abc import Sequence
from operator import setitem
from typing import Any, NamedTuple

import numpy as np

from streamnb.engine.plan import Plan
from streamnb.engine.rows import Array
from streamnb.model.loop import Run
from streamnb.model.model import Model
from streamnb.model.summary import NOTHING
from streamnb.results import Outcome, OutcomeName, Prediction, Reject, Result


class Answers(NamedTuple):
    """Columns, with one entry for each result."""

    results: list[Result]
    keys: list[bytes | None]
    records: Array  # the record of the batch that it answers, or -1 for feedback that had been waiting
    rejects: list[Reject]  # those among the results


def outcomes(plan: Plan) -> Array:
    """The outcome of each step, or None."""
    steps = plan.steps
    found = np.full(len(steps), None, object)
    learns = steps["learn"] != NOTHING
    found[learns] = "learned"
    found[len(steps) - len(plan.extras) :] = [extra.outcome for extra in plan.extras]
    found[learns & (steps["weight"] == 0) & (steps["undo_weight"] == 0)] = "confident"
    return found


def answer(name: str, plan: Plan, run: Run, step_outcomes: Array) -> Answers:
    batch, count = plan.batch, len(plan.batch.events)
    own = Run(*(column[:count] for column in run))
    results: list[Any] = predictions(name, plan.model, batch.ids, own, step_outcomes[:count].tolist())
    for at, cause in plan.causes.items():
        results[at] = batch.reject(name, at, cause)
    rejects = [results[at] for at in sorted(plan.causes)]
    keys, records = list(batch.keys), np.arange(len(plan.steps))
    for extra, outcome in zip(plan.extras, step_outcomes[count:].tolist(), strict=True):
        results.append(None if extra.own else Outcome(extra.ballot.id, name, outcome))
        keys.append(extra.ballot.key)
        if extra.own and batch.has_content[extra.after]:
            results[extra.after].outcome = outcome
        elif extra.own:
            results[extra.after] = Outcome(extra.ballot.id, name, outcome)
    if not any(results[count:]):
        return Answers(results[:count], keys[:count], records[:count], rejects)
    records[count:] = -1
    order = [at for at in plan.order.tolist() if results[at] is not None]
    return Answers([results[at] for at in order], [keys[at] for at in order], records[order], rejects)


def predictions(
    name: str, model: Model, ids: Sequence[str | None], run: Run, said: Sequence[OutcomeName | None]
) -> list[Prediction]:
    """One for each step, made a column at a time."""
    steps = run.steps
    verdicts = np.array([*model.labels, None], object)[steps["verdict"]].tolist()
    unsure = (steps["confidence"] < model.settings.unsure_below) | (steps["verdict"] == NOTHING)
    known = ~np.isnan(run.probabilities) & (steps["verdict"] != NOTHING)[:, None]
    probabilities, scores = (_by_label(model, numbers, known) for numbers in (run.probabilities, run.scores))
    columns = (verdicts, probabilities, scores, unsure.tolist(), steps["version"].tolist(), said)
    return list(map(Prediction, ids, itertools.repeat(name), *columns))


def _by_label(model: Model, numbers: Array, known: Array) -> list[dict[str, float]]:
    maps: list[dict[str, float]] = [{} for _ in range(len(numbers))]
    for label in model.state.ranked.tolist():
        has, column = known[:, label], numbers[:, label]
        some = maps if has.all() else itertools.compress(maps, has.tolist())
        deque(map(setitem, some, itertools.repeat(model.labels[label]), column[has].tolist()), maxlen=0)
    return maps
