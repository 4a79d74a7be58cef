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

import numpy as np

from streamnb.compiled.jit import routine
from streamnb.features.arrays import Features
from streamnb.features.writing import NO_ROOM, copy, emit, fits, put, put_number

STEM = 5
OPENING = 1100  # characters, counting a space after each word
SHORTEST_LENGTH = 32  # of a shorter text, the length would weigh as much as the words
RESOLUTIONS = (0.25, 1.0, 4.0, 16.0)  # bins to each doubling
_ZERO, _NINE, _SPACE, _STAR, _HASH, _START = b"09 *#^"


@routine
def derive_from_words(length: int, out: Features, first: int, cursor: int, count: int) -> tuple[int, int]:
    """The words are the items from `first` on. Returns the new cursor and count, or NO_ROOM for the count."""
    words, names = count - first, out.names
    if count + 2 * words >= len(out.items) or not fits(3 * length + 4 * words, out, cursor, count):
        return cursor, NO_ROOM
    # The shapes stand in a row of their own, so that each pair is a span.
    previous = cursor
    shape = put(_SPACE, out, put(_START, out, cursor))
    cursor, opening = shape + length + words, 0
    for at in range(first, first + words):
        word = out.items[np.uint64(at)]
        characters, stem_end, has_digit = 0, word.name, False
        for place in range(word.length):
            byte = names[np.uint64(word.name + place)]
            is_digit = _ZERO <= byte <= _NINE
            names[np.uint64(shape + place)] = _NINE if is_digit else byte
            has_digit |= is_digit
            characters += (byte & 0xC0) != 0x80
            stem_end += characters <= STEM
        shape_end = shape + word.length
        if has_digit:
            name, cursor = cursor, copy(names, shape, shape_end, out, put(_HASH, out, cursor))
            count = emit(out, count, name, cursor, 1.0)
        elif characters >= STEM:
            name, cursor = cursor, put(_STAR, out, copy(names, word.name, stem_end, out, cursor))
            count = emit(out, count, name, cursor, 1.0)
        if opening < OPENING:
            count = emit(out, count, previous, shape_end, 1.0)
            previous, shape, opening = shape, put(_SPACE, out, shape_end), opening + characters + 1
    if length >= SHORTEST_LENGTH:
        name, cursor = cursor, put_number(int(2 * math.log2(length)), out, copy(b"length:", 0, 7, out, cursor))
        count = emit(out, count, name, cursor, 1.0)
    return cursor, count


@routine
def write_bin(value: float, resolution: float, out: Features, cursor: int) -> int:
    if value == 0:
        return copy(b"=0", 0, 2, out, cursor)
    cursor = copy(b"2^(", 0, 3, out, copy(b"~-", 0, 2 if value < 0 else 1, out, cursor))
    cursor = put_number(math.floor(resolution * math.log2(abs(value))), out, cursor)
    cursor = put(ord("/") if resolution >= 1 else ord("*"), out, cursor)
    return put(ord(")"), out, put_number(int(max(resolution, 1 / resolution)), out, cursor))
