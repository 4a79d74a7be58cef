"""What a batch leaves in the journals: receipts, votes, lessons and the causes of its rejects."""

import msgspec
import numpy as np

from streamnb import schema
from streamnb.engine.ledger import DAY, page_number
from streamnb.engine.lessons import write_pages
from streamnb.engine.plan import Plan
from streamnb.engine.replica import Replica
from streamnb.engine.rows import Array, pick
from streamnb.features.arrays import ranges
from streamnb.results import Reject
from streamnb.store.protocol import Append, Commit, Page

PAGE_ROWS = 1000  # a full page is just under one of the allocator's sizes
REJECT_BYTES = 32_000


def record(commit: Commit, plan: Plan, replica: Replica, rejects: list[Reject], now: float) -> None:
    number = page_number(now)
    pages = {schema.RECEIPTS: _pages(plan.receipts(), number)}
    if len(plan.votes):
        pages[schema.LESSONS] = _lessons(plan, max(number, replica.journal(schema.LESSONS, "last") + 1))
        pages[schema.VOTES] = _pages(plan.votes, number)
    # Only the causes: a record's bytes may be somebody's mail.
    pages[schema.REJECTS] = [
        (number, msgspec.json.encode({"position": f"{r.topic}:{r.partition}:{r.offset}", "cause": r.cause}))
        for r in rejects[-50:]
    ]
    for append in trims(replica, now):
        if pages.get(append.journal) or replica.journal(append.journal, "bytes") > append.keep_bytes:
            commit.appends.append(append._replace(pages=pages.get(append.journal, [])))


def trims(replica: Replica, now: float) -> list[Append]:
    """What each journal may keep. Where the budget is tighter than the window, the window shortens."""
    settings, budget = replica.model.settings, replica.budget.lending(replica.model.stored_bytes)
    feedback, undo = (page_number(now - DAY * d) for d in (settings.feedback_window_days, settings.undo_window_days))
    return [
        # A receipt must not outlive its event's votes, or the same label could be learned a second time.
        Append(schema.RECEIPTS, [], budget.receipts, max(feedback, replica.journal(schema.VOTES, "trimmed"))),
        Append(schema.VOTES, [], budget.votes, min(feedback, undo)),
        Append(schema.LESSONS, [], budget.lessons, undo),
        Append(schema.REJECTS, [], REJECT_BYTES, feedback),
    ]


def _pages(rows: Array, number: int) -> list[Page]:
    data, size = rows.view(np.uint8), PAGE_ROWS * rows.itemsize
    return [(number, data[start : start + size].tobytes()) for start in range(0, len(data), size)]


def _lessons(plan: Plan, first: int) -> list[Page]:
    """One for each step that set an event's label, numbered from `first`. The votes are given those numbers."""
    taught_by = plan.links["taught_by"]
    teachers = taught_by[taught_by == plan.links["step"]]
    numbers = np.zeros(len(plan.steps), np.int64)
    numbers[teachers] = first + np.arange(len(teachers))
    plan.votes["lesson"] = np.where(taught_by >= 0, numbers[taught_by], plan.votes["lesson"])
    events, items = plan.features.events, plan.features.items
    taught = plan.steps["event"][teachers]
    added = plan.steps["weight"][teachers] > 0
    starts, sizes = (np.where(added, events[column][taught], 0) for column in ("start", "size"))
    own = ranges(starts, sizes)
    ids = pick(plan.ids, teachers)
    return write_pages(first, ids, sizes, items["hash"][own], items["value"][own])
