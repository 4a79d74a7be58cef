"""Keeping the features inside their budget.

The rarest features go, but never one that a lesson still refers to: undoing that lesson would take out what is no
longer there. So that enough can go, the undo window first shortens until its lessons refer to only part of the budget.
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

PRUNE_TO = 0.8  # of the budget, so that pruning is rare
PROTECTED = 0.4


def prune(store: Store, replica: Replica) -> None:
    """Gives up quietly if another process moves the head; whoever next finds the budget passed tries again."""
    replica.lease.hold()
    replica.sync()
    model, budget = replica.model, replica.budget
    if model.stored_bytes <= budget.features:
        return
    sizes, counts = _sizes_and_counts(model)
    last_used = _last_used(store, model, len(sizes))
    newest_first = np.argsort(-last_used)
    too_many = int(np.searchsorted(np.cumsum(sizes[newest_first]), PROTECTED * budget.features))
    cutoff = int(last_used[newest_first[min(too_many, len(sizes) - 1)]])
    candidates = np.flatnonzero((last_used <= cutoff) & (sizes > 0))
    candidates = candidates[np.argsort(counts[candidates], kind="stable")]  # and of equals, the oldest
    enough = np.searchsorted(np.cumsum(sizes[candidates]), model.stored_bytes - PRUNE_TO * budget.features) + 1
    doomed = model.state.rows["hash"][candidates[:enough]]  # by hash, because rows move when the model is compacted

    share = max(1, store.commit_fields * model.vocabulary * FIELD_BYTES // model.stored_bytes)
    for start in range(0, len(doomed), share):
        commit = Commit(appends=[Append(schema.LESSONS, [], budget.lessons, cutoff)], frees_memory=True)
        commit.increments[schema.STATS, "pruned"] = len(some := doomed[start : start + share])
        replica.lease.hold()
        if start + share >= len(doomed):
            replica.lease.release(commit)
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


def _last_used(store: Store, model: Model, rows: int) -> Array:
    """For each row, the last page of lessons that refers to it, or 0."""
    last_used = np.zeros(rows + 1, np.int64)
    for number, page in pages(store, schema.LESSONS):
        last_used[model.rows_of(np.frombuffer(decode_page(page).hashes, "<i8"))] = number
    return last_used[:rows]
