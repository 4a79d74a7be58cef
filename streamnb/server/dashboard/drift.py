"""Drift: river's ADWIN over whether each fair label agreed with the verdict that was served.

It follows the votes journal, starting an hour before its end. Work is bounded: when labels come faster than a refresh
reads them, it skips ahead, and so judges a sample.
"""

from collections import deque
from itertools import pairwise
from typing import Any

import numpy as np

from streamnb import schema
from streamnb.engine.rows import FAIR, VOTE, Array
from streamnb.model.summary import NOTHING
from streamnb.store.protocol import JOURNALS, Store

HISTORY = 3600 * 10**6  # pages are numbered by the microsecond
MOST_ROWS, MOST_READS, PAGES_A_READ = 20_000, 32, 32
MOST_POINTS, FIRST_BLOCK, LARGEST_BLOCK = 120, 10, 1280
REMEMBERED_EVENTS = 50_000


class Drift:
    def __init__(self) -> None:
        self._cursor, self._is_sample = 0, False
        self._detector: Any = None
        self._events = np.zeros(0, np.int64)
        self._judged, self._right, self._block = 0, 0, FIRST_BLOCK
        self._points: list[tuple[int, int, float]] = []  # labels judged, how many were right, and ADWIN's estimate
        self._changes: deque[dict[str, Any]] = deque(maxlen=50)

    def fetch(self, store: Store) -> list[tuple[float, Array]]:
        """The votes since the last call, each page with its time."""
        last = int(store.get(JOURNALS, [f"{schema.VOTES}:last".encode()])[0] or 0)
        self._cursor = min(last, max(self._cursor, last - HISTORY))
        found: list[tuple[float, Array]] = []
        for _ in range(MOST_READS):
            if self._cursor >= last or not (some := store.read(schema.VOTES, self._cursor, PAGES_A_READ)):
                return found
            found += [(number / 1e6, np.frombuffer(page, VOTE)) for number, page in some]
            self._cursor = some[-1][0]
            if sum(len(votes) for _, votes in found) >= MOST_ROWS:
                break
        if self._cursor < last:
            self._cursor, self._is_sample = (self._cursor + last) // 2, True
        return found

    def digest(self, pages: list[tuple[float, Array]]) -> dict[str, Any]:
        """Judge what `fetch` gave. Needs no store; the first label loads river, which takes seconds."""
        if pages:
            votes = np.concatenate([votes for _, votes in pages])
            times = np.repeat([time for time, _ in pages], [len(votes) for _, votes in pages])
            chosen = self._first_fair(votes)
            rights = votes["served"][chosen] == votes["standing"][chosen]
            for time, is_right in zip(times[chosen].tolist(), rights.tolist(), strict=True):
                self._judge(time, is_right)
        return {
            "judged": self._judged,
            "is_sample": self._is_sample,
            "estimate": self._detector.estimation if self._judged else None,
            "points": [
                (judged, (right - right_before) / (judged - before), estimate)
                for (before, right_before, _), (judged, right, estimate) in pairwise(self._points)
            ],
            "changes": list(self._changes),
        }

    def _first_fair(self, votes: Array) -> Array:
        """An event counts once, however many votes it gets."""
        has_both = (votes["served"] != NOTHING) & (votes["standing"] != NOTHING)
        fair = np.flatnonzero(has_both & (votes["flags"] & FAIR > 0) & ~np.isin(votes["event"], self._events))
        first: Array = np.sort(fair[np.unique(votes["event"][fair], return_index=True)[1]])
        self._events = np.concatenate([self._events, votes["event"][first]])[-REMEMBERED_EVENTS:]
        return first

    def _judge(self, time: float, is_right: bool) -> None:
        if self._detector is None:
            from river.drift import ADWIN

            self._detector, self._points = ADWIN(), [(0, 0, 0.0)]
        before = self._detector.estimation
        self._detector.update(float(is_right))
        self._judged, self._right = self._judged + 1, self._right + is_right
        if self._detector.drift_detected:
            fell = self._detector.estimation < before
            self._changes.append({"judged": self._judged, "time": time, "before": before, "fell": fell})
        if self._judged - self._points[-1][0] >= self._block:
            self._points.append((self._judged, self._right, self._detector.estimation))
        if len(self._points) > MOST_POINTS and self._block < LARGEST_BLOCK:
            self._points, self._block = self._points[::2], 2 * self._block
        elif len(self._points) > MOST_POINTS:
            del self._points[0]
