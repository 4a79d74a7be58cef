"""Small readings from the store. None of them touches a table of features."""

from collections import Counter, deque
from typing import Any

import msgspec

from streamnb import schema, stats
from streamnb.engine.counters import BINS
from streamnb.log.protocol import Span
from streamnb.store.protocol import Store, pages

KEPT_REJECTS = 200
_PLOTTED = ("predictions", "judged", "right", "corrections", "rejects")


def minutes(store: Store, now: float) -> list[dict[str, Any]]:
    """The last hour, oldest minute first."""
    return [
        {"time": start, "seconds": min(60, now - start), "predicted": stats.group(counts, "predicted")}
        | {name: counts[name] for name in _PLOTTED}
        for start, counts in stats.series(store, now, stats.RECENT_MINUTES).items()
    ]


def calibration(store: Store) -> list[dict[str, float]]:
    """For each band of confidence, how often the verdict was right."""
    sums = stats.numbers(store.tables(schema.CALIBRATION)[0])
    return [
        {"judged": n, "confidence": sums[f"millionths:{band}"] / 1e6 / n, "accuracy": sums[f"right:{band}"] / n}
        for band in range(BINS)
        if (n := sums[f"judged:{band}"]) > 0
    ]


def partitions(store: Store, spans: dict[str, Span]) -> list[dict[str, Any]]:
    offsets, marks = store.tables(schema.OFFSETS, schema.COMMITS)
    found = []
    for source, span in spans.items():
        offset, mark = int(offsets.get(source.encode(), span.first)), marks.get(source.encode())
        committed = int(mark.partition(b"-")[0]) / 1000 if mark else None
        found.append({"source": source, "offset": offset, "lag": max(0, span.end - offset), "committed": committed})
    return found


class Rejects:
    """Follows the journal of rejects, which is short."""

    def __init__(self) -> None:
        self._cursor = 0
        self._kept: deque[dict[str, Any]] = deque(maxlen=KEPT_REJECTS)

    def follow(self, store: Store) -> list[dict[str, Any]]:
        """The latest reject of each cause, newest first, with how many of the recent ones had that cause."""
        for number, page in pages(store, schema.REJECTS, self._cursor):
            self._kept.appendleft(msgspec.json.decode(page) | {"time": number / 1e6})
            self._cursor = number
        latest = {reject["cause"]: reject for reject in reversed(self._kept)}
        return [latest[cause] | {"count": count} for cause, count in Counter(r["cause"] for r in self._kept).items()]
