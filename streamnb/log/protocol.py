"""What a log offers: topics of partitions of records, and groups that share the partitions out.

A *source* is one partition, written "topic:partition". Calls block, and raise OutageError while the log is away.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from typing import NamedTuple, Protocol

from streamnb.errors import GapError

PIECE_RECORDS = 500  # a few passes over this many records find them still in the processor's cache


class Records(NamedTuple):
    """Records of one source, in order, as columns. Offsets may have gaps; times are in milliseconds."""

    source: str
    offsets: Sequence[int]
    times: Sequence[int]
    keys: Sequence[bytes | None]
    values: Sequence[bytes]

    def cut(self, start: int, stop: int | None = None) -> "Records":
        part = slice(start, stop)
        return Records(self.source, self.offsets[part], self.times[part], self.keys[part], self.values[part])


class Span(NamedTuple):
    first: int
    end: int


class Subscription(Protocol):
    """One member of a group."""

    def poll(self, limit: int, timeout: float) -> list[Records]:
        """Whatever has arrived, as soon as anything has. Sources are given and taken away inside this call.

        If it raises, no record is skipped: a later call has them, or has its sources given anew.
        """

    def seek(self, source: str, offset: int) -> None: ...

    def positions(self) -> dict[str, int]:
        """How far each source has been read, counting what holds no record (transaction markers)."""

    def acknowledge(self, offsets: dict[str, int]) -> None:
        """Tell the group, without waiting, that the results before these offsets are safe."""

    def close(self) -> None:
        """Leave the group, with no call of `on_revoke`."""


OnAssign = Callable[[dict[str, int | None]], dict[str, int]]  # the group's offsets -> where to start
OnRevoke = Callable[[list[str]], None]


class Log(Protocol):
    name: str
    record_bytes: int  # the largest record that it takes

    def ensure(self, topics: Sequence[str]) -> None:
        """Create the topics that are missing, or name the ones that cannot be."""

    def publish(self, topic: str, keys: Sequence[bytes | None], values: Sequence[bytes]) -> None:
        """Start to write records. They are safe once `flush` has returned."""

    def flush(self) -> None: ...

    def append(self, topic: str, values: Sequence[bytes]) -> Records:
        """Write records to one partition, wait until they are safe, and say where they are."""

    def read(self, source: str, start: int, end: int, only: Container[int] | None = None) -> Iterator[Records]:
        """What is left of the records from `start` up to `end`, or of `only` some. Needs no group."""

    def spans(self, topic: str) -> dict[str, Span]: ...

    def identity(self, topic: str) -> str:
        """Changes when the topic is deleted and made again."""

    def retention_seconds(self, topic: str) -> float | None:
        """None if records do not age out, or if we may not know."""

    def acknowledged(self, topics: Sequence[str], group: str) -> dict[str, int]:
        """The group's offsets, for the sources that have one. Does not join the group."""

    def subscribe(
        self, topics: Sequence[str], group: str, on_assign: OnAssign, on_revoke: OnRevoke
    ) -> Subscription: ...

    def close(self) -> None: ...


def topic_of(source: str) -> str:
    return source.rpartition(":")[0]


def partition_of(source: str) -> int:
    return int(source.rpartition(":")[2])


def gap(cause: str) -> GapError:
    return GapError(
        f"{cause}. The ways on: `streamnb import` a snapshot, `streamnb rebuild` from the log, "
        "or `streamnb worker --accept-gap` to go on without what is missing"
    )
