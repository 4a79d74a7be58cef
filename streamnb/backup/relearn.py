"""Learning stretches of the log through the engine, in the order of time, with nothing published."""

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple

import msgspec
import numpy as np

from streamnb.config import Config
from streamnb.engine.engine import Engine
from streamnb.engine.recall import Recall
from streamnb.engine.rows import digest
from streamnb.engine.upkeep import Upkeep
from streamnb.errors import UnusableError
from streamnb.events import Event, decode
from streamnb.log.protocol import Log, Records, Span, topic_of
from streamnb.store.protocol import Store

Record = tuple[int, str, int, bytes | None, bytes]  # time, source, offset, key, value


class Without(NamedTuple):
    """The votes to leave out: those that meet every condition that is given."""

    reporters: frozenset[str] = frozenset()
    since: datetime | None = None
    until: datetime | None = None

    def covers(self, event: Event, milliseconds: int) -> bool:
        return (
            event.votes
            and (not self.reporters or event.by in self.reporters)
            and (self.since is None or self.since.timestamp() * 1000 <= milliseconds)
            and (self.until is None or milliseconds < self.until.timestamp() * 1000)
        )


class Tally(NamedTuple):
    records: int
    left_out: int


def relearn(
    config: Config,
    store: Store,
    log: Log,
    spans: Mapping[str, Span],
    without: Without | None = None,
    advance: Callable[[int], None] = lambda _: None,
) -> Tally:
    """Of records with the same time, that of the earlier source goes first. The store must name each source."""
    # To leave out votes, records are decoded here, and reach the engine already mapped.
    engine = Engine(msgspec.structs.replace(config, mappings={}) if without else config, store, log)
    engine.recall = Recall(config, store, log, engine.extractor)
    sieve = _Sieve(config, without) if without else None
    merged = heapq.merge(*(_records(log, source, span) for source, span in spans.items()), key=itemgetter(0))
    records = 0
    for batch in _batches(engine, sieve.sift(merged) if sieve else merged):
        # As in a worker, feedback waits only so long for its event; here by the log's own times.
        deadline = batch[0][0] - 1000 * engine.replica.model.settings.feedback_wait_seconds
        due = [ballot for ballot in engine.replica.waiting if ballot.time < deadline] if records else []
        engine.process(engine.intake.read(_chunks(_aim_retractions(engine, batch))), lambda *_: None, due)
        records += len(batch)
        advance(len(batch))
    Upkeep(engine).tidy()
    return Tally(records, sieve.left_out if sieve else 0)


class _Sieve:
    def __init__(self, config: Config, without: Without) -> None:
        self._mappings, self._without, self.left_out = config.mappings, without, 0

    def sift(self, records: Iterable[Record]) -> Iterator[Record]:
        """Content outlives the vote that it came with: others may have labelled it."""
        for time, source, offset, key, value in records:
            mapping = self._mappings.get(topic_of(source))
            try:
                event = decode(value, mapping)
            except UnusableError:
                yield time, source, offset, key, b""  # a reject either way
                continue
            if is_covered := self._without.covers(event, time):
                self.left_out += 1
                event.label = event.forget = event.retract = None
            if event.votes or event.has_content:
                yield time, source, offset, key, msgspec.json.encode(event) if is_covered or mapping else value


def _records(log: Log, source: str, span: Span) -> Iterator[Record]:
    for chunk in log.read(source, *span):
        yield from zip(chunk.times, itertools.repeat(source), chunk.offsets, chunk.keys, chunk.values)


def _batches(engine: Engine, records: Iterable[Record]) -> Iterator[list[Record]]:
    """A run of retractions starts a batch, so that the votes which it names are in the ledger."""
    for _, run in itertools.groupby(records, _retracts):
        batch, size = [], 0
        for record in run:
            batch.append(record)
            if (size := size + len(record[-1])) >= engine.intake.bytes or len(batch) >= engine.intake.records:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch


def _retracts(record: Record) -> bool:
    try:
        return b'"retract"' in record[-1] and decode(record[-1]).retract is not None
    except UnusableError:
        return False


def _aim_retractions(engine: Engine, batch: list[Record]) -> list[Record]:
    """A retraction names its event by a digest that depends on the recipe. The vote's position does not."""
    if not _retracts(batch[0]):
        return batch
    engine.replica.sync()
    engine.ledger.sync(engine.clock())
    votes, aimed = engine.ledger.votes, []
    for time, source, offset, key, value in batch:
        event = decode(value)
        (latest,) = votes.find("id", np.array([digest(str(event.id))]))
        for event_key, *place in votes.history(latest)[["event", "time", "source", "offset"]].tolist():
            if (named := event.retract) and place == [named.time, named.source, named.offset]:
                event.retract = msgspec.structs.replace(named, event=event_key)
                value = msgspec.json.encode(event)
        aimed.append((time, source, offset, key, value))
    return aimed


def _chunks(batch: list[Record]) -> list[Records]:
    runs = (zip(*run, strict=True) for _, run in itertools.groupby(batch, itemgetter(1)))
    return [Records(sources[0], offsets, times, keys, values) for times, sources, offsets, keys, values in runs]
