"""Feedback that came before its event."""

from collections.abc import Iterator, Mapping

import msgspec
from msgspec import Struct

from streamnb.engine.rows import digest
from streamnb.events import Retraction

ENTRY_OVERHEAD = 120


class Ballot(Struct, array_like=True, gc=False):
    """A label, a forget or a retraction, with where it came from."""

    id: str
    label: str | None
    by: str | None
    retract: Retraction | None
    time: int
    offset: int
    source: int
    key: bytes | None
    since: float = 0  # when it began to wait

    @property
    def field(self) -> bytes:
        return b"%d:%d:%d" % (self.source, self.offset, self.time)


_ballots = msgspec.msgpack.Decoder(Ballot)


class Waiting:
    """A replica of the store's `waiting` table."""

    def __init__(self) -> None:
        self.by_id: dict[int, dict[bytes, Ballot]] = {}
        self.size = 0
        self._entries: dict[bytes, tuple[int, int]] = {}

    def __iter__(self) -> Iterator[Ballot]:
        return (ballot for ballots in self.by_id.values() for ballot in ballots.values())

    def __len__(self) -> int:
        return len(self._entries)

    def __contains__(self, ballot: Ballot) -> bool:
        return ballot.field in self._entries

    def apply(self, entries: Mapping[bytes, bytes | None]) -> None:
        """None takes an entry out."""
        for field, value in entries.items():
            if field in self._entries:
                id_key, size = self._entries.pop(field)
                self.size -= size
                del self.by_id[id_key][field]
                if not self.by_id[id_key]:
                    del self.by_id[id_key]
            if value is not None:
                ballot = _ballots.decode(value)
                id_key, size = self._entries[field] = digest(ballot.id), len(value) + ENTRY_OVERHEAD
                self.by_id.setdefault(id_key, {})[field] = ballot
                self.size += size
