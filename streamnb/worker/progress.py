"""How far a worker has come in each of its sources, and the results that it still owes.

Each commit moves its sources' offsets and gives each a new *mark*, guarded by the old one, so that of two workers with
the same records only one can commit. It also holds its results in the *outbox* until the log has acknowledged them.
So whatever has gone wrong, there is one way back: `resume` from what the store says.
"""

import secrets
import time
from collections.abc import Collection, Sequence

import msgspec

from streamnb import schema
from streamnb.config import Config
from streamnb.engine.answers import Answers
from streamnb.log.protocol import Log, Records, Span, gap, topic_of
from streamnb.results import Outcome, Prediction, Reject
from streamnb.store.protocol import Commit, Store

Parcel = dict[str, tuple[list[bytes | None], list[bytes]]]  # topic -> keys, values
_parcels = msgspec.msgpack.Decoder(Parcel)
_encode = msgspec.json.Encoder().encode


class Progress:
    def __init__(self, config: Config, store: Store, log: Log, *, accept_gap: bool = False) -> None:
        self._store, self._log, self._accept_gap = store, log, accept_gap
        self._topics: dict[type, str] = {Prediction: config.topics.predictions, Outcome: config.topics.outcomes}
        self._rejects = config.topics.rejects
        self.offsets: dict[str, int] = {}
        self.published: dict[str, int] = {}  # the results before these offsets are safe in the log
        self.behind: set[str] = set()  # the store's offset is lower than what we have consumed
        self._marks: dict[str, bytes | None] = {}
        self._in_outbox: set[str] = set()
        self._staged: tuple[dict[str, int], bytes, Parcel] = ({}, b"", {})

    def adopt(self, group_offsets: dict[str, int | None]) -> dict[str, int]:
        """Take on sources. Returns where to start each; raises GapError if that would skip or repeat anything."""
        spans: dict[str, Span] = {}
        for topic in {topic_of(source) for source in group_offsets}:
            self.check_identity(topic)
            spans |= self._log.spans(topic)
        for source, group_offset in group_offsets.items():
            while not self._settle_start(source, spans[source], group_offset):
                pass
            self.published[source] = (group_offset or 0) if (group_offset or 0) <= spans[source].end else 0
        return self.resume(group_offsets, adopting=True)

    def check_identity(self, topic: str) -> None:
        identity, (known,) = self._log.identity(topic).encode(), self._store.get(schema.TOPICS, [topic.encode()])
        if identity == known:
            return
        if known is not None and not (self._accept_gap and identity):
            raise gap(f"the topic {topic} was deleted{' and made again' if identity else ''} since the model read it")
        commit = Commit(guards=[(schema.TOPICS, topic.encode(), known)])
        commit.put(schema.TOPICS, {topic: identity})
        if known is not None:
            commit.put(schema.OFFSETS, {source: span.first for source, span in self._log.spans(topic).items()})
        self._store.commit(commit)

    def resume(self, sources: Collection[str], *, adopting: bool = False) -> dict[str, int]:
        """Believe the store about these sources, and publish what a commit that we know nothing of still owes."""
        marks, offsets = self._store.tables(schema.COMMITS, schema.OFFSETS)
        for source in sources:
            field = source.encode()
            if field not in offsets:
                raise gap(f"{self._store.name} has lost the model's offset in {source}")
            if adopting or marks.get(field) != self._marks[source]:
                (owed,) = self._store.get(schema.OUTBOX, [field])
                if owed is not None:
                    self._publish(_parcels.decode(owed))
                    self._in_outbox.add(source)
                if not adopting and int(offsets[field]) < self.offsets[source]:
                    self.behind.add(source)
                self._marks[source], self.offsets[source] = marks.get(field), int(offsets[field])
        return {source: self.offsets[source] for source in sources}

    def release(self, sources: Collection[str]) -> None:
        for source in sources:
            self.offsets.pop(source, None)
            self.published.pop(source, None)
            self._in_outbox.discard(source)
            self.behind.discard(source)

    def flush(self) -> None:
        self._log.flush()
        self.published |= {source: max(self.published[source], offset) for source, offset in self.offsets.items()}

    @property
    def owes(self) -> bool:
        return bool(self._in_outbox)

    def stage(self, commit: Commit, moved: dict[str, int], batch: Sequence[Records], answered: Answers | None) -> None:
        """Add the offsets, their guards and the results to a commit. Call `committed` once it has been applied."""
        parcel = self._wrap(batch, answered) if answered else {}
        if self._rejects in parcel:  # now, because they hold their records' bytes, which must stay out of the store
            self._log.publish(self._rejects, *parcel.pop(self._rejects))
        self.flush()  # so that the last commit's outbox can go
        guarded = {
            source: self.offsets[source] for source in self._in_outbox or list(self.offsets)[: not moved]
        } | moved
        mark = _new_mark()
        commit.guards += [(schema.COMMITS, source.encode(), self._marks[source]) for source in guarded]
        commit.deletes.append((schema.OUTBOX, [source.encode() for source in self._in_outbox]))
        commit.put(schema.COMMITS, dict.fromkeys(guarded, mark))
        commit.put(schema.OFFSETS, guarded)
        if parcel:
            commit.put(schema.OUTBOX, {next(reversed(guarded)): msgspec.msgpack.encode(parcel)})
        self._staged = guarded, mark, parcel

    def committed(self) -> None:
        guarded, mark, parcel = self._staged
        self._publish(parcel)  # first: if this fails, `resume` finds a mark that it does not know
        self.offsets |= guarded
        self._marks |= dict.fromkeys(guarded, mark)
        self._in_outbox = {next(reversed(guarded))} if parcel else set()

    def _settle_start(self, source: str, span: Span, group_offset: int | None) -> bool:
        (stored,) = self._store.get(schema.OFFSETS, [source.encode()])
        if stored is None:
            start, problem = group_offset or span.first, None
            if group_offset:
                problem = f"the group has read {source}, but the model in {self._store.name} knows nothing of it"
        elif (start := int(stored)) < span.first:
            problem = f"retention has dropped offsets {start} to {span.first - 1} of {source} before they were learned"
        elif start > span.end and start > self._log.spans(topic_of(source)).get(source, span).end:
            problem = f"the model has read {source} up to offset {start}, but it ends at {span.end}"
        else:
            return True
        if problem and not self._accept_gap:
            raise gap(problem)
        commit = Commit(guards=[(schema.OFFSETS, source.encode(), stored)])
        commit.put(schema.OFFSETS, {source: min(max(start, span.first), span.end)})
        commit.put(schema.COMMITS, {source: _new_mark()})
        return self._store.commit(commit)

    def _wrap(self, batch: Sequence[Records], answered: Answers) -> Parcel:
        results, keys = answered.results, answered.keys
        if any(chunk.offsets[0] < self.published[chunk.source] for chunk in batch):  # learning again, after a failover
            fresh = [offset >= self.published[chunk.source] for chunk in batch for offset in chunk.offsets] + [True]
            kept = [at for at, record in enumerate(answered.records.tolist()) if fresh[record]]
            results, keys = [results[at] for at in kept], [keys[at] for at in kept]
        parcel: Parcel = {}
        kinds, values = list(map(type, results)), list(map(_encode, results))
        for kind in (present := set(kinds)):
            topic = self._rejects if kind is Reject else self._topics[kind]
            own = [at for at, other in enumerate(kinds) if other is kind] if len(present) > 1 else None
            parcel[topic] = (keys, values) if own is None else ([keys[at] for at in own], [values[at] for at in own])
        return parcel

    def _publish(self, parcel: Parcel) -> None:
        for topic, (keys, values) in parcel.items():
            self._log.publish(topic, keys, values)


def _new_mark() -> bytes:
    """Starts with the time in milliseconds, for dashboards."""
    return b"%d-%b" % (time.time() * 1000, secrets.token_hex(6).encode())
