"""Finding words a stride at a time: first a bit for each byte that is in one, then where they start and end.

A *letter* joins its neighbours. Other characters are a word *alone*, or a gap. Those beyond ASCII are looked up one
by one (characters.py).
"""

from typing import NamedTuple

import numpy as np

from streamnb.compiled.jit import Array, routine
from streamnb.compiled.memory import trailing_zeros
from streamnb.features.arrays import Features
from streamnb.features.ascii import STRIDE, WORD_STRIDE, between, move_in_lower_case
from streamnb.features.characters import BLOCK, LETTER, SINGLE, SYMBOL, UNKNOWN
from streamnb.features.document import NUMBERS
from streamnb.features.writing import NO_ROOM, copy, emit, put

_TAIL = -1 << STRIDE - 8  # a stride ends at the first character that starts in here, and so splits none


class Alphabet(NamedTuple):
    roles: Array
    wanted: Array  # blocks of characters whose roles are missing; the first is set whenever any is


@routine
def find_words(
    text: bytes, start: int, auto: bool, symbols: bool, alphabet: Alphabet, out: Features, count: int
) -> tuple[int, int, bool]:
    """Add an item for each word up to the next section, with its start as `name` and its end as `length`.

    Both count from `start`. Returns where the section ends, the new count or NO_ROOM, and whether all was ASCII.
    """
    at, ended, after_letter, after_word, is_ascii = start, count, 0, 0, True
    while count + STRIDE <= len(out.items):
        marks = between(text, at, NUMBERS, 0xFF)
        size = trailing_zeros(marks | (~between(text, at, 0x80, 0xBF) & _TAIL))
        inside = (1 << size) - 1
        letters = between(text, at, ord("a"), ord("z")) | between(text, at, ord("A"), ord("Z"))
        letters |= between(text, at, ord("0"), ord("9")) | (0 if auto else between(text, at, ord("_"), ord("_")))
        alone = starts = between(text, at, ord("!"), ord("~")) & ~letters if symbols else 0
        leads = between(text, at, 0xC0, 0xFF) & inside
        while leads:
            place, is_ascii = trailing_zeros(leads), False
            role, width = _role(text, at + place, alphabet), _width(text[at + place])
            own, leads = (1 << width) - 1 << place, leads & leads - 1
            if role == LETTER:
                letters |= own
            elif role == SINGLE or (role == SYMBOL and symbols):
                alone, starts = alone | own, starts | 1 << place
        words = (letters | alone) & inside
        starts = (starts | letters & ~(letters << 1 | after_letter)) & inside
        ends = (words << 1 | after_word) & (~words | starts) & (inside | marks & 1 << size)
        while starts:
            out.items[np.uint64(count)].name = at - start + trailing_zeros(starts)
            count, starts = count + 1, starts & starts - 1
        while ends:
            out.items[np.uint64(ended)].length = at - start + trailing_zeros(ends)
            ended, ends = ended + 1, ends & ends - 1
        if marks >> size & 1:
            return at + size, count, is_ascii
        at, after_letter, after_word = at + size, letters >> size - 1 & 1, words >> size - 1 & 1
    return at, NO_ROOM, is_ascii


@routine
def name_words(
    text: bytes, start: int, tag: int, tag_end: int, auto: bool, out: Features, first: int, cursor: int, count: int
) -> tuple[int, int]:
    """Write the names of the words that were found. The textbook kinds drop those of one character."""
    kept = first
    for at in range(first, count):
        word = out.items[np.uint64(at)]
        source, length = start + word.name, word.length - word.name
        name = copy(text, tag, tag_end, out, cursor)
        move_in_lower_case(text, source, out.names, name)
        for place in range(WORD_STRIDE, length, WORD_STRIDE):
            move_in_lower_case(text, source + place, out.names, name + place)
        emit(out, kept, cursor, name + length, 1.0)
        end = put(ord(" "), out, name + length)
        is_kept = auto | (length > _width(text[np.uint64(source)]))  # no branch: it could not be predicted
        kept, cursor = kept + is_kept, cursor + is_kept * (end - cursor)
    return cursor, kept


@routine
def _width(lead: int) -> int:
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@routine
def _role(text: bytes, at: int, alphabet: Alphabet) -> int:
    width = _width(text[at])
    code = text[at] & (0x7F >> width)
    for follower in range(at + 1, at + width):
        code = (code << 6) | (text[follower] & 0x3F)
    role: int = alphabet.roles[code]
    if role == UNKNOWN:
        alphabet.wanted[code // BLOCK] = alphabet.wanted[0] = True
    return role
