"""How far a worker has come in each of its sources, and the results that it still owes.

Each commit moves its sources' offsets and gives them a new *mark*, guarded by their old ones, so that of two workers
with the same records only one can commit. It also holds its results in the *outbox*, under one of those sources, until
the log has acknowledged them. So whatever has gone wrong, there is one way back: `resume` from what the store says.
"""

from collections.abc import Collection, Sequence

from streamnb import schema
from streamnb.config import Topics
from streamnb.engine.answers import Answers
from streamnb.log.protocol import Log, Records, gap
from streamnb.store.protocol import Commit, Store
from streamnb.worker import parcels
from streamnb.worker.parcels import Keyed, Parcel
from streamnb.worker.starts import NEW_TOPIC, new_mark


class Progress:
    def __init__(self, topics: Topics, store: Store, log: Log) -> None:
        self._topics, self._store, self._log = topics, store, log
        self.offsets: dict[str, int] = {}
        self.published: dict[str, int] = {}  # the results before these offsets are safe in the log
        self._marks: dict[str, bytes | None] = {}
        self._in_outbox: set[str] = set()
        self._staged: tuple[dict[str, int], bytes, Parcel | None] = ({}, b"", None)
        self._rejected: Keyed = ([], [])

    def adopt(self, published: dict[str, int]) -> dict[str, int]:
        """Take on sources. Returns where to start each."""
        self._believe(published)
        return {source: self.offsets[source] for source in published}

    def resume(self) -> dict[str, int]:
        """Take note of commits that we know nothing of, or that are gone. Returns where to go back to, if anywhere."""
        before = dict(self.offsets)
        marks, offsets = self._store.tables(schema.COMMITS, schema.OFFSETS)
        self._believe(
            {
                source: self.published[source]
                for source, offset in before.items()
                if (marks.get(source.encode()), offsets.get(source.encode())) != (self._marks[source], b"%d" % offset)
            }
        )
        return {source: offset for source, offset in self.offsets.items() if offset < before[source]}

    def release(self, sources: Collection[str]) -> None:
        for source in sources:
            self.offsets.pop(source, None)
            self.published.pop(source, None)
            self._in_outbox.discard(source)

    def flush(self) -> None:
        self._log.flush()
        self.published |= {source: max(self.published[source], offset) for source, offset in self.offsets.items()}

    @property
    def owes(self) -> bool:
        return bool(self._in_outbox)

    def stage(self, commit: Commit, moved: dict[str, int], batch: Sequence[Records], answered: Answers | None) -> None:
        """Add the offsets, their guards and the results to a commit. Call `committed` once it has been applied."""
        parcel, rejects = parcels.wrap(batch, answered, self.published) if answered else (None, self._rejected)
        self._publish_rejects(rejects)
        self.flush()  # so that the last commit's outbox can go
        # Feedback that had been waiting moves no offset, but its outcomes need a place in the outbox too.
        unmoved = self._in_outbox or ([] if moved else [next(iter(self.offsets))])
        guarded, mark = {source: self.offsets[source] for source in unmoved} | moved, new_mark()
        commit.guards += [(schema.COMMITS, source.encode(), self._marks[source]) for source in guarded]
        commit.deletes.append((schema.OUTBOX, [source.encode() for source in self._in_outbox]))
        commit.put(schema.COMMITS, dict.fromkeys(guarded, mark))
        commit.put(schema.OFFSETS, guarded)
        if parcel:
            commit.put(schema.OUTBOX, {min(guarded): parcels.pack(parcel)})
        self._staged = guarded, mark, parcel

    def committed(self) -> None:
        guarded, mark, parcel = self._staged
        if parcel:  # first: if this fails, `resume` finds a mark that it does not know
            parcels.publish(self._log, self._topics, parcel)
        self.offsets |= guarded
        self._marks |= dict.fromkeys(guarded, mark)
        self._in_outbox = {min(guarded)} if parcel else set()

    def _believe(self, published: dict[str, int]) -> None:
        """Publish what these sources' last commits still owe, then take the store's word. If this raises, take none."""
        if not published:
            return
        marks, offsets, outbox = self._store.tables(schema.COMMITS, schema.OFFSETS, schema.OUTBOX)
        fields = {source: source.encode() for source in published}
        if lost := [source for source, field in fields.items() if field not in offsets]:
            raise gap(f"{self._store.name} has lost the model's offset in {lost[0]}")
        commits = {marks.get(field) for field in fields.values()}
        for field, owed in outbox.items():
            if marks.get(field) in commits:
                parcels.publish(self._log, self._topics, parcels.unpack(owed))
        for source, field in fields.items():
            self._marks[source], self.offsets[source] = marks.get(field), int(offsets[field])
            self.published[source] = 0 if marks.get(field, b"").endswith(NEW_TOPIC) else published[source]
            if field in outbox:
                self._in_outbox.add(source)

    def _publish_rejects(self, rejects: Keyed) -> None:
        """Before the commit, because they hold their records' bytes, which must stay out of the store."""
        if rejects[0] and rejects != self._rejected:
            self._log.publish(self._topics.rejects, *rejects)
            self._rejected = rejects  # a full store has the same batch tried again and again
