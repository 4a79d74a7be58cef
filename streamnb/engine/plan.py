"""What the model is to do with a batch, and what is to be recorded, decided before the model runs.

Step n is about record n. Further steps, each placed after one of those, carry out the votes that needed a look at
their event's past (cases.py). Which label stands never depends on the model, so all of this can be known beforehand.
Only weights and verdicts cannot: a vote's row *links* to the steps that will supply them.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamnb.engine.batch import Batch
from streamnb.engine.rows import CERTAIN, FAIR, LATE, RECEIPT, VOTE, Array, digest, pick
from streamnb.engine.waiting import Ballot
from streamnb.errors import UnusableError
from streamnb.features.arrays import Features, joined, named
from streamnb.model.loop import STEP, Run, new_steps
from streamnb.model.model import Model
from streamnb.model.summary import NOTHING
from streamnb.results import OutcomeName

Served = Sequence[tuple[str | None, float]]  # for each record, a verdict and the best probability
LINK = np.dtype(
    [
        ("step", "i8"),  # the vote's own
        ("taught_by", "i8"),  # the step whose weight and lesson the event now has, if it is in this batch
        ("served_by", "i8"),  # the step that made its prediction, likewise
        ("was", "i2"),  # the event's label and flags before the vote
        ("was_flags", "u2"),
    ]
)


class Extra(NamedTuple):
    after: int  # a record, or -1 for the start of the batch
    ballot: Ballot
    own: bool  # the vote is that record's own, not one that had been waiting
    outcome: OutcomeName
    event: int = 0
    undo: int = NOTHING
    undo_weight: int = 0
    undo_step: int = NOTHING
    learn: int = NOTHING
    insist: bool = False
    fair: bool = False


class Plan:
    def __init__(self, batch: Batch, model: Model, meanwhile: Callable[[], None]) -> None:
        """`meanwhile` is called as the model's loop begins."""
        self.batch, self.model, self._meanwhile = batch, model, meanwhile
        self.causes = dict(batch.causes)
        self.steps = new_steps(len(batch.ids))
        self.steps["predict"] = batch.has_content
        self.extras: list[Extra] = []
        self.votes, self.links = np.zeros(0, VOTE), np.zeros(0, LINK)
        self.waiting: dict[bytes, bytes | None] = {}
        self._parts, self._events = [batch.features], len(batch.ids)
        if not batch.ids:  # a step that changes nothing is about event 0, so there must be one
            self.add_features(named(b""))

    def refuse(self, at: int, cause: str) -> None:
        self.causes[at], self.steps["predict"][at] = cause, False

    def add_features(self, features: Features) -> int:
        """Returns the number by which a step can name the first of these events."""
        self._parts.append(features)
        self._events += len(features.events)
        return self._events - len(features.events)

    def classes_of(self, records: Array) -> Array:
        """The class of each record's label, or NOTHING. A record whose label would pass the limit is refused."""
        labels = pick(self.batch.labels, records)
        classes: dict[str | None, int] = {None: NOTHING}
        for label in filter(None, dict.fromkeys(labels)):  # in the order of the stream, whatever the batch's size
            try:
                classes[label] = self.model.class_of(label)
            except UnusableError as error:
                classes[label] = NOTHING
                for at in [at for at in records.tolist() if self.batch.labels[at] == label]:
                    self.refuse(at, str(error))
        return np.fromiter(map(classes.__getitem__, labels), np.int16, len(labels))

    def add_first_votes(self, records: Array, choices: Array) -> None:
        """Labels that came with events never seen before. Each is its event's only vote, and so it stands."""
        batch = self.batch
        votes, links = np.zeros(len(records), VOTE), np.zeros(len(records), LINK)
        if any(reporters := pick(batch.reporters, records)):
            votes["by"] = list(map(digest, reporters))
        votes["id"], votes["event"] = batch.id_keys[records], batch.event_keys[records]
        for column in ("time", "offset", "source"):
            votes[column] = batch.places[column][records]
        late = votes["by"] != 0
        fair = ~late | self.model.settings.feedback_complete
        votes["choice"], votes["standing"], votes["flags"] = choices, choices, fair * FAIR + late * LATE
        links["step"] = links["taught_by"] = links["served_by"] = records
        links["was"] = NOTHING
        self.steps["learn"][records], self.steps["insist"][records], self.steps["fair"][records] = choices, late, fair
        self.add_votes(votes, links)

    def add_votes(self, votes: Array, links: Array) -> None:
        if len(self.votes):
            votes, links = np.concatenate([self.votes, votes]), np.concatenate([self.links, links])
        self.votes, self.links = votes, links

    def run(self) -> Run:
        """Run the model, and fill in the votes. `order` then lists the steps as they were taken."""
        self.features = joined(self._parts)
        self.order = np.arange(len(self.steps) + len(self.extras))
        run = self._run_with_extras() if self.extras else self._run(self.steps)
        self.steps = steps = run.steps
        if len(self.votes):
            taught, served = self.links["taught_by"] >= 0, self.links["served_by"] >= 0
            self.votes["weight"][taught] = steps["weight"][self.links["taught_by"][taught]]
            self.votes["served"][served] = steps["verdict"][self.links["served_by"][served]]
            self.votes["confidence"][served] = steps["confidence"][self.links["served_by"][served]] * CERTAIN
        return run

    def note_served(self, served: Served) -> None:
        if served:
            classes = {label: at for at, label in enumerate(self.model.labels)}
            verdicts = [classes.get(label or "", NOTHING) for label, _ in served]
            steps = self.steps[: len(served)]
            steps["verdict"], steps["confidence"] = (
                np.where(steps["predict"], verdicts, NOTHING),
                [c for _, c in served],
            )

    def receipts(self) -> Array:
        batch, served = self.batch, np.flatnonzero(self.steps["predict"])
        rows = np.empty(len(served), RECEIPT)
        rows["id"], rows["event"] = batch.id_keys[served], batch.event_keys[served]
        rows["offset"], rows["source"] = batch.places["offset"][served], batch.places["source"][served]
        rows["served"], rows["confidence"] = self.steps["verdict"][served], self.steps["confidence"][served] * CERTAIN
        return rows

    @cached_property
    def ids(self) -> list[str]:
        """Of each step, once the plan has run."""
        return self.batch.ids + [extra.ballot.id for extra in self.extras] if self.extras else self.batch.ids

    def _run(self, steps: Array) -> Run:
        self._meanwhile()
        return self.model.run(self.features, steps)

    def _run_with_extras(self) -> Run:
        records, columns = len(self.steps), dict(zip(Extra._fields, zip(*self.extras, strict=True), strict=True))
        steps = new_steps(len(self.order))
        whole = f"V{STEP.itemsize}"  # NumPy moves records field by field, and plain bytes many times faster
        steps.view(whole)[:records] = self.steps.view(whole)
        for name in columns.keys() & STEP.fields:  # type: ignore[operator]
            steps[name][records:] = columns[name]
        self.order = np.argsort(np.concatenate([np.arange(records), columns["after"]]), kind="stable")
        turn = np.empty_like(self.order)
        turn[self.order] = np.arange(len(turn))
        steps["undo_step"] = np.where(steps["undo_step"] == NOTHING, NOTHING, turn[steps["undo_step"]])
        run = self._run(steps.view(whole)[self.order].view(STEP))
        return Run(run.steps.view(whole)[turn].view(STEP), run.probabilities[turn], run.scores[turn])
