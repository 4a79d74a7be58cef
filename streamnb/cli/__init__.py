"""The `streamnb` command. Each command imports what it needs when it runs, so `--help` and `stats` start at once."""

import gc
import logging
import sys
from collections.abc import Callable

import typer

from streamnb.cli import backup, demo, evaluate, forget, mail, report, serve, stream, work
from streamnb.errors import StreamnbError
from streamnb.runtime import suit_batches

app = typer.Typer(
    help="Online Naive Bayes: classify a stream, learn each label exactly once, and undo any of them.",
    epilog="Settings come from flags, then STREAMNB_* variables, then --config. Start with `streamnb demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print local variables, and with them secrets
)
PANELS: dict[str, list[Callable[..., None]]] = {
    "Start here": [demo.demo, evaluate.evaluate],
    "Streams": [stream.run, stream.send, stream.tail],
    "Mail and corrections": [mail.learn, mail.classify, forget.forget],
    "Services": [work.worker, serve.serve, report.stats],
    "Backups": [backup.export, backup.import_, backup.rebuild],
}
for panel, commands in PANELS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("streamnb").setLevel(logging.INFO)
    suit_batches()
    try:
        app(prog_name="streamnb")
    except StreamnbError as error:
        sys.exit(f"streamnb: {error}")
    finally:
        gc.freeze()  # spares the last collection, over everything that Numba has loaded
