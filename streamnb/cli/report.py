"""The stats command."""

from contextlib import closing
from typing import Annotated, Any

import msgspec
from typer import Option

from streamnb.cli.options import bundled, model_config
from streamnb.config import Config
from streamnb.terminal import write


@bundled(config=model_config)
def stats(
    config: Config, as_json: Annotated[bool, Option("--json", help="Everything, for a program.")] = False
) -> None:
    """Show what a model has learned, how well it does, and the memory that it takes."""
    from streamnb.stats import read_stats
    from streamnb.store import open_store

    with closing(open_store(config)) as store:
        figures = read_stats(store, config.model)
    if as_json:
        write(msgspec.json.encode(figures) + b"\n")
    else:
        show_stats(figures)


def show_stats(figures: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    console, quality, memory = (
        Console(markup=False, highlight=False, emoji=False),
        figures["quality"],
        figures["memory"],
    )
    priors, costs = figures["settings"]["priors"], figures["settings"]["costs"]
    named = {*priors, *costs, *(verdict for verdicts in costs.values() for verdict in verdicts)}
    lines = {
        "model": f"{figures['model']} ({figures['kind']}), version {figures['version']:,}",
        "missing": figures["missing"],
        "set, never seen": ", ".join(map(repr, sorted(named - figures["classes"].keys()))),
        "features": f"{figures['features']:,}"
        + f", {memory['pruned_features']:,} pruned" * bool(memory["pruned_features"]),
        "predictions": f"{figures['predictions']:,}, of which {figures['unsure']:,} unsure",
        "labels": ", ".join(f"{count:,} {outcome}" for outcome, count in figures["outcomes"].items()),
        "accuracy": quality["judged"] and f"{_percent(quality['accuracy'])} of {quality['judged']:,} judged",
        "corrections": quality["corrections"] and f"{quality['corrections_per_thousand'] or 0:.3g} per thousand",
        "rejects": figures["rejects"] and f"{figures['rejects']:,}",
        "memory": f"{memory['bytes'] / 2**20:,.1f} MB of {memory['budget_bytes'] / 2**20:,.0f} MB",
        "windows": f"feedback {memory['feedback_window_days']:.3g} days, undo {memory['undo_window_days']:.3g} days",
    }
    summary = Table.grid(Column(style="bold"), padding=(0, 2))
    for name, line in lines.items():
        if line:
            summary.add_row(name, line)
    console.print(summary)
    headings = ("in the counts", "predicted", "precision", "recall")
    classes = Table("class", *(Column(heading, justify="right") for heading in headings), box=None, pad_edge=False)
    for label, events in figures["classes"].items():
        ratios = (_percent(quality[measure].get(label)) for measure in ("precision", "recall"))
        shown = label if label.isprintable() else repr(label)  # no label gets to drive the terminal
        classes.add_row(shown, f"{events:,}", f"{figures['predicted'].get(label, 0):,}", *ratios)
    if classes.rows:
        console.print("", classes)


def _percent(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.1%}"
