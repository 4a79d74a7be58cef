"""An event's label as a function of its votes, in whatever order they were consumed."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from streamnb.model.summary import NOTHING
from streamnb.results import OutcomeName

ANONYMOUS = 0
STRUCK = -2  # in place of a choice: strikes out the vote that has the same time and position


class Vote(NamedTuple):
    """Votes sort by time, then by position. A forget is a vote for NOTHING."""

    time: int
    source: int
    offset: int
    by: int
    choice: int


def unstruck(votes: Iterable[Vote]) -> list[Vote]:
    """The votes that still count for something, oldest first."""
    ordered = sorted(votes)
    struck = {vote[:3] for vote in ordered if vote.choice == STRUCK}
    return [vote for vote in ordered if vote[:3] not in struck] if struck else ordered


def latest_choices(votes: Iterable[Vote]) -> dict[int, int]:
    """Each reporter's latest vote, the latest reporter last. An anonymous forget wipes out all before it."""
    latest: dict[int, int] = {}
    for vote in unstruck(votes):
        latest.pop(vote.by, None)
        if vote.choice != NOTHING:
            latest[vote.by] = vote.choice
        elif vote.by == ANONYMOUS:
            latest.clear()
    return latest


def standing(choices: dict[int, int]) -> int:
    """Named reporters outrank the anonymous one, the majority wins, and a tie goes to the latest."""
    named = [choice for by, choice in reversed(choices.items()) if by != ANONYMOUS]
    if len(named) < 2:
        return named[0] if named else choices.get(ANONYMOUS, NOTHING)
    return max(named, key=Counter(named).__getitem__)


def outcome(choice: int, before: int, after: int) -> OutcomeName:
    """`learned` and `relabelled` become `confident` if the model turns out to have nothing to learn."""
    if before == after:
        return "duplicate" if after in (choice, NOTHING) else "overruled"
    return "forgotten" if after == NOTHING else "learned" if before == NOTHING else "relabelled"
