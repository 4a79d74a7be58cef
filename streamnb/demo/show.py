"""The demo from start to end, and what it says."""

import logging
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from streamnb.config import Config
from streamnb.demo.player import flowing, own_config, play
from streamnb.demo.streams import Stream
from streamnb.errors import StreamnbError
from streamnb.terminal import progress

HOST = "127.0.0.1"
_console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def show(streams: Sequence[Stream], flags: dict[str, Any], *, serve: bool | None, port: int) -> None:
    logging.getLogger("streamnb").setLevel(logging.WARNING)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the folder is removed
    with tempfile.TemporaryDirectory(prefix="streamnb-demo-") as folder:
        plays = [(stream, own_config(stream, flags, Path(folder))) for stream in streams]
        _console.print("Each event goes through the log to a worker, which classifies it and then learns its label.")
        _console.print("Kernels compile on first use, which can take a minute. Later runs start at once.", style="dim")
        for stream, config in plays:
            with progress(stream.name, stream.size) as advance:
                stats = play(stream, config, advance)
            _console.print(f"\n{config.model}", style="bold cyan", end="")
            _console.print(f": {stream.about}", *summary(stats), sep="\n  ")
        if flags.get("kafka") or not plays[0][1].store.startswith(folder):
            _console.print("\nWhat these models wrote to your --store or --kafka stays there.", style="dim")
        if sys.stdout.isatty() if serve is None else serve:
            _serve(plays, port)
        else:
            _console.print("\nTo watch it on the dashboard, run `streamnb demo` in a terminal, or add --serve.")


def summary(stats: dict[str, Any]) -> Iterator[str]:
    quality, classes = stats["quality"], len(stats["classes"])
    yield f"{stats['predictions']:,} events, {classes:,} classes, {stats['features']:,} features, kind {stats['kind']}"
    if stats["missing"]:
        yield stats["missing"]
    if quality["judged"]:
        largest = max(sum(row.values()) for row in stats["confusion"].values()) / quality["judged"]
        yield (
            f"{quality['accuracy']:.1%} right on {quality['judged']:,} labels, each before it was learned; "
            f"always guessing the largest class scores {largest:.1%}"
        )
    if quality["corrections"]:
        yield f"wrong verdicts corrected by feedback: {quality['corrections']:,}"
    if stats["rejects"]:
        yield f"records rejected, while the stream went on: {stats['rejects']:,}; the latest: {stats['cause']}"


def _serve(plays: Sequence[tuple[Stream, Config]], port: int) -> None:
    from streamnb.server.listener import listen
    from streamnb.server.serve import serve

    try:
        listen(HOST, port, needs=None).close()
    except StreamnbError:
        port = 0  # any free one

    def announce(url: str) -> None:
        _console.print(f"\nDashboard: {url}", style="bold")
        _console.print("Events keep flowing; recorded ones come again without their labels. Ctrl-C stops.")

    with flowing(plays, _console.print):
        serve([config for _, config in plays], host=HOST, port=port, on_ready=announce)
