"""Content in, features out, by a model's recipe."""

import math
import secrets
from collections.abc import Sequence
from functools import cache

import numpy as np

from streamnb import limits
from streamnb.compiled.hashing import PADDING
from streamnb.compiled.jit import Array, enlarged, pinned
from streamnb.errors import UnusableError
from streamnb.features import document
from streamnb.features.arrays import EVENT, ITEM, Features
from streamnb.features.ascii import STRIDE
from streamnb.features.characters import BLOCK, Characters, auto_role, textbook_role
from streamnb.features.fields import flatten
from streamnb.features.scanner import NO_ROLES, SEEN, Rules, Workspace, scan
from streamnb.features.words import Alphabet
from streamnb.recipe import Recipe

_END, _PADDING = bytes([document.END]), bytes(STRIDE)
_ENDING = _END + _PADDING
_characters = cache(Characters)


class Extractor:
    """`document(text, mail, fields)` lays out one event, or raises UnusableError; `many` and `one` read documents."""

    def __init__(self, recipe: Recipe) -> None:
        self._kind = recipe.kind
        self._characters = _characters(auto_role if recipe.kind == "auto" else textbook_role)
        largest = math.nextafter(math.inf, 0)
        self.document, self._rules = {
            "auto": (document.auto, Rules(1, True, True, -largest, largest)),
            "bernoulli": (document.counted, Rules(recipe.ngrams, True, False, -largest, largest)),
            "gaussian": (document.measured, Rules(1, False, False, -limits.NUMBER, limits.NUMBER)),
        }.get(recipe.kind, (document.counted, Rules(recipe.ngrams, False, False, 0.0, limits.COUNT)))
        self._density = 0.5, 2.5  # items and bytes of names, for each byte of text
        self._salt = secrets.randbits(63) | 1
        self._work, self._out = self._arrays(np.zeros(1, EVENT), 256, 2048)
        self._scan = pinned(scan, _END, self._rules, self._work, self._out)

    def many(self, documents: Sequence[bytes]) -> Features:
        """An event with a number that the kind cannot take is marked `unusable`; `objection` says why."""
        text = _END.join([*documents, _PADDING])
        # As dense as the last batch was, and a little more. Arrays that are far too large are never reused by malloc.
        sizes = (int(1.25 * density * len(text)) + 4096 for density in self._density)
        work, out = self._arrays(np.zeros(len(documents), EVENT), *sizes)
        _, (events, items, names), written = self._read(text, work, out)
        items = items[: events[-1]["end"] if len(events) else 0]
        if len(text) > 4096:
            self._density = max(0.15, len(items) / len(text)), max(1.5, written / len(text))
        return Features(events, items, names[: written + PADDING])

    def one(self, one_document: bytes) -> Features:
        """Like `many` for one event, but into arrays that the next call uses again."""
        self._work, self._out, _ = self._read(one_document + _ENDING, self._work, self._out)
        return self._out

    def objection(self, fields: document.Fields | None) -> UnusableError:
        numbers, _ = flatten(fields or {}, flags_are_numbers=not self._rules.auto)
        lowest, highest = self._rules.lowest, self._rules.highest
        name, value = next(field for field in numbers.items() if field[1] < lowest or field[1] > highest)
        if math.isinf(value):
            return UnusableError(f"the feature {name[:80]!r} is not a finite number")
        if value < 0 == lowest:
            return UnusableError(
                f"the feature {name[:80]!r} is negative, and {self._kind} takes counts; use --kind auto"
            )
        return UnusableError(f"the feature {name[:80]!r} is {value:g}, past the {self._kind} limit of {highest:g}")

    def _read(self, text: bytes, work: Workspace, out: Features) -> tuple[Workspace, Features, int]:
        while (written := self._scan(text, self._rules, work, out)) < 0:
            if written == NO_ROLES:
                self._characters.fill(np.flatnonzero(work.alphabet.wanted).tolist())
                work.alphabet.wanted[:] = False
            else:
                items, names = (enlarged(array, len(array) + 1) for array in (out.items, out.names))
                work, out = work._replace(seen=np.empty(2 * len(items), SEEN)), Features(out.events, items, names)
        return work, out, written

    def _arrays(self, events: Array, items: int, names: int) -> tuple[Workspace, Features]:
        alphabet = Alphabet(self._characters.roles, np.zeros(len(self._characters.roles) // BLOCK, np.bool_))
        work = Workspace(alphabet, np.empty(2 * items, SEEN), self._salt, np.zeros(4, np.int64))
        return work, Features(events, np.empty(items, ITEM), np.empty(names, np.uint8))
