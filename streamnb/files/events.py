"""Tell what kind of file this is, and hand it to its reader."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

from streamnb.errors import StreamnbError
from streamnb.files import jsonl, source, table
from streamnb.files.shapes import Batch, Columns, LineError

_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv", ".tsv": "tsv", ".tab": "tsv"}
_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh91AY")


def read_events(path: Path, columns: Columns, progress: Callable[[int], None] | None = None) -> Iterator[Batch]:
    """Batches of events from a file, or from standard input if the path is "-".

    `progress` is told how many bytes of the file have been read. At a fault in the file, everything before it is
    handed over, and then a StreamnbError names the line and the cure.
    """
    with closing(source.chunks(path, progress)) as chunks:
        blocks = source.lines(source.as_utf8(chunks, columns.encoding) if columns.encoding else chunks)
        try:
            start = _start(blocks)
            first = next((line for line in start if line.strip()), b"")
            kind = columns.format or _FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)
            if kind == "jsonl" or not (kind or columns.delimiter or _is_header(first, columns)):
                yield from jsonl.batches(chain([start], blocks), columns)
            else:
                yield from table.batches(chain([start], blocks), columns, "\t" if kind == "tsv" else ",")
        except LineError as error:
            raise StreamnbError(f"{source.display_name(path)}, {error}") from error


def _start(blocks: Iterator[list[bytes]]) -> list[bytes]:
    """The first lines, up to one that is not blank, without a byte-order mark."""
    start = next(blocks, [b""])
    if start[0].startswith(_UTF_16):
        raise LineError(1, "this is UTF-16: give --encoding utf-16, or save the file as UTF-8")
    if start[0].startswith(_PACKED):
        raise LineError(1, "this is a workbook or an archive: save its data as CSV or JSON Lines, plain or gzipped")
    start[0] = start[0].removeprefix(codecs.BOM_UTF8)
    block = start
    while not any(map(bytes.strip, block)) and (block := next(blocks, [])):
        start += block
    return start


def _is_header(line: bytes, columns: Columns) -> bool:
    """Whether a file without a telling name begins with a row that names a column we look for."""
    if line.lstrip().startswith((b"{", b"[")):
        return False
    cells = {cell.strip(' "').casefold() for cell in re.split(r"[,;\t|\r]", line[:100_000].decode(errors="replace"))}
    return any((name or role).casefold() in cells for role, name in columns.roles.items())
