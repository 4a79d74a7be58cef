"""What a model keeps in its store, and under which names. docs/redis.md describes each.

Changing what any of this means, the feature hash included, is a new FORMAT, and needs a migration from the old one.
"""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from streamnb.config import convert
from streamnb.errors import StreamnbError
from streamnb.recipe import Recipe, Settings
from streamnb.store.protocol import Commit, Store, Table

FORMAT = 1

# Tables. Those that end in a colon are followed by a label, or by a minute.
MODEL = "model"  # format, recipe, settings, head, lease; after an import or a rebuild, birth and perhaps imported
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
ASIDE = "aside"  # names what an import has written so far, as aside:NAME

# Journals.
CHANGES = "changes"
VOTES = "votes"
LESSONS = "lessons"
RECEIPTS = "receipts"
REJECTS = "rejects"
KEPT_JOURNALS = (RECEIPTS, VOTES, LESSONS, REJECTS)  # in a snapshot

FIRST_HEAD = b"0-"
COMMIT_ROOM = 16 * 2**20  # a server must keep room for a whole commit, twice: as a request, and as data
UNBOUNDED = 2**50  # as a journal's bytes


def cell_tables(labels: Iterable[str]) -> list[str]:
    return [table + label for label in labels for table in CELL_TABLES]


def counter_tables(labels: Iterable[str], minutes: Iterable[bytes]) -> list[str]:
    """The summary, and all that is counted beside the cells."""
    matrices = [table + label for label in labels for table in (CONFUSION, REPORTS)]
    series = [SERIES + minute.decode() for minute in minutes]
    return [SUMMARY, CLASSES, STATS, QUALITY, CALIBRATION, MINUTES, *matrices, *series]


class Budget(NamedTuple):
    """Bytes for each part of a model."""

    features: int
    lessons: int
    votes: int
    receipts: int
    changes: int
    waiting: int
    series: int
    slack: int  # for the allocator's rounding, and the batch under way

    @classmethod
    def of(cls, settings: Settings, capacity: int | None = None) -> "Budget":
        """A small server lowers the whole."""
        total = settings.memory_mb * 2**20
        if capacity:
            total = min(total, 0.7 * capacity, max(capacity / 4, capacity - COMMIT_ROOM))
        return cls(*(int(total * share) for share in (0.68, 0.09, 0.04, 0.04, 0.03, 0.01, 0.01, 0.1)))

    def lending(self, feature_bytes: int) -> "Budget":
        """The journals borrow half of the room that the features leave, and give it back as those grow."""
        spare = max(0, self.features - feature_bytes)
        return self._replace(
            lessons=self.lessons + spare // 4, votes=self.votes + spare // 10, receipts=self.receipts + spare * 3 // 20
        )


class Manifest(NamedTuple):
    recipe: Recipe
    settings: Settings

    def fields(self) -> dict[str, bytes | int]:
        """For the `model` table."""
        encode = msgspec.json.encode
        return {"format": FORMAT, "recipe": encode(self.recipe), "settings": encode(self.settings)}


def check_format(found: int, what: str) -> None:
    if found != FORMAT:
        raise StreamnbError(f"{what} is stored in format {found}, and this release reads {FORMAT}; upgrade streamnb")


def manifest(table: Table) -> Manifest:
    """Read the `model` table."""
    check_format(int(table[b"format"]), "the model")
    return Manifest(
        msgspec.json.decode(table[b"recipe"], type=Recipe), msgspec.json.decode(table[b"settings"], type=Settings)
    )


def open_model(store: Store, model: str, recipe: dict[str, object], settings: dict[str, object]) -> Manifest:
    """Create the model if it is new, refuse another recipe, and store the settings that were given."""
    while True:
        (table,) = store.tables(MODEL)
        stored = manifest(table) if table else Manifest(convert(recipe, Recipe), Settings())
        wanted = amended(model, stored, recipe, settings)
        if table and wanted == stored:
            return stored
        commit = Commit(guards=[(MODEL, b"settings", table.get(b"settings"))], frees_memory=bool(table))
        if table:
            commit.put(MODEL, {"settings": wanted.fields()["settings"]})
        else:
            commit.put(MODEL, wanted.fields() | {"head": FIRST_HEAD})
            commit.put(STATS, dict.fromkeys(("version", "features", "predictions", "outcomes", "rejects"), 0))
        if store.commit(commit):
            return wanted


def amended(model: str, stored: Manifest, recipe: dict[str, object], settings: dict[str, object]) -> Manifest:
    """With the settings that were given. Refuses another recipe."""
    for key, value in recipe.items():
        if convert(value, type(has := getattr(stored.recipe, key))) != has:
            raise StreamnbError(
                f"the model {model!r} has {key} = {has}, and {value} would change what its counts mean; "
                "leave that setting out, or choose another --model"
            )
    return Manifest(stored.recipe, convert(msgspec.structs.asdict(stored.settings) | settings, Settings))
