"""Mailboxes as batches of events, read by a second process while the first loads the model and runs it."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from streamnb.events import Event
from streamnb.files.background import in_background
from streamnb.files.mailboxes import messages
from streamnb.mail.message import parse

BATCH_BYTES = 4 << 20  # of records: each commit writes the common words again, so few and large ones cost less
BULK_BYTES = 1 << 20  # a smaller file is read before another process would have started
_encode = msgspec.json.Encoder().encode


class Box(NamedTuple):
    path: Path
    label: str | None
    size: int  # in bytes, or 0 if unknown


class Letters(NamedTuple):
    """Columns, with one entry for each message."""

    names: list[str]
    ids: list[str]
    records: list[bytes]
    bytes_read: int  # of all messages so far


def read(boxes: Sequence[Box], **vote: Any) -> AbstractContextManager[Iterator[Letters]]:
    """Every message as an event with its box's label and this `by` or `forget`. Reading starts on entry."""
    if sum(box.size for box in boxes) > BULK_BYTES and all(box.path != Path("-") for box in boxes):
        return in_background(_from_boxes, boxes, vote)
    return nullcontext(_from_boxes(boxes, vote))


def letters(named: Iterable[tuple[str, bytes, str | None]], **vote: Any) -> Iterator[Letters]:
    """From each message's name, bytes and label."""
    names, ids, records, size, bytes_read = [], [], [], 0, 0
    for name, raw, label in named:
        mail = parse(raw)
        names.append(name)
        ids.append(mail.identity)
        records.append(_encode(Event(mail.identity, label, parsed_mail=mail, **vote)))
        size, bytes_read = size + len(records[-1]), bytes_read + len(raw)
        if size >= BATCH_BYTES:
            yield Letters(names, ids, records, bytes_read)
            names, ids, records, size = [], [], [], 0
    if records:
        yield Letters(names, ids, records, bytes_read)


def _from_boxes(boxes: Sequence[Box], vote: dict[str, Any]) -> Iterator[Letters]:
    """The labels take turns so as to end together. A model can then skip what it knows already, as on a stream."""

    def paced(label: str | None) -> Iterator[tuple[float, tuple[str, bytes, str | None]]]:
        own = [box for box in boxes if box.label == label]
        size, done = sum(box.size for box in own) or max(1, *(box.size for box in boxes)), 0
        for box in own:
            for name, raw in messages(box.path):
                yield done / size, (name, raw, label)
                done += len(raw)

    mixed = heapq.merge(*map(paced, dict.fromkeys(box.label for box in boxes)), key=itemgetter(0))
    return letters(map(itemgetter(1), mixed), **vote)
