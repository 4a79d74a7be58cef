"""The compiled pass from documents to features.

Each feature's name is written into `names`. Words stand there with one space between them, so a run of words is a
span too and costs no copy. At the end of each event the spans are hashed, and repeats are merged.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from streamnb.compiled.hashing import hash_span, high_product, mix
from streamnb.compiled.jit import Array, kernel, routine
from streamnb.compiled.memory import load_float, load_int, store_int, trailing_zeros
from streamnb.features.arrays import FIELD, Features
from streamnb.features.characters import BLOCK, GAP, LETTER, SYMBOL, UNKNOWN
from streamnb.features.derived import RESOLUTIONS, derive_from_words, write_bin
from streamnb.features.document import CATEGORIES, END, NUMBERS, TAGGED
from streamnb.features.eights import LOWER_CASE, between, leading_alphanumerics
from streamnb.features.writing import NO_ROOM, copy, emit, fits

NO_ROLES = -2
_SPACE = ord(" ")


class Rules(NamedTuple):
    shortest: int  # characters in a word
    ngrams: int
    once: bool  # a feature is there or not, however often it comes
    auto: bool  # see derived.py
    lowest: float
    highest: float


class Workspace(NamedTuple):
    roles: Array
    wanted: Array  # blocks of characters whose roles are missing; the first is set whenever any is
    seen: Array  # a small index of the current event's features; twice as long as `items`
    salt: int


@kernel
def scan(text: bytes, rules: Rules, work: Workspace, out: Features) -> int:
    """Read one document, ended by END, for each of `out.events`. Returns the bytes of names written, or what lacks.

    The text must go on for PADDING bytes after the last.
    """
    at = cursor = count = 0
    for event in out.events:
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
        at += 1
        event.end = count = event.start if event.unusable else _merge(rules, work, out, event.start, count)
        event.size = event.end - event.start
    return NO_ROLES if work.wanted[0] else cursor


@routine
def _end_of_name(text: bytes, at: int) -> int:
    while not between(load_int(text, at), 0, 0):
        at += 8
    end: int = at + (trailing_zeros(between(load_int(text, at), 0, 0)) >> 3)
    return end


@routine
def _character(text: bytes, at: int, work: Workspace) -> tuple[int, int]:
    """The role and the width in bytes of the character at `at`. A section's marker has no width."""
    lead = np.int64(text[np.uint64(at)])
    if lead < 0x80:
        return np.int64(work.roles[np.uint64(lead)]), 1  # type: ignore[return-value]
    if lead >= NUMBERS:
        return GAP, 0
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> width)
    for follower in range(at + 1, at + width):
        code = (code << 6) | (text[follower] & 0x3F)
    if work.roles[code] == UNKNOWN:
        work.wanted[code // BLOCK] = work.wanted[0] = True
        return GAP, width
    return np.int64(work.roles[code]), width  # type: ignore[return-value]


@routine
def _text(
    text: bytes, at: int, rules: Rules, work: Workspace, out: Features, cursor: int, count: int
) -> tuple[int, int, int]:
    tag = tag_end = at
    if text[at] == TAGGED:
        tag, tag_end = at + 1, _end_of_name(text, at + 1)
        at = tag_end + 1
    first, start = count, at
    role, width = _character(text, at, work)
    while width:
        if role == GAP or (role == SYMBOL and tag < tag_end):
            at += width
            role, width = _character(text, at, work)
            continue
        if not fits(len(text) - at, out, cursor, count):
            return NO_ROOM, cursor, count
        end, characters, opened_by = copy(text, tag, tag_end, out, cursor), 0, role
        while characters == 0 or role == opened_by == LETTER:
            # A run of ASCII letters and digits, put into lower case; or else one other character.
            eight = load_int(text, at)
            run = leading_alphanumerics(eight)
            store_int(out.names, end, eight | LOWER_CASE if run else eight)
            at, end, characters = at + max(run, width), end + max(run, width), characters + max(run, 1)
            role, width = _character(text, at, work)
        emit(out, count, cursor, end, 1.0)
        out.names[np.uint64(end)] = _SPACE
        is_kept = characters >= rules.shortest  # as arithmetic, since a branch on it could not be predicted
        count, cursor = count + is_kept, cursor + is_kept * (end + 1 - cursor)
    if rules.auto and tag == tag_end:
        cursor, count = derive_from_words(at - start, out, first, cursor, count)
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
        if not fits(len(text) - at, out, cursor, count):
            return NO_ROOM, cursor, count
        end = _end_of_name(text, at)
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
def _merge(rules: Rules, work: Workspace, out: Features, start: int, end: int) -> int:
    """Hash an event's items and keep the first of each. Returns where they end now."""
    size, kept = min(16 * (end - start), max(8192, 2 * (end - start)), len(work.seen)), start
    for at in range(size):
        work.seen[at] = -1
    for at in range(start, end):
        item = out.items[np.uint64(at)]
        name, length, value = item.name, item.length, item.value
        key = hash_span(out.names, name, length)
        slot = high_product(key * work.salt, size)
        known = work.seen[np.uint64(slot)]
        while (known >= 0) & (out.items[np.uint64(max(known, start))].hash != key):
            slot = slot + 1 if slot + 1 < size else 0
            known = work.seen[np.uint64(slot)]
        # Written whether it is new or not, and kept only if it is: again no branch.
        new = out.items[np.uint64(kept)]
        new.hash, new.name, new.length, new.value = key, name, length, 0.0
        is_new = known < 0
        place = known + is_new * (kept + 1)
        work.seen[np.uint64(slot)], kept = place, kept + is_new
        first = out.items[np.uint64(place)]
        first.value = max(first.value, value) if rules.once else first.value + value
    return kept
