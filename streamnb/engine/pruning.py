"""Keeping the features inside their budget.

The rarest features go, but never one that a lesson still refers to: undoing that lesson would take out what is no
longer there. The newest lessons protect their features, up to a share of the budget. An older lesson is dropped, and
the undo window shortens, when one of its features has to go.
"""

import numpy as np

from streamnb import schema
from streamnb.engine.lessons import decode_page
from streamnb.engine.replica import Replica
from streamnb.engine.rows import Array
from streamnb.model import cells
from streamnb.model.model import Model
from streamnb.model.state import COUNT, FIELD_BYTES
from streamnb.store.protocol import Append, Commit, Store, pages

# Shares of the features' budget.
PRUNE_TO = 0.85  # so that pruning is rare
PROTECTED = 0.4


def prune(store: Store, replica: Replica) -> None:
    """Gives up quietly if another process moves the head; whoever next finds the budget passed tries again."""
    replica.lease.hold()
    replica.sync()
    if replica.model.stored_bytes > replica.budget.features:
        _remove(store, replica, *_choose(store, replica))
    commit = Commit(frees_memory=True)
    replica.lease.release(commit)
    store.commit(commit)


def _choose(store: Store, replica: Replica) -> tuple[Array, int]:
    """The hashes of the features to go, which are at least one, and the last page of lessons that must go with them."""
    model, budget = replica.model, replica.budget.features
    sizes, counts = _sizes_and_counts(model)
    last_used = _last_used(store, replica, len(sizes))
    newest_first = np.argsort(-last_used)
    too_many = int(np.searchsorted(np.cumsum(sizes[newest_first]), PROTECTED * budget, "right"))
    candidates = np.flatnonzero((last_used <= last_used[newest_first[min(too_many, len(sizes) - 1)]]) & (sizes > 0))
    hashes = model.state.rows["hash"]  # they break ties alike in every replica, and favour no class
    candidates = candidates[np.lexsort((hashes[candidates], last_used[candidates], counts[candidates]))]
    enough = np.searchsorted(np.cumsum(sizes[candidates]), model.stored_bytes - PRUNE_TO * budget) + 1
    doomed = candidates[:enough]
    return hashes[doomed], int(last_used[doomed].max())  # not rows, which move when the model is compacted


def _remove(store: Store, replica: Replica, doomed: Array, last_lesson: int) -> None:
    model = replica.model
    share = max(1, store.commit_fields * model.vocabulary * FIELD_BYTES // model.stored_bytes)
    for start in range(0, len(doomed), share):
        commit = Commit(appends=[Append(schema.LESSONS, [], schema.UNBOUNDED, last_lesson)], frees_memory=True)
        commit.increments[schema.STATS, "pruned"] = len(some := doomed[start : start + share])
        replica.lease.hold()
        with replica.changing():
            for gone in list(model.export(model.rows_of(some))):
                model.apply(gone._replace(values=np.zeros_like(gone.values)), save=True)
            replica.stage(commit, {})
            if not replica.commit(commit):
                return


def _sizes_and_counts(model: Model) -> tuple[Array, Array]:
    """For each row: about how many bytes it takes in the store, and the sum of its counts."""
    rows = model.state.rows[: model.state.header[0]["rows"]]
    owners, places = cells.live(model.state)
    sizes = rows["live"] * (FIELD_BYTES + rows["length"].astype(np.float64))
    counts = np.bincount(owners, model.state.cells[places, COUNT], len(rows))
    return sizes * (model.stored_bytes / sizes.sum()), counts


def _last_used(store: Store, replica: Replica, rows: int) -> Array:
    """For each row, the last page of lessons that refers to it, or 0."""
    last_used = np.zeros(rows + 1, np.int64)  # the spare place is for features that have no row
    for at, (number, page) in enumerate(pages(store, schema.LESSONS)):
        last_used[replica.model.rows_of(np.frombuffer(decode_page(page).hashes, "<i8"))] = number
        if at % 200 == 199:
            replica.lease.hold()
    return last_used[:rows]
