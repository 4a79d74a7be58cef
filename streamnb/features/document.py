"""An event's content as one run of bytes for the scanner.

A document is UTF-8 text, in lower case but for ASCII, which the scanner sees to. Then come any number of
sections. Each starts with a byte that UTF-8 never uses:

    TAGGED tag NUL text             words that are named tag + word
    CATEGORIES (name NUL)...        features that stand as they are
    NUMBERS count values names      a count, that many doubles, then each one's name and a NUL
"""

import re
import struct
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from streamnb import limits
from streamnb.errors import UnusableError
from streamnb.features.fields import flatten
from streamnb.mail.headers import HEADER_CHARACTERS, HEADERS
from streamnb.mail.message import LINK_CHARACTERS, TEXT_CHARACTERS, Mail

NUMBERS, CATEGORIES, TAGGED, END = 0xFC, 0xFD, 0xFE, 0xFF
TAG_BYTES = 16
_TAGS = {name: b"%c%b:\0" % (TAGGED, name.encode()) for name in (*HEADERS, "link", "attachment")}
_NUMBER_TYPES = frozenset((float, int))
Fields = Mapping[Any, Any]

# Characters that show nothing, which spammers put inside words: soft hyphens, joiners, direction marks, selectors.
_INVISIBLE = re.compile("[\xad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff]")


def counted(text: str | None, mail: Mail | None, fields: Fields | None) -> bytes:
    """For the kinds that count: all of the text, in lower case, as scikit-learn reads it."""
    if mail is not None:
        text = f"{mail.headers.get('subject', '')}\n{mail.text}"
    document = b"" if not text else text.encode() if text.isascii() else text.lower().encode(errors="replace")
    return document + _fields(fields, flags_are_numbers=True) if fields else document


def measured(text: str | None, mail: Mail | None, fields: Fields | None) -> bytes:
    """For the gaussian kind: numbers and nothing else."""
    if text is not None or mail is not None:
        raise UnusableError("the gaussian kind takes numbers, not text or mail; use --kind auto")
    return _fields(fields or {}, flags_are_numbers=True, numbers_only=True)


def auto(text: str | None, mail: Mail | None, fields: Fields | None) -> bytes:
    document = _mail(mail) if mail is not None else _folded(text[:TEXT_CHARACTERS]) if text else b""
    return document + _fields(fields, flags_are_numbers=False) if fields else document


def _folded(text: str) -> bytes:
    """The same bytes however a word is cased or composed."""
    if text.isascii():
        return text.encode()
    plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    # Turkish pairs i with İ and ı with I, so all four must be one letter.
    folded = plain.casefold().replace("i\u0307", "i").replace("ı", "i")
    return unicodedata.normalize("NFKC", folded).encode(errors="replace")


def _mail(mail: Mail) -> bytes:
    headers = mail.headers
    sections = [_folded(f"{headers.get('subject', '')}\n{mail.text}"[:TEXT_CHARACTERS])]
    sections += [_TAGS[name] + _folded(headers[name][:HEADER_CHARACTERS]) for name in HEADERS if name in headers]
    if mail.links:
        sections += _TAGS["link"], _folded(" ".join(mail.links)[:LINK_CHARACTERS])
    if mail.attachments:
        sections += _TAGS["attachment"], _folded(" ".join(map(" ".join, mail.attachments))[:LINK_CHARACTERS])
    return b"".join(sections)


def _fields(fields: Fields, *, flags_are_numbers: bool, numbers_only: bool = False) -> bytes:
    # Tables are flat already. `pack` refuses whatever is not a number, except for a flag.
    if len(fields) <= 1000 and (flags_are_numbers or _NUMBER_TYPES.issuperset(map(type, fields.values()))):
        try:
            layout, names = _layout(tuple(fields))
            return layout.pack(NUMBERS, len(fields), *fields.values()) + names
        except (struct.error, OverflowError):
            pass
    numbers, categories = flatten(fields, flags_are_numbers=flags_are_numbers)
    if categories and numbers_only:
        raise UnusableError(
            f"the gaussian kind takes numbers, not the category {categories[0][:80]!r}; use --kind auto"
        )
    section = struct.pack(f"=Bq{len(numbers)}d", NUMBERS, len(numbers), *numbers.values()) + _names(numbers)
    return b"%b%c%b" % (section, CATEGORIES, _names(categories))


@lru_cache(maxsize=64)
def _layout(keys: tuple[Any, ...]) -> tuple[struct.Struct, bytes]:
    numbers, _ = flatten(dict.fromkeys(keys, 0.0), flags_are_numbers=True)
    return struct.Struct(f"=Bq{len(numbers)}d"), _names(numbers)


def _names(names: Iterable[str]) -> bytes:
    joined = "".join([name.replace("\0", "\ufffd") + "\0" for name in names]).encode(errors="replace")
    if len(joined) > limits.EVENT_BYTES:
        raise UnusableError(f"the features' names are over the limit of {limits.EVENT_BYTES:,} bytes together")
    return joined
