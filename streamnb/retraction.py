"""Taking labels back: which recorded votes are meant, and which labels would stand without them. Only reads."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from streamnb import schema
from streamnb.config import Config
from streamnb.engine.ledger import Ledger
from streamnb.engine.lessons import Lessons
from streamnb.engine.replica import Replica
from streamnb.engine.rows import Array, digest, digests
from streamnb.engine.votes import Vote, latest_choices, standing, unstruck
from streamnb.errors import StreamnbError
from streamnb.events import Event, Retraction
from streamnb.model.summary import NOTHING
from streamnb.store import open_store
from streamnb.store.protocol import Store

FOREVER = 2**63 - 1


class Change(NamedTuple):
    """An event's label, or None where it has none."""

    id: str
    before: str | None
    after: str | None


class History:
    """The votes of a model's undo window."""

    def __init__(self, store: Store, manifest: schema.Manifest) -> None:
        replica = Replica(store, manifest)
        replica.sync()
        self._labels, self._ledger, self._lessons = replica.model.labels, Ledger(store, replica), Lessons(store)
        self._ledger.sync(time.time())

    def strike(self, by: str | None, since: int | None, until: int | None) -> tuple[list[Event], list[Change]]:
        """The events that strike out a reporter's votes (None: everybody's) in a range of milliseconds."""
        rows = self._ledger.votes.rows
        reporter, times = digest(by), range(since or 0, FOREVER if until is None else until)
        meant = (rows["time"] >= times.start) & (rows["time"] < times.stop) & ((rows["by"] == reporter) | (by is None))
        retractions, changes = [], []
        for event, history in self._histories(np.array(list(dict.fromkeys(rows["event"][meant].tolist())), np.int64)):
            votes = unstruck(_votes(history))
            struck = {vote for vote in votes if vote.time in times and (by is None or vote.by == reporter)}
            id = self._id(history)
            # Oldest first, or a reporter's earlier vote would be learned again just before it is struck too.
            retractions += [Event(id, retract=Retraction(event, *vote[:3])) for vote in sorted(struck)]
            changes += self._change(id, history, [vote for vote in votes if vote not in struck]) if struck else []
        return retractions, sorted(changes, key=attrgetter("id"))

    def after_forget(self, ids: Sequence[str], by: str | None) -> list[Change]:
        """What a forget of each id would change."""
        keys, events = np.frombuffer(digests(list(dict.fromkeys(ids))), np.int64), {}
        for journal in (self._ledger.votes, self._ledger.receipts):  # a receipt says which event has the id now
            found = journal.find("id", keys)
            events.update(journal.rows[["id", "event"]][found[found >= 0]].tolist())
        forget = Vote(FOREVER, 0, 0, digest(by), NOTHING)
        return [
            change
            for _, history in self._histories(np.array(list(events.values()), np.int64))
            for change in self._change(self._id(history), history, [*_votes(history), forget])
        ]

    def _histories(self, events: Array) -> Iterator[tuple[int, Array]]:
        """Each event that has votes, with their rows, the latest first."""
        journal = self._ledger.votes
        for event, row in zip(events.tolist(), journal.find("event", events).tolist(), strict=True):
            if row >= 0:
                yield event, journal.history(row)

    def _id(self, history: Array) -> str:
        """Only a lesson spells the id out. A retraction finds its event without it, so a digest can stand in."""
        lesson = self._lessons.get(int(history["lesson"][0]))
        return lesson.id if lesson else f"#{int(history['id'][0]) % 2**64:016x}"

    def _change(self, id: str, history: Array, votes: list[Vote]) -> list[Change]:
        before, lesson, weight = history[["standing", "lesson", "weight"]][0].tolist()
        after = standing(latest_choices(votes))
        if after == before or (weight and not self._lessons.get(lesson)):  # without its lesson nothing can be undone
            return []
        return [Change(id, *(None if choice == NOTHING else self._labels[choice] for choice in (before, after)))]


@contextmanager
def open_history(config: Config) -> Iterator[History]:
    with closing(open_store(config)) as store:
        (table,) = store.tables(schema.MODEL)
        if not table:
            raise StreamnbError(f"{store.name} has no model {config.model!r}; check --store and --model")
        yield History(store, schema.manifest(table))


def _votes(history: Array) -> list[Vote]:
    return list(map(Vote._make, history[list(Vote._fields)].tolist()))
