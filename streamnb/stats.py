"""A model's figures, read from its store. Loads no compiled code, and costs the same whatever the vocabulary."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec

from streamnb import schema
from streamnb.errors import StreamnbError
from streamnb.model.summary import Summary
from streamnb.store.protocol import JOURNALS, Store, Table

RECENT_MINUTES = 60


def read_stats(store: Store, model: str, now: float | None = None) -> dict[str, Any]:
    now = time.time() if now is None else now
    tables = store.tables(schema.MODEL, schema.SUMMARY, schema.CLASSES, schema.STATS, JOURNALS, schema.OFFSETS)
    if not tables[0]:
        raise StreamnbError(f"{store.name} has no model {model!r}; check --store and --model, or feed it some events")
    recipe, settings = schema.manifest(tables[0])
    labels = msgspec.json.decode(tables[1].get(b"summary", b"{}"), type=Summary).labels
    classes, totals, journals, offsets = map(numbers, tables[2:])
    sizes = {
        name: journals[f"{name}:bytes"] for name in (schema.LESSONS, schema.VOTES, schema.RECEIPTS, schema.CHANGES)
    }
    sizes["features"] = totals["feature_bytes"]

    def window(days: float, *names: str) -> float:
        """The window as it really is, which the budget may have shortened."""
        trimmed = max(journals[f"{name}:trimmed"] for name in names)
        return float(f"{min(days, max(0.0, now - trimmed / 1e6) / 86_400):.4g}")

    return {
        "model": model,
        "kind": recipe.kind,
        "version": totals["version"],
        "classes": dict(sorted(classes.items())),
        "features": totals["features"],
        "missing": _missing(classes, [*labels, *settings.priors, *settings.costs]),
        "predictions": totals["predictions"],
        "predicted": group(totals, "predicted"),
        "unsure": totals["unsure"],
        "outcomes": group(totals, "outcome"),
        "rejects": totals["rejects"],
        "quality": quality(totals),
        "recent_quality": quality(recent(store, now)),
        "confusion": _matrix(store, schema.CONFUSION, labels),
        "reports": _matrix(store, schema.REPORTS, labels),
        "memory": {
            "bytes": sum(sizes.values()),
            "budget_bytes": totals["budget_bytes"] or sum(schema.Budget.of(settings)),
            "parts": sizes,
            "pruned_features": totals["pruned"],
            "feedback_window_days": window(settings.feedback_window_days, schema.RECEIPTS),
            "undo_window_days": window(settings.undo_window_days, schema.VOTES, schema.LESSONS),
        },
        "offsets": dict(sorted(offsets.items())),
        "recipe": msgspec.to_builtins(recipe),
        "settings": msgspec.to_builtins(settings),
        "format": schema.FORMAT,
    }


def quality(counts: Counter[str]) -> dict[str, Any]:
    """Ratios of totals. One that has nothing under it is None."""

    def ratio(above: float, below: int, most: float = 1) -> float | None:
        # A label that is taken back leaves the minute of the forget, so a span of minutes can be off either way.
        return min(max(above / below, 0.0), most) if below > 0 else None

    labels = sorted(group(counts, "judged") | group(counts, "called"))
    return {
        "judged": max(0, counts["judged"]),
        "accuracy": ratio(counts["right"], counts["judged"]),
        "precision": {label: ratio(counts[f"right:{label}"], counts[f"called:{label}"]) for label in labels},
        "recall": {label: ratio(counts[f"right:{label}"], counts[f"judged:{label}"]) for label in labels},
        "corrections": max(0, counts["corrections"]),
        "corrections_per_thousand": ratio(1000 * counts["corrections"], counts["predictions"], float("inf")),
    }


def quality_table(store: Store, now: float) -> dict[str, float]:
    """The same ratios, flat, for dashboards that cannot divide."""
    table: dict[str, float] = {}
    for prefix, counts in (("", numbers(store.tables(schema.STATS)[0])), ("recent:", recent(store, now))):
        for name, value in quality(counts).items():
            flat = {f"{name}:{label}": v for label, v in value.items()} if isinstance(value, dict) else {name: value}
            table |= {prefix + key: number for key, number in flat.items() if number is not None}
    return table


def series(store: Store, now: float, minutes: int) -> dict[int, Counter[str]]:
    """The counters of the last minutes, by each minute's first second, oldest first."""
    starts = range(int(now // 60 - minutes + 1) * 60, int(now) + 1, 60)
    return dict(zip(starts, map(numbers, store.tables(*(f"{schema.SERIES}{start}" for start in starts))), strict=True))


def recent(store: Store, now: float) -> Counter[str]:
    total: Counter[str] = Counter()
    for minute in series(store, now, RECENT_MINUTES).values():
        total.update(minute)
    return total


def numbers(table: Table) -> Counter[str]:
    return Counter({name.decode(): int(value) for name, value in table.items()})


def group(counts: Counter[str], prefix: str) -> dict[str, int]:
    """The counters named prefix:NAME, by name."""
    named = ((name.partition(":"), count) for name, count in sorted(counts.items()))
    return {name: count for (start, _, name), count in named if start == prefix and name and count}


def _matrix(store: Store, prefix: str, labels: list[str]) -> dict[str, dict[str, int]]:
    rows = zip(labels, store.tables(*(prefix + label for label in labels)), strict=True)
    return {truth: dict(sorted(cells.items())) for truth, row in sorted(rows) if (cells := +numbers(row))}


def _missing(classes: Counter[str], expected: Iterable[str]) -> str | None:
    """Why there are no verdicts yet, if there are none."""
    if len(classes) > 1:
        return None
    if not classes:
        return "no labels yet; verdicts start once two classes have one"
    (only,) = classes
    others = sorted(set(expected) - {only}) or {"spam": ["ham"], "ham": ["spam"]}.get(only)
    wanted = " or ".join(map(repr, others)) if others else "any other class"
    return f"only {only!r} has been learned; verdicts start with a label of {wanted}"
