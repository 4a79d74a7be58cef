"""What a model keeps in its store, and under which names. docs/redis.md describes each.

Changing what any of this means, the feature hash included, is a new FORMAT, and needs a migration from the old one.
"""

from typing import NamedTuple

import msgspec

from streamnb.config import Recipe, Settings, convert
from streamnb.errors import StreamnbError
from streamnb.store.protocol import Commit, Store, Table

FORMAT = 1

# Tables. Those that end in a colon are followed by a label, or by a minute.
MODEL = "model"  # format, recipe, settings, head, lease
SUMMARY = "summary"
CLASSES = "classes"
EXACT = "exact:"
CELL_TABLES = ("counts:", "n:", "mean:", "m2:", EXACT)
WAITING = "waiting"
OFFSETS = "offsets"
COMMITS = "commits"
OUTBOX = "outbox"
TOPICS = "topics"
STATS = "stats"
QUALITY = "quality"
CONFUSION = "confusion:"
REPORTS = "reports:"
CALIBRATION = "calibration"
SERIES = "series:"
MINUTES = "minutes"

# Journals.
CHANGES = "changes"
VOTES = "votes"
LESSONS = "lessons"
RECEIPTS = "receipts"
REJECTS = "rejects"

FIRST_HEAD = b"0-"


class Budget(NamedTuple):
    """Bytes for each part of a model."""

    features: int
    lessons: int
    votes: int
    receipts: int
    changes: int
    waiting: int
    series: int

    @classmethod
    def of(cls, settings: Settings, capacity: int | None = None) -> "Budget":
        """The shares leave a tenth for the allocator's rounding. A small server lowers the whole."""
        total = min(settings.memory_mb * 2**20, 0.7 * capacity if capacity else float("inf"))
        return cls(*(int(total * share) for share in (0.52, 0.16, 0.06, 0.09, 0.04, 0.02, 0.01)))


class Manifest(NamedTuple):
    recipe: Recipe
    settings: Settings


def manifest(table: Table) -> Manifest:
    """Read the `model` table."""
    if (found := int(table[b"format"])) != FORMAT:
        raise StreamnbError(f"the model is stored in format {found}, and this release reads {FORMAT}; upgrade streamnb")
    return Manifest(
        msgspec.json.decode(table[b"recipe"], type=Recipe), msgspec.json.decode(table[b"settings"], type=Settings)
    )


def open_model(store: Store, model: str, recipe: dict[str, object], settings: dict[str, object]) -> Manifest:
    """Create the model if it is new, refuse another recipe, and store the settings that were given."""
    while True:
        (table,) = store.tables(MODEL)
        stored = manifest(table) if table else Manifest(convert(recipe, Recipe), Settings())
        wanted = Manifest(
            _same_recipe(model, stored.recipe, recipe),
            convert(msgspec.structs.asdict(stored.settings) | settings, Settings),
        )
        if table and wanted == stored:
            return stored
        commit = Commit(guards=[(MODEL, b"settings", table.get(b"settings"))], frees_memory=bool(table))
        commit.put(MODEL, {"settings": msgspec.json.encode(wanted.settings)})
        if not table:
            commit.put(MODEL, {"format": FORMAT, "recipe": msgspec.json.encode(wanted.recipe), "head": FIRST_HEAD})
            commit.put(STATS, dict.fromkeys(("version", "features", "predictions", "outcomes", "rejects"), 0))
        if store.commit(commit):
            return wanted


def _same_recipe(model: str, stored: Recipe, given: dict[str, object]) -> Recipe:
    for key, value in given.items():
        if convert(value, type(has := getattr(stored, key))) != has:
            raise StreamnbError(
                f"the model {model!r} has {key} = {has}, and {value} would change what its counts mean; "
                "leave that setting out, or choose another --model"
            )
    return stored
