"""What a reader of files is told, and what it hands over."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from streamnb.errors import StreamnbError

BATCH_BYTES = 8 << 20
BATCH_RECORDS = 100_000
LINE_BYTES = 16 << 20


class Batch(NamedTuple):
    records: list[bytes]  # one JSON event each, not yet checked
    lines: Sequence[int]  # the line of the file on which each begins, from 1


class Columns(msgspec.Struct, frozen=True):
    """How to read a file. A column that is not named is the one called label, id or text; "" says there is none."""

    label: str | None = None
    id: str | None = None
    text: str | None = None
    format: str | None = None  # jsonl, csv or tsv; by default the file's name or its first line tells
    delimiter: str | None = None  # by default the header tells
    encoding: str | None = None  # UTF-8 by default
    decimal: str | None = None  # "." or ","; needed only where numbers hold commas
    quotes: bool = True  # False for a table whose quotation marks are only text

    def __post_init__(self) -> None:
        if self.format not in (None, "jsonl", "csv", "tsv"):
            raise StreamnbError(f"--format {self.format} is unknown: use jsonl, csv or tsv")
        if self.decimal not in (None, ".", ","):
            raise StreamnbError(f"--decimal {self.decimal} is no decimal mark: use '.' or ','")
        if self.delimiter not in (None, "tab", r"\t") and (len(self.delimiter or "") != 1 or self.delimiter in '"\r\n'):
            raise StreamnbError(f"--delimiter {self.delimiter!r} cannot part cells: give one character, or 'tab'")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise StreamnbError(f"--encoding {self.encoding} is unknown: use a name such as cp1252 or utf-16") from None

    @property
    def roles(self) -> dict[str, str | None]:
        return {"id": self.id, "label": self.label, "text": self.text}


class LineError(StreamnbError):
    """A line that cannot be read. `read_events` adds the file's name."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def shown(value: str) -> str:
    """A value from a file, short enough and safe for a one-line message."""
    return repr(value if len(value) <= 40 else value[:40] + "...")
