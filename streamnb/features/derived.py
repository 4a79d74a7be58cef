"""What the auto kind reads beside the words and the categories themselves.

    cruis*          a word's first five letters: a stem, in any language
    #£999           the shape of a word with digits
    ^ win, win a    pairs of shapes, in the opening of the text
    length:14       twice the logarithm of the text's length
    amount~2^(14/4) a number's bin: here from 2^(14/4) up to 2^(15/4)

Bins grow with the number, so no scale has to be known and skew does no harm. The coarse ones learn soon, the fine
ones learn much.
"""

import math
from typing import Any

import numpy as np

from streamnb.compiled.jit import Array, routine
from streamnb.features.arrays import Features
from streamnb.features.ascii import WORD_STRIDE, move_with_nines
from streamnb.features.writing import NO_ROOM, copy, emit, fits, put, put_number, put_text

STEM = 5
OPENING = 1100  # characters, counting a space after each word
SHORTEST_LENGTH = 32  # of a shorter text, the length would weigh as much as the words
RESOLUTIONS = (0.25, 1.0, 4.0, 16.0)  # bins to each doubling
_SPACE, _STAR, _HASH, _START = b" *#^"


@routine
def derive_from_words(
    length: int, is_ascii: bool, out: Features, first: int, cursor: int, count: int
) -> tuple[int, int]:
    """The words are the items from `first` on. Returns the new cursor and count, or NO_ROOM for the count."""
    words, names = count - first, out.names
    if count + 2 * words >= len(out.items) or not fits(3 * length + 4 * words + 2 * WORD_STRIDE, out, cursor, count):
        return cursor, NO_ROOM
    # The shapes stand in a row of their own, so that each pair is a span.
    previous = cursor
    shape = put(_SPACE, out, put(_START, out, cursor))
    cursor, opening = shape + length + words + WORD_STRIDE, 0
    for at in range(first, first + words):
        word = out.items[np.uint64(at)]
        digits = place = 0
        while place < word.length:
            own = (1 << min(word.length - place, WORD_STRIDE)) - 1
            digits |= move_with_nines(names, word.name + place, names, shape + place) & own
            place += WORD_STRIDE
        characters, stem_end = (word.length + 0, word.name + STEM) if is_ascii else _characters(names, word)
        shape_end = shape + word.length
        if digits:
            name, cursor = cursor, copy(names, shape, shape_end, out, put(_HASH, out, cursor))
            count = emit(out, count, name, cursor, 1.0)
        else:
            end, has_stem = put(_STAR, out, copy(names, word.name, stem_end, out, cursor)), characters >= STEM
            emit(out, count, cursor, end, 1.0)
            count, cursor = count + has_stem, cursor + has_stem * (end - cursor)
        if opening < OPENING:
            count = emit(out, count, previous, shape_end, 1.0)
            previous, shape, opening = shape, put(_SPACE, out, shape_end), opening + characters + 1
    if length >= SHORTEST_LENGTH:
        name, cursor = cursor, put_number(int(2 * math.log2(length)), out, put_text(b"length:", out, cursor))
        count = emit(out, count, name, cursor, 1.0)
    return cursor, count


@routine
def _characters(names: Array, word: Any) -> tuple[int, int]:
    """How many a word has, and where its stem ends."""
    characters, stem_end = 0, word.name
    for place in range(word.name, word.name + word.length):
        characters += (names[place] & 0xC0) != 0x80
        stem_end += characters <= STEM
    return characters, stem_end


@routine
def write_bin(value: float, resolution: float, out: Features, cursor: int) -> int:
    if value == 0:
        return put_text(b"=0", out, cursor)
    cursor = put_text(b"~-2^(", out, cursor) if value < 0 else put_text(b"~2^(", out, cursor)
    cursor = put_number(math.floor(resolution * math.log2(abs(value))), out, cursor)
    cursor = put(ord("/") if resolution >= 1 else ord("*"), out, cursor)
    return put(ord(")"), out, put_number(int(max(resolution, 1 / resolution)), out, cursor))
