"""The fixed-width rows of the receipts and votes journals, and the digests that key them."""

from array import array
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh32_intdigest

Array = NDArray[Any]
T = TypeVar("T")
CERTAIN = 2**16 - 1  # a confidence of 1

# Where a record is in the log, and when it was written.
PLACE = np.dtype([("time", "<i8"), ("offset", "<i8"), ("source", "<u4")], align=True)

# One for each event served. `id` is a digest of the id, and `event` of the id with the content.
RECEIPT = np.dtype(
    [("id", "<i8"), ("event", "<i8"), ("offset", "<i8"), ("source", "<u4"), ("served", "<i2"), ("confidence", "<u2")]
)

# One for each vote, with the event as it stood afterwards, so that its latest row says all about an event.
VOTE = np.dtype(
    [
        ("id", "<i8"),
        ("event", "<i8"),
        ("by", "<i8"),  # a digest, or 0
        ("time", "<i8"),
        ("offset", "<i8"),
        ("source", "<u4"),
        ("choice", "<i2"),  # a class, NOTHING or STRUCK
        ("standing", "<i2"),
        ("lesson", "<i8"),  # the number of what was added, with that weight
        ("weight", "<u2"),
        ("served", "<i2"),
        ("confidence", "<u2"),
        ("flags", "<u2"),
    ]
)
FAIR, LATE = 1, 2  # flags: its label is an unbiased sample; its label came after its verdict


def pick(column: list[T], places: Array) -> list[T]:
    """The entries at some places, which rise."""
    return column if len(places) == len(column) else [column[at] for at in places.tolist()]


def digests(texts: Sequence[str]) -> "array[int]":
    """Unsigned, where `digest` is signed: their bytes are the same."""
    return array("Q", list(map(xxh3_64_intdigest, map(str.encode, texts))))


def digest(text: str | None) -> int:
    return 0 if text is None else (xxh3_64_intdigest(text.encode()) + 2**63) % 2**64 - 2**63


def source_key(source: str, feedback_topic: str) -> int:
    """The feedback topic's keys are the highest, so that its votes are the later ones within one millisecond."""
    return xxh32_intdigest(source.encode()) >> 1 | source.startswith(feedback_topic + ":") << 31
