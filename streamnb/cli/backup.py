"""Commands that save a model and bring it back: export, import and rebuild."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from streamnb.cli.labelling import counted
from streamnb.cli.options import bundled, model_config
from streamnb.config import Config
from streamnb.errors import StreamnbError
from streamnb.log import open_log
from streamnb.stats import read_stats
from streamnb.store import open_store
from streamnb.store.protocol import Store
from streamnb.terminal import progress, write

STANDARD = Path("-")
AcceptGap = Annotated[bool, Option("--accept-gap", help="Go on although the log no longer holds all that is needed.")]


@bundled(config=model_config)
def export(
    config: Config, file: Annotated[Path, Argument(help="- is standard output.", metavar="[FILE]")] = STANDARD
) -> None:
    """Write one consistent snapshot of a model, with its label records and offsets. Workers may go on meanwhile."""
    if file == STANDARD and sys.stdout.isatty():
        raise StreamnbError("a snapshot is not for a terminal; name a file, or redirect the output")
    from streamnb.backup import archive
    from streamnb.backup.capture import capture

    with closing(open_store(config)) as store:
        if file.exists() and Path(config.store).expanduser().resolve() == file.resolve():
            raise StreamnbError(f"{file} is the store itself; name another file for the snapshot")
        with _file_errors("write", file), nullcontext() if file == STANDARD else archive.replacing(file) as output:
            for frame in archive.encode(capture(store, config.model)):
                (output.write if output else write)(frame)


@bundled(config=model_config)
def import_(
    file: Annotated[Path, Argument(help="From `streamnb export`; - for standard input.", metavar="FILE")],
    config: Config,
    replace: Annotated[bool, Option("--replace", help="Overwrite a model that has learned something.")] = False,
    replay: Annotated[bool, Option("--replay", help="Learn what the log has had since the snapshot.")] = False,
    from_now: Annotated[bool, Option("--from-now", help="Skip all that the log holds now.")] = False,
    accept_gap: AcceptGap = False,
) -> None:
    """Make a snapshot the model, in any store and under any name. Running workers change over by themselves."""
    if replay and from_now:
        raise StreamnbError("--replay and --from-now contradict each other; pass one of them")
    from streamnb.backup import archive
    from streamnb.backup.restore import restore

    with (
        _file_errors("read", file),
        nullcontext(sys.stdin.buffer) if file == STANDARD else file.open("rb") as source,
        closing(open_store(config)) as store,
        closing(open_log(config)) as log,
    ):
        restore(
            config,
            store,
            log,
            archive.decode(source, "standard input" if file == STANDARD else str(file)),
            start="replay" if replay else "from-now" if from_now else None,
            ask=_ask if sys.stdin.isatty() else None,
            replace=replace,
            accept_gap=accept_gap,
        )
        typer.echo(f"imported {_described(store, config)}", err=True)


def _time(help: str) -> Any:
    return Option(help=help, metavar="TIME", parser=datetime.fromisoformat, show_default=False)


@bundled(config=model_config)
def rebuild(
    config: Config,
    without_reporter: Annotated[
        list[str] | None, Option(help="Leave out this reporter's votes. May be repeated.", metavar="NAME")
    ] = None,
    without_since: Annotated[datetime | None, _time("Leave out votes from then on: 2027-01-31T14:00Z.")] = None,
    without_until: Annotated[datetime | None, _time("Leave out votes before then.")] = None,
    accept_gap: AcceptGap = False,
) -> None:
    """Learn the model again from its log, perhaps with another --kind, and then swap it in. Publishes nothing.

    A vote is left out if it meets all the conditions that are given. A time without a zone is local.
    """
    if without_since and without_until and without_since.timestamp() >= without_until.timestamp():
        raise StreamnbError("--without-since is not before --without-until; swap them")
    from streamnb.backup.rebuild import Rebuild
    from streamnb.backup.relearn import Without

    without = Without(frozenset(without_reporter or ()), without_since, without_until)
    with closing(open_store(config)) as store, closing(open_log(config)) as log:
        job = Rebuild(config, store, log, accept_gap=accept_gap)
        with progress("rebuilding", job.records, "records") as advance:
            tally = job.run(without if any(without) else None, advance)
        said = f"rebuilt {_described(store, config)}, from {tally.records:,} records"
        said += f"; left out {counted(tally.left_out, 'vote')}" if any(without) else ""
        said += f"; left {job.unanswered:,} records that have no result yet to the workers" if job.unanswered else ""
        typer.echo(said, err=True)


def _ask() -> Literal["replay", "from-now"]:
    question = "The snapshot has workers' offsets. Replay the log from them? (No: go on from now)"
    return "replay" if typer.confirm(question, default=None, err=True) else "from-now"


def _described(store: Store, config: Config) -> str:
    stats = read_stats(store, config.model)
    events = sum(stats["classes"].values())
    return f"the {stats['kind']} model {config.model!r}: {events:,} events, {stats['features']:,} features"


@contextmanager
def _file_errors(verb: str, file: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StreamnbError(f"cannot {verb} {file} ({error.strerror}); check the path and the disk") from None
