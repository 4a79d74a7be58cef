"""Exactly what each labelled event added to the counts, kept so that exactly that can be taken out again.

Lessons are numbered one by one and stored in pages. A page has the number of its last lesson.
"""

import itertools

import msgspec
import numpy as np
from msgspec import Struct

from streamnb import schema
from streamnb.compiled.index import distinct
from streamnb.engine.packing import Packed, pack
from streamnb.engine.rows import Array
from streamnb.store.protocol import Page, Store

PAGE_FEATURES = 2**15


class LessonPage(Struct, array_like=True):
    ids: list[str]
    sizes: bytes  # of each lesson, in features
    hashes: bytes
    values: Packed
    places: bytes = b""  # where features recur, `hashes` has each once, and this has each feature's place among them


class Lesson(Struct):
    id: str
    hashes: Array
    values: Array


decode_page = msgspec.msgpack.Decoder(LessonPage).decode


def write_pages(first: int, ids: list[str], sizes: Array, hashes: Array, values: Array) -> list[Page]:
    """Lessons numbered from `first`. The features of each follow those of the one before."""
    bounds = np.concatenate([[0], np.cumsum(sizes)])
    filled = (bounds[1:] + 4 * np.arange(len(ids))) // PAGE_FEATURES
    cuts = [0, *(np.flatnonzero(np.diff(filled)) + 1).tolist(), len(ids)] if ids else []
    counts, found = sizes.astype("<i4"), []
    for start, stop in itertools.pairwise(cuts):
        own = slice(bounds[start], bounds[stop])
        page = LessonPage(ids[start:stop], counts[start:stop].tobytes(), b"", pack(values[own]))
        page.hashes, page.places = _shortened(hashes[own])
        found.append((first + stop - 1, msgspec.msgpack.encode(page)))
    return found


def _shortened(hashes: Array) -> tuple[bytes, bytes]:
    once, places = distinct(hashes)
    if len(once) < min(2**16, 0.75 * len(hashes)):
        return once.tobytes(), places.astype("<u2").tobytes()
    return hashes.tobytes(), b""


class Lessons:
    """Reads lessons by number, each page once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pages: dict[int, tuple[LessonPage, Array, Array, int]] = {}

    def get(self, number: int) -> Lesson | None:
        """None once it has left the undo window."""
        if number not in self._pages:
            for last, raw in self._store.read(schema.LESSONS, number - 1, 1):
                page = decode_page(raw)
                counts = np.frombuffer(page.sizes, "<i4")
                ends, first = np.cumsum(counts), last + 1 - len(page.ids)
                self._pages |= dict.fromkeys(range(first, last + 1), (page, counts, ends, first))
        if number not in self._pages:
            return None
        page, counts, ends, first = self._pages[number]
        at = number - first
        own = slice(ends[at] - counts[at], ends[at])
        values = np.frombuffer(page.values.data, page.values.type)[own]
        places = np.frombuffer(page.places, "<u2")[own] if page.places else own
        return Lesson(page.ids[at], np.frombuffer(page.hashes, "<i8")[places], values)
