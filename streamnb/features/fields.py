"""An event's `features` object, flattened to numbers and categories."""

import math
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from streamnb import limits
from streamnb.errors import UnusableError
from streamnb.mapping import spelling


def flatten(fields: Mapping[Any, Any], *, flags_are_numbers: bool) -> tuple[dict[str, float], list[str]]:
    """Numbers by dotted name, and each category once as name=value. Null is missing; a list is a set of values."""
    numbers: dict[str, float] = {}
    categories: dict[str, None] = {}

    def visit(holder: Mapping[Any, Any], prefix: str, depth: int, listed: bool) -> None:
        if depth > limits.NESTING:
            raise UnusableError(f"the features are nested deeper than the limit of {limits.NESTING} levels")
        for key, value in holder.items():
            name = prefix + (key if type(key) is str else str(key))
            if len(name) > limits.FEATURE_NAME_CHARACTERS:
                limit = limits.FEATURE_NAME_CHARACTERS
                raise UnusableError(f"the feature name {name[:40]!r}... is over the limit of {limit:,} characters")
            if type(value) is str:
                categories[f"{name}={value[: limits.FEATURE_NAME_CHARACTERS]}"] = None
            elif type(value) is float and not listed:
                numbers[name] = value
            elif isinstance(value, dict):
                visit(value, name + ".", depth + 1, listed)
            elif isinstance(value, list | tuple | set | frozenset):
                for element in value:
                    visit({"": element}, name, depth + 1, True)
            elif value is not None:
                value = value.item() if isinstance(value, np.generic) else value
                is_number = flags_are_numbers if isinstance(value, bool) else isinstance(value, Real | Decimal)
                if is_number and not listed:
                    numbers[name] = _as_float(value)
                else:
                    text = spelling(value) if isinstance(value, int | float) else str(value)
                    categories[f"{name}={text[: limits.FEATURE_NAME_CHARACTERS]}"] = None
            if len(numbers) + len(categories) > limits.FEATURES:
                raise UnusableError(f"the event has more than the limit of {limits.FEATURES:,} features")

    visit(fields, "", 1, False)
    return numbers, list(categories)


def _as_float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf
