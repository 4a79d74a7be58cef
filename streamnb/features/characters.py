"""What each character is to the tokenizer. Filled in as scripts are met: all of Unicode would slow every start."""

import unicodedata
from collections.abc import Callable

import numpy as np

UNKNOWN, GAP, SYMBOL, SINGLE, LETTER = range(5)  # a SYMBOL or a SINGLE is a word by itself
BLOCK = 128

# Scripts that put no spaces between words. Each character is a word, and word pairs do the rest.
_UNSPACED = (
    (0x0E00, 0x0FFF),  # Thai, Lao, Tibetan
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x2E80, 0x312F),  # Kana, Bopomofo
    (0x31A0, 0xA4CF),  # Han, Yi
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)


def textbook_role(character: str) -> int:
    r"""As \w in a regular expression."""
    return LETTER if character.isalnum() or character == "_" else GAP


def auto_role(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] in "LNM":
        return SINGLE if any(first <= ord(character) <= last for first, last in _UNSPACED) else LETTER
    return SYMBOL if category[0] in "PS" else GAP


class Characters:
    def __init__(self, role: Callable[[str], int]) -> None:
        self._role = role
        self.roles = np.zeros(0x110000, np.uint8)
        self.fill([0])

    def fill(self, blocks: list[int]) -> None:
        for block in blocks:
            start = block * BLOCK
            self.roles[start : start + BLOCK] = [self._role(chr(code)) for code in range(start, start + BLOCK)]
