"""The evaluate command."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from typer import Option

from streamnb.cli.options import bundled, file_columns, model_config
from streamnb.cli.stream import File, batches
from streamnb.config import Config, convert
from streamnb.errors import StreamnbError
from streamnb.files import Columns
from streamnb.recipe import Amount
from streamnb.terminal import progress, write

if TYPE_CHECKING:
    from streamnb.evaluation.report import Report

MOST_FOLDS = 100


def _option(help: str, metavar: str | None = None, *flags: str, **more: Any) -> Any:
    return Option(*flags, help=help, metavar=metavar, show_default=False, **more)


@bundled(config=model_config, columns=file_columns)
def evaluate(
    file: File,
    config: Config,
    columns: Columns,
    delay: Annotated[int, _option("Each label comes this many events late.", "N", min=0)] = 0,
    folds: Annotated[
        int | None, _option("Cross-validate, shuffled and stratified, in K folds.", "K", min=2, max=MOST_FOLDS)
    ] = None,
    seed: Annotated[int, _option("For the folds' shuffle. Default: 0.", "N", min=0)] = 0,
    alphas: Annotated[str | None, _option("The alphas to try. Default: 0.01,0.1,1.", "X,Y")] = None,
    rank: Annotated[
        Literal["accuracy", "balanced_accuracy", "auc", "log_loss"],
        _option("By accuracy (default), balanced_accuracy, auc or log_loss.", "MEASURE"),
    ] = "accuracy",
    baseline: Annotated[bool, _option("Try river's logistic regression too, which takes the longest.")] = True,
    every: Annotated[bool, _option("Show every alpha, not only each recipe's best.", None, "--all")] = False,
    as_json: Annotated[bool, _option("Everything, for a program.", None, "--json")] = False,
    html: Annotated[Path | None, _option("Write a report with charts.", "FILE")] = None,
    save_config: Annotated[Path | None, _option("Write the recommended config.", "FILE")] = None,
) -> None:
    """Find which kind and which alpha suit a file's labelled events: classify each, then learn it.

    --kind, --ngrams, --alpha and --set hold a setting fixed. No store is read or written.
    """
    from streamnb.evaluation.page import page
    from streamnb.evaluation.report import compare
    from streamnb.evaluation.sample import read_sample
    from streamnb.evaluation.schedule import Method
    from streamnb.evaluation.trials import ALPHAS

    if delay and folds:
        raise StreamnbError("folds have no order in which a label could be late; give --delay or --folds")
    tried = ALPHAS if alphas is None else convert({"alphas": alphas.split(",")}, dict[str, list[Amount]])["alphas"]
    for output in filter(None, (html, save_config)):
        _check_output(output, file)
    sample, done = read_sample(batches(file, columns)), 0.0
    with progress("evaluating", 1000 * (1 + baseline), "steps") as show:

        def advance(share: float) -> None:
            nonlocal done
            done += share
            show(1, int(1000 * done))

        method = Method(delay, folds, seed)
        report = compare(sample, config, method, alphas=tried, rank=rank, with_baseline=baseline, advance=advance)
    if as_json:
        write(msgspec.json.encode(report) + b"\n")
    else:
        _show(report, every)
    if html:
        _save(html, page(report, "standard input" if str(file) == "-" else file.name))
    if save_config:
        _save(save_config, report.config)


def _show(report: "Report", every: bool) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    from streamnb.evaluation import wording

    console = Console(markup=False, highlight=False, emoji=False)
    name, *figures = wording.HEADINGS
    table = Table(name, *(Column(one, justify="right", no_wrap=True) for one in figures), box=None, pad_edge=False)
    for at, row in enumerate(wording.rows(report, every=every)):
        table.add_row(*row, style="bold" if at == 0 else None)
    for line in wording.summary(report):
        console.print(line if line.isprintable() else repr(line), soft_wrap=True)  # causes quote the file
    console.print("", table, "")
    console.print(*report.notes, f"Recommended config, by {report.rank.replace('_', ' ')}:\n", sep="\n", soft_wrap=True)
    console.print(report.config, end="", soft_wrap=True)


def _check_output(output: Path, file: Path) -> None:
    """Before the work, which may take minutes."""
    if output.is_dir() or not os.access(output if output.exists() else output.parent, os.W_OK):
        raise StreamnbError(f"cannot write {output}; name a file in a folder that exists and that you may write to")
    if output.exists() and file.exists() and output.samefile(file):
        raise StreamnbError(f"{output} is the file being evaluated; write to another")


def _save(output: Path, text: str) -> None:
    try:
        output.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise StreamnbError(f"cannot write {output} ({error.strerror}); choose another place") from None
