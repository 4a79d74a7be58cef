"""What a store offers. It knows nothing of Naive Bayes.

A store holds one model's *tables* (field -> value) and *journals* (numbered pages, oldest dropped first), and has a
single write, the guarded commit. Every call blocks, and raises OutageError while the store is away.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

T = TypeVar("T")
Table = dict[bytes, bytes]
Page = tuple[int, bytes]

# The store's own table, with NAME:last, NAME:bytes and NAME:trimmed (the last page dropped) for each journal.
JOURNALS = "journals"
PAGE_OVERHEAD = 24


class Append(NamedTuple):
    """Add pages to a journal, then drop old ones. A page gets its number, or the next free one if that is passed."""

    journal: str
    pages: Sequence[Page]
    keep_bytes: int  # the newest page may exceed this
    keep_after: int = 0


@dataclass
class Commit:
    """Applied whole or not at all, in the order of these fields."""

    guards: list[tuple[str, bytes, bytes | None]] = field(default_factory=list)  # None: the field is absent
    drops: list[str] = field(default_factory=list)  # whole tables or journals
    renames: list[tuple[str, str]] = field(default_factory=list)  # a table or journal, and whose place it takes
    deletes: list[tuple[str, Sequence[bytes]]] = field(default_factory=list)
    puts: list[tuple[str, Sequence[bytes], Sequence[bytes]]] = field(default_factory=list)
    increments: Counter[tuple[str, str]] = field(default_factory=Counter)
    appends: list[Append] = field(default_factory=list)
    frees_memory: bool = False  # so a full store takes it
    meanwhile: Callable[[], None] = lambda: None  # called as the wait for the server or the disk begins

    def put(self, table: str, values: Mapping[str, bytes | str | float]) -> None:
        encoded = [value if isinstance(value, bytes) else str(value).encode() for value in values.values()]
        self.puts.append((table, [name.encode() for name in values], encoded))


class Store(Protocol):
    name: str  # for messages; holds no secret
    commit_fields: int  # a commit of about this many fields holds nobody up for long

    def get(self, table: str, fields: Sequence[bytes]) -> list[bytes | None]: ...

    def tables(self, *tables: str) -> list[Table]:
        """Small tables, whole, all as of one moment."""

    def scan(self, table: str) -> Iterator[Table]:
        """A table of any size in pieces. A field that nobody changes meanwhile comes at least once.

        That holds only within one `incarnation`.
        """

    def read(self, journal: str, after: int, limit: int) -> list[Page]: ...

    def commit(self, commit: Commit) -> bool:
        """False if a guard failed, FullError if there is no room. After OutageError it may have been applied."""

    def capacity(self) -> int | None:
        """The bytes that the server may use, if it has a limit."""

    def incarnation(self) -> str:
        """Changes when the server restarts or another takes over."""

    def time(self) -> float:
        """The server's clock, the one on which all its clients can agree."""

    def close(self) -> None: ...


def in_pairs(fields: Sequence[T], values: Sequence[T]) -> list[T]:
    pairs: list[Any] = [None] * (2 * len(fields))
    pairs[::2], pairs[1::2] = fields, values
    return pairs


def pages(store: Store, journal: str, after: int = 0) -> Iterator[Page]:
    """Every page after a number, in reads of about 4 MB."""
    limit = 16
    while True:
        found = store.read(journal, after, limit)
        yield from found
        if len(found) < limit:
            return
        after, limit = found[-1][0], min(4 * limit, 1 + limit * 2**22 // (1 + sum(len(page) for _, page in found)))
