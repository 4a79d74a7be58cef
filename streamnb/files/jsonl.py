"""JSON Lines. Lines pass through undecoded, good or bad: the engine judges them, and the stream goes on."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import msgspec

from streamnb.files.shapes import BATCH_RECORDS, LINE_BYTES, Batch, Columns, LineError, shown

_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_DOCUMENT = re.compile(rb'\s*(?:\[\s*(?:\{|\Z)|\{\s*\n\s*")')


def batches(blocks: Iterable[list[bytes]], columns: Columns) -> Iterator[Batch]:
    renames = {role: name for role, name in columns.roles.items() if name is not None}
    unseen = {name: role for role, name in renames.items() if name}
    read = 0
    for block in blocks:
        numbers: Sequence[int] = range(read + 1, read + 1 + len(block))
        is_first = not read
        read += len(block)
        if not all(block) or any(map(bytes.isspace, block)):
            filled = list(map(bytes.strip, block))
            block, numbers = list(compress(block, filled)), list(compress(numbers, filled))
        if is_first and not block:
            return
        if is_first and _DOCUMENT.match(b"\n".join(block[:2])):
            raise LineError(numbers[0], "this is one JSON document, not an event a line: convert it with jq -c '.[]'")
        # Files that were joined end to end have a byte-order mark in the middle; it sorts after "{".
        if max(block, default=b"") >= codecs.BOM_UTF8:
            block = [line.removeprefix(codecs.BOM_UTF8) for line in block]
        if renames:
            block = [_renamed(line, renames, unseen) for line in block]
        for start in range(0, len(block), BATCH_RECORDS):
            yield Batch(block[start : start + BATCH_RECORDS], numbers[start : start + BATCH_RECORDS])
    for name, role in unseen.items():
        raise LineError(read, f"no event up to this last line had a field {shown(name)}: correct --{role}-column")


def _renamed(line: bytes, renames: dict[str, str], unseen: dict[str, str]) -> bytes:
    if len(line) > LINE_BYTES:
        return line
    try:
        fields = _FIELDS.decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return line
    moved = {role: fields[name] for role, name in renames.items() if name and name in fields}
    for role, name in renames.items():
        fields.pop(name or role, None)
        if role in moved:
            unseen.pop(name, None)
    return msgspec.json.encode(fields | moved)
