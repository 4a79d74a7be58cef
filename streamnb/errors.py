"""Every error that streamnb raises on purpose. Each message is one line: the cause, then the cure."""

from collections.abc import Iterator
from typing import TypeVar

T = TypeVar("T")


class StreamnbError(Exception):
    """Something the user can put right. Front ends show the message and no traceback."""


class UnusableError(StreamnbError, ValueError):
    """One record cannot be used. It is rejected, and the stream goes on."""


class OutageError(StreamnbError):
    """A server is away or full. Nothing is lost, and trying again later may work."""


class FullError(OutageError):
    """The store has no room for a write."""


class GapError(StreamnbError):
    """The log and the model no longer fit together, and only an operator can choose the way on."""


def attempt(
    results: Iterator[T], expected: type[Exception] | tuple[type[Exception], ...], stand_in: T
) -> tuple[list[T], dict[int, Exception]]:
    """All that a `map` gives, with a stand-in wherever it fails, and those errors by place."""
    found: list[T] = []
    errors: dict[int, Exception] = {}
    while True:
        try:
            found.extend(results)
        except expected as error:
            errors[len(found)] = error.with_traceback(None)
            found.append(stand_in)
        else:
            return found, errors
