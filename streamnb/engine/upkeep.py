"""What must happen with time, whether or not records come."""

from collections.abc import Callable

import numpy as np

from streamnb import schema, stats
from streamnb.engine.engine import Engine
from streamnb.engine.pruning import prune
from streamnb.engine.records import trims
from streamnb.engine.waiting import Ballot
from streamnb.store.protocol import Append, Commit

SERIES_MINUTES = 24 * 60
MINUTE_BYTES, MINUTE_CLASS_BYTES = 600, 350  # about what Redis takes for a minute's counters
MOST_DUE = 5_000


class Upkeep:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._horizon = 0.0  # every event written before this time has been served
        self._goal: tuple[float, dict[str, int]] | None = None
        self._loads = 0

    def due(self, is_mine: Callable[[str], bool]) -> list[Ballot]:
        """Waiting feedback, from the caller's sources, whose event has come or will not come."""
        engine, now = self._engine, self._engine.clock()
        engine.replica.sync()
        if engine.replica.loads != self._loads:  # the store may have gone back to before those events
            self._loads, self._horizon, self._goal = engine.replica.loads, 0.0, None
        waiting, patience = engine.replica.waiting, engine.replica.model.settings.feedback_wait_seconds
        mine = {key for key in {ballot.source for ballot in waiting} if is_mine(engine.recall.source(key) or "")}
        if not mine:
            return []
        engine.ledger.sync(now)
        if any(self._horizon < ballot.since + patience <= now for ballot in waiting):
            self._advance_horizon(now)
        waiting = engine.replica.waiting
        known = engine.ledger.knows(np.fromiter(waiting.by_id, np.int64)).tolist()
        return [
            ballot
            for ballots, has_come in zip(waiting.by_id.values(), known, strict=True)
            for ballot in ballots.values()
            if ballot.source in mine and (has_come or ballot.since + patience <= self._horizon)
        ][:MOST_DUE]

    def tidy(self) -> None:
        """Drop what has left its window or its budget, and refresh the ratios. Works when the store is full."""
        engine, replica, now = self._engine, self._engine.replica, self._engine.clock()
        replica.resize()
        replica.sync()
        if replica.model.stored_bytes > replica.budget.features:
            prune(engine.store, replica)
        (minutes,) = engine.store.tables(schema.MINUTES)
        fit = replica.budget.series // (MINUTE_BYTES + MINUTE_CLASS_BYTES * len(replica.model.labels))
        oldest_first = sorted(minutes, key=int)
        old = [
            m for at, m in enumerate(oldest_first) if int(m) < now - 60 * SERIES_MINUTES or len(minutes) - at > fit + 1
        ]
        commit = Commit([(schema.MODEL, b"recipe", replica.about[b"recipe"])], frees_memory=True)
        commit.drops += [schema.QUALITY, *(schema.SERIES + minute.decode() for minute in old)]
        commit.deletes.append((schema.MINUTES, old))
        commit.put(schema.QUALITY, stats.quality_table(engine.store, now))
        commit.put(schema.STATS, {"budget_bytes": sum(replica.budget)})
        commit.appends += [*trims(replica, now), Append(schema.CHANGES, [], replica.budget.changes)]
        engine.store.commit(commit)

    def _advance_horizon(self, now: float) -> None:
        engine = self._engine
        if self._goal is None:
            spans = (engine.log.spans(topic) for topic in engine.config.inputs)
            ends = {source: end for some in spans for source, (first, end) in some.items() if end > first}
            self._goal = now, ends
        since, ends = self._goal
        offsets = engine.store.get(schema.OFFSETS, [source.encode() for source in ends])
        if all(int(offset or 0) >= end for offset, end in zip(offsets, ends.values(), strict=True)):
            self._horizon, self._goal = since, None
            engine.replica.sync()  # so that the receipts of those events are seen
            engine.ledger.sync(now)
