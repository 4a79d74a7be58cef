"""The compiled pass from documents to features.

Each feature's name is written into `names`. Words stand there with one space between them, so a run of words is a
span too and costs no copy. At the end of each event the spans are hashed, and repeats are merged.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.hashing import hash_span, high_product, mix
from streamnb.compiled.jit import Array, kernel, routine
from streamnb.compiled.memory import load_float, load_int, opaque, trailing_zeros
from streamnb.features.arrays import FIELD, Features
from streamnb.features.ascii import STRIDE, between
from streamnb.features.derived import RESOLUTIONS, derive_from_words, write_bin
from streamnb.features.document import CATEGORIES, END, NUMBERS, TAGGED
from streamnb.features.words import Alphabet, find_words, name_words
from streamnb.features.writing import NO_ROOM, copy, emit, fits

NO_ROLES = -2
SEEN = np.dtype([("hash", "i8"), ("item", "i8")], align=True)


class Rules(NamedTuple):
    ngrams: int
    once: bool  # a feature is there or not, however often it comes
    auto: bool  # see words.py and derived.py
    lowest: float
    highest: float


class Workspace(NamedTuple):
    alphabet: Alphabet
    seen: Array  # a small index of the current event's features; twice as long as `items`
    salt: int
    place: Array  # where to go on: the event, and how far the text, the names and the items have come


@kernel
def scan(text: bytes, rules: Rules, work: Workspace, out: Features) -> int:
    """Read one document, ended by END, for each of `out.events`. Returns the bytes of names written, or what lacks.

    Called again, it goes on with the event at which it stopped. The text must have STRIDE bytes after the last END.
    """
    place, cleared = work.place, 0
    first, at, cursor, count = place[0], place[1], place[2], place[3]
    for number in range(first, len(out.events)):
        place[0], place[1], place[2], place[3] = number, at, cursor, count
        event = out.events[number]
        event.start, event.digest, event.unusable = count, 0, False
        while text[at] != END:
            if text[at] == NUMBERS:
                at, cursor, count = _numbers(text, at + 1, rules, out, event, cursor, count)
            elif text[at] == CATEGORIES:
                at, cursor, count = _categories(text, at + 1, FIELD if rules.auto else 1.0, out, event, cursor, count)
            else:
                at, cursor, count = _text(text, at, rules, work, out, cursor, count)
            if at < 0:
                return NO_ROOM
        if work.alphabet.wanted[0]:
            return NO_ROLES
        at += 1
        count, cleared = _merge(rules, work, out, event.start, event.start if event.unusable else count, cleared)
        event.end, event.size = count, count - event.start
    place[0] = place[1] = place[2] = place[3] = 0
    written: int = cursor
    return written


@routine
def _end_of_name(text: bytes, at: int) -> int:
    while not between(text, at, 0, 0):
        at += STRIDE
    end: int = at + trailing_zeros(between(text, at, 0, 0))
    return end


@routine
def _text(
    text: bytes, at: int, rules: Rules, work: Workspace, out: Features, cursor: int, count: int
) -> tuple[int, int, int]:
    tag = tag_end = at
    if text[at] == TAGGED:
        tag, tag_end = at + 1, _end_of_name(text, at + 1)
        at = tag_end + 1
    first, start = count, at
    at, count, is_ascii = find_words(text, start, rules.auto, rules.auto and tag == tag_end, work.alphabet, out, first)
    if count < 0 or not fits(at - start + (count - first) * (tag_end - tag + 1), out, cursor, count):
        return NO_ROOM, cursor, count
    cursor, count = name_words(text, start, tag, tag_end, rules.auto, out, first, cursor, count)
    if rules.auto and tag == tag_end:
        cursor, count = derive_from_words(at - start, is_ascii, out, first, cursor, count)
        return NO_ROOM if count < 0 else at, cursor, count
    words = count - first
    if count + words * rules.ngrams > len(out.items):
        return NO_ROOM, cursor, count
    for more in range(1, rules.ngrams):
        for word in range(first, first + words - more):
            last = out.items[np.uint64(word + more)]
            count = emit(out, count, out.items[np.uint64(word)].name, last.name + last.length, 1.0)
    return at, cursor, count


@routine
def _categories(
    text: bytes, at: int, value: float, out: Features, event: Any, cursor: int, count: int
) -> tuple[int, int, int]:
    while text[at] < NUMBERS:
        end = _end_of_name(text, at)
        if not fits(end - at, out, cursor, count):
            return NO_ROOM, cursor, count
        name, cursor = cursor, copy(text, at, end, out, cursor)
        event.digest += hash_span(out.names, name, cursor - name)
        count = emit(out, count, name, cursor, value)
        at = end + 1
    return at, cursor, count


@routine
def _numbers(
    text: bytes, at: int, rules: Rules, out: Features, event: Any, cursor: int, count: int
) -> tuple[int, int, int]:
    values = at + 8
    at = values + 8 * load_int(text, at)
    for place in range(values, at, 8):
        start, value = at, load_float(text, place)
        at = _end_of_name(text, start) + 1
        if math.isnan(value):  # how data frames say "missing"
            continue
        if not rules.lowest <= value <= rules.highest:
            event.unusable = True
            continue
        for variant in range(len(RESOLUTIONS) if rules.auto and value else 1):
            if not fits(at - start, out, cursor, count):
                return NO_ROOM, cursor, count
            name, cursor = cursor, copy(text, start, at - 1, out, cursor)
            if variant == 0:
                event.digest += mix(hash_span(out.names, name, cursor - name) ^ load_int(text, place))
            if rules.auto:
                cursor = write_bin(value, RESOLUTIONS[variant], out, cursor)
            count = emit(out, count, name, cursor, FIELD if rules.auto else value)
    return at, cursor, count


@routine
def _merge(rules: Rules, work: Workspace, out: Features, start: int, end: int, cleared: int) -> tuple[int, int]:
    """Hash an event's items and keep the first of each. Returns where they end now, and how far `seen` is cleared.

    What earlier events have left in `seen` is below `start`, and so counts as empty.
    """
    size, kept = min(16 * (end - start), max(4096, 2 * (end - start)), len(work.seen)), start
    for at in range(cleared, size):
        work.seen[np.uint64(at)].item = -1
    for at in range(start, end):
        item = out.items[np.uint64(at)]
        item.hash = hash_span(out.names, item.name, item.length)
    for at in range(start, end):
        item = out.items[np.uint64(at)]
        key, name, length, value = item.hash, item.name, item.length, item.value
        slot = high_product(key * work.salt, size)
        seen = work.seen[np.uint64(slot)]
        while opaque(-(seen.item >= start)) & (seen.hash ^ key):
            slot = slot + 1 if slot + 1 < size else 0
            seen = work.seen[np.uint64(slot)]
        # Written whether it is new or not, and kept only if it is: a branch on that could not be predicted.
        new = out.items[np.uint64(kept)]
        new.hash, new.name, new.length, new.value = key, name, length, 0.0
        is_new = opaque(seen.item < start)
        seen.hash, seen.item = key, seen.item + is_new * (kept - seen.item)
        first, kept = out.items[np.uint64(seen.item)], kept + is_new
        first.value = max(first.value, value) if rules.once else first.value + value
    return kept, max(cleared, size)
