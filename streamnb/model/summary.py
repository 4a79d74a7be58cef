"""All of a model but its cells. Readable without loading any compiled code."""

from msgspec import Struct

NOTHING = -1  # in place of a class


class Summary(Struct):
    labels: list[str] = []  # every label ever voted for; a class is its place in this list
    events: list[int] = []
    version: int = 0
    notes: list[list[float]] = []
