"""The value in a table's cell: a number, a flag, a category, or nothing."""

import math
import re
from functools import lru_cache
from unicodedata import normalize

FLAGS = {"true": True, "false": False}
# What programs write where they have no number. "NA" is not among them: it is Namibia, and North America.
_MISSING = frozenset(("", "nan", "null", "n/a", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"))

_INTEGER = re.compile(r"[+-]?(?:0|[1-9][0-9]{0,14})")
_FRACTION = re.compile(r"[+-]?(?=.*[.eE])(?:(?:0|[1-9][0-9]*+)(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
# As spreadsheets show amounts: $12.50, -$12.50, 12,50 €, (12.50), 12.50-, 12.5%.
_AMOUNT = re.compile(r"(\()?([+-]?)[$£€¥₹]? ?([+-]?[0-9.,][0-9.,' ]*?(?:[eE][+-]?[0-9]+)?) ?([$£€¥₹%]?)(?(1)\)|(-)?)")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[,' ][0-9]{3})+(?:\.[0-9]*)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[.' ][0-9]{3})+(?:,[0-9]*)?"),
}
_UNGROUP = {".": str.maketrans("", "", ",' "), ",": str.maketrans("", "", ".' ")}
_NUMBER_CHARACTERS = 60


class AmbiguousError(ValueError):
    """A number with a comma, where nobody has said which mark is the decimal one."""


def value(cell: str, decimal: str | None) -> bool | int | float | str | None:
    """The value of a cell without outer spaces; None if it is missing."""
    return cell if len(cell) > _NUMBER_CHARACTERS else _short_value(cell, decimal)


@lru_cache(maxsize=2**16)  # a table's values recur
def _short_value(cell: str, decimal: str | None) -> bool | int | float | str | None:
    if decimal != "," and (plain := number(cell)) is not None:
        return plain
    if (lower := cell.lower()) in _MISSING:
        return None
    if amount := _AMOUNT.fullmatch(cell if cell.isascii() else normalize("NFKC", cell).replace("\u2212", "-")):
        bracket, sign, digits, unit, minus = amount.groups()
        if (size := _with_marks(sign + digits, decimal)) is not None:
            size = -size if bracket or minus else size
            return size / 100 if unit == "%" else size
    return FLAGS.get(lower, cell)


def number(digits: str) -> int | float | None:
    """A plainly written number. A leading zero, or more digits than a float keeps, marks a code."""
    if _INTEGER.fullmatch(digits):
        return int(digits)
    return size if _FRACTION.fullmatch(digits) and math.isfinite(size := float(digits)) else None


def _with_marks(digits: str, decimal: str | None) -> int | float | None:
    if decimal is None and "," in digits and not ("." in digits and _GROUPED["."].fullmatch(digits)):
        if _with_marks(digits, ".") is None and _with_marks(digits, ",") is None:
            return None  # a list, such as 1,2,3
        raise AmbiguousError
    decimal = decimal or "."
    if _GROUPED[decimal].fullmatch(digits):
        digits = digits.translate(_UNGROUP[decimal])
    return number(digits.replace(decimal, "."))
