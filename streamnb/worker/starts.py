"""Where a source is taken up: at the store's offset, unless there is a gap, which only an operator may accept."""

import logging
import secrets
import time

from streamnb import schema
from streamnb.errors import OutageError
from streamnb.log.protocol import Log, Span, gap, topic_of
from streamnb.store.protocol import Commit, Store

logger = logging.getLogger("streamnb")
NEW_TOPIC = b"-new"  # ends the mark of a source whose topic was made again, which voids the group's offset


class Starts:
    def __init__(self, store: Store, log: Log, *, accept_gap: bool) -> None:
        self._store, self._log, self._accept_gap = store, log, accept_gap

    def settle(self, group_offsets: dict[str, int | None]) -> dict[str, int]:
        """See that the store has a usable offset for each source. Returns how far each has been answered."""
        spans: dict[str, Span] = {}
        for topic in {topic_of(source) for source in group_offsets}:
            self.check_identity(topic)
            spans |= self._log.spans(topic)
        for source, group_offset in group_offsets.items():
            if source not in spans:
                raise OutageError(f"{self._log.name} does not show {source} yet")
            while not self._settle(source, spans[source], group_offset):
                pass
        return {source: at if at and at <= spans[source].end else 0 for source, at in group_offsets.items()}

    def check_identity(self, topic: str) -> None:
        (known,), identity = self._store.get(schema.TOPICS, [topic.encode()]), self._log.identity(topic).encode()
        if not identity:
            raise gap(f"the topic {topic} was deleted")
        if identity == known:
            return
        commit = Commit(guards=[(schema.TOPICS, topic.encode(), known)], frees_memory=True)
        commit.put(schema.TOPICS, {topic: identity})
        if known is not None:
            self._face(f"the topic {topic} was deleted and made again since the model read it")
            firsts = {source: span.first for source, span in self._log.spans(topic).items()}
            commit.put(schema.OFFSETS, firsts)
            commit.put(schema.COMMITS, dict.fromkeys(firsts, new_mark() + NEW_TOPIC))
        self._store.commit(commit)

    def _settle(self, source: str, span: Span, group_offset: int | None) -> bool:
        (stored,) = self._store.get(schema.OFFSETS, [source.encode()])
        if stored is None:
            start = group_offset or span.first
            if group_offset:
                self._face(f"the group has read {source}, but the model in {self._store.name} knows nothing of it")
        elif (start := int(stored)) < span.first:
            self._face(f"retention dropped offsets {start} to {span.first - 1} of {source} before they were learned")
        elif start > span.end and start > self._log.spans(topic_of(source)).get(source, span).end:
            self._face(f"the model has read {source} up to offset {start}, but it ends at {span.end}")
        else:
            return True
        commit = Commit(guards=[(schema.OFFSETS, source.encode(), stored)], frees_memory=True)
        commit.put(schema.OFFSETS, {source: min(max(start, span.first), span.end)})
        commit.put(schema.COMMITS, {source: new_mark()})
        return self._store.commit(commit)

    def _face(self, problem: str) -> None:
        if not self._accept_gap:
            raise gap(problem)
        logger.warning("accepting a gap: %s", problem)


def new_mark() -> bytes:
    """Starts with the time in milliseconds, for dashboards."""
    return b"%d-%b" % (time.time() * 1000, secrets.token_hex(6).encode())
