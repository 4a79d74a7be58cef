"""CSV and TSV: lines to rows of cells, and rows to batches of events."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from streamnb.errors import StreamnbError
from streamnb.files.rows import Layout
from streamnb.files.shapes import BATCH_BYTES, BATCH_RECORDS, LINE_BYTES, Batch, Columns, LineError

_DELIMITERS = ",;\t|"
_QUOTED = re.compile(r'"[^"]*"')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)


class _Lines:
    """Decoded lines for the csv module, which knows neither where a row began nor whether more has arrived."""

    def __init__(self, blocks: Iterable[list[bytes]]) -> None:
        self.blocks = blocks
        self.number = 0  # of the last line handed over
        self.arrived = 0

    def __iter__(self) -> Iterator[str]:
        for block in self.blocks:
            if any(b"\r" in line for line in block):  # Excel for the Mac ends lines so
                block = [piece for line in block for piece in line.removesuffix(b"\r").split(b"\r")]
            self.arrived += len(block)
            for line in block:
                self.number += 1
                if len(line) > LINE_BYTES:
                    raise LineError(self.number, f"the row is past the limit of {LINE_BYTES >> 20} MB: shorten it")
                try:
                    yield line.decode().removeprefix("\ufeff") + "\n"
                except UnicodeDecodeError as error:
                    problem = f"byte 0x{line[error.start]:02x} is not UTF-8"
                    cure = "save the file as UTF-8, or name its encoding, such as --encoding cp1252"
                    raise LineError(self.number, f"{problem}: {cure}") from error


def batches(blocks: Iterable[list[bytes]], columns: Columns, usual_delimiter: str) -> Iterator[Batch]:
    lines = _Lines(blocks)
    layout = None
    records: list[bytes] = []
    numbers: list[int] = []
    size = 0
    try:
        for number, row in _rows(lines, columns, usual_delimiter):
            if not any(map(str.strip, row)):
                pass
            elif layout is None:
                layout = Layout(row, number, columns)
            elif row != layout.header:  # files that were joined end to end repeat it
                records.append(layout.event(row, number))
                numbers.append(number)
                size += len(records[-1])
            if records and (lines.number == lines.arrived or size >= BATCH_BYTES or len(records) == BATCH_RECORDS):
                yield Batch(records, numbers)
                records, numbers, size = [], [], 0
    except StreamnbError:
        if records:
            yield Batch(records, numbers)
        raise


def _rows(lines: _Lines, columns: Columns, usual_delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it begins."""
    texts = iter(lines)
    first = next((text for text in texts if text.strip()), "")
    hint = _EXCEL_HINT.fullmatch(first)
    if columns.delimiter:
        delimiter = columns.delimiter if len(columns.delimiter) == 1 else "\t"
    else:
        delimiter = hint[1] if hint and hint[1] in _DELIMITERS else _delimiter(first, usual_delimiter)
    csv.field_size_limit(max(csv.field_size_limit(), LINE_BYTES))
    number = lines.number
    try:
        for row in csv.reader(
            chain(["\n" if hint else first], texts),
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if columns.quotes else csv.QUOTE_NONE,
            skipinitialspace=delimiter != "\t",
            strict=True,
        ):
            yield number, row
            number = lines.number + 1
    except csv.Error as error:
        cure = "double each quotation mark inside a cell, or give --no-quotes if they are only text"
        raise LineError(number, f"a quoted cell does not end as it should ({error}): {cure}") from error


def _delimiter(header: str, usual: str) -> str:
    """A name may well hold a comma, as in "price, net;label", but hardly a tab or a semicolon."""
    bare = _QUOTED.sub("", header)
    return next((mark for mark in "\t;,|" if mark in bare), usual)
