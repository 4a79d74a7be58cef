"""Commands that move events and results: run, send and tail."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer
from typer import Argument, Option

from streamnb.cli.options import bundled, file_columns, model_config
from streamnb.config import Config
from streamnb.files import Batch, Columns, read_events
from streamnb.log.protocol import topic_of
from streamnb.mapping import spelling
from streamnb.results import Reject
from streamnb.terminal import progress, size_of, until_stopped, write

File = Annotated[Path, Argument(help="JSON Lines, CSV or TSV, gzipped or not; - for standard input.", metavar="FILE")]
_lines = msgspec.json.Encoder().encode_lines


@bundled(config=model_config, columns=file_columns)
def run(file: File, config: Config, columns: Columns) -> None:
    """Stream a file through a model: classify each event, then learn its label.

    Results go to standard output as JSON Lines, in order, and records that cannot be used to standard error.
    """
    from streamnb.engine.answers import REJECT
    from streamnb.service import Service

    read = rejected = 0
    with Service(config) as service:
        for batch in batches(file, columns, show_progress=not sys.stdout.isatty()):
            read += len(batch.records)
            for answered in service.answer(batch.records):
                if answered.rejects:
                    rejected += len(answered.rejects)
                    lines = [batch.lines[at] for at in answered.records[answered.kinds == REJECT]]
                    write(_lines(map(_at_line, answered.rejects, lines)), to_errors=True)
                write(answered.sheet.text)
        write(_lines(service.settle(give_up=config.store == "memory")))
        if sys.stderr.isatty():  # elsewhere it holds rejects only
            if rejected:
                typer.echo(f"streamnb: {rejected:,} of {read:,} records were rejected", err=True)
            if missing := service.missing():
                typer.echo(f"streamnb: {missing} (see --label-column)", err=True)


@bundled(config=model_config, columns=file_columns)
def send(
    file: File,
    config: Config,
    columns: Columns,
    topic: Annotated[str, Option(help="events, feedback, or the name of any topic.", metavar="NAME")] = "events",
    key: Annotated[str, Option(help="The field that gives each record its key.", metavar="FIELD")] = "id",
) -> None:
    """Put a file's events on a topic, for workers to take."""
    from streamnb.client import Client

    topic = {"events": config.topics.events, "feedback": config.topics.feedback}.get(topic, topic)
    keyed = msgspec.json.Decoder(msgspec.defstruct("Keyed", [("key", Any, None)], rename={"key": key}))

    def key_of(record: bytes) -> bytes | None:
        try:
            found = keyed.decode(record).key  # type: ignore[attr-defined]
        except (msgspec.DecodeError, ValueError, RecursionError):
            return None  # a worker will reject it, with the cause
        return None if found is None else spelling(found).encode()[:1000]

    sent = refused = 0
    with Client(config) as client:
        for batch in batches(file, columns):
            too_large = client.publish(topic, list(map(key_of, batch.records)), batch.records)
            for at in too_large:
                limit = f"{client.log.record_bytes:,} bytes that {client.log.name} takes"
                typer.echo(f"streamnb: line {batch.lines[at]} is over the {limit}, and was not sent", err=True)
            sent, refused = sent + len(batch.records) - len(too_large), refused + len(too_large)
    typer.echo(f"sent {sent:,} records to {topic}", err=True)
    raise typer.Exit(1 if refused else 0)


@bundled(config=model_config)
def tail(
    config: Config,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on printing results as they come.")] = False,
    last: Annotated[
        int | None, Option("--last", "-n", min=0, help="Only the last N of each partition.", metavar="N")
    ] = None,
) -> None:
    """Print the predictions and outcomes that workers have published, and their rejects to standard error."""
    from streamnb.client import Client

    with Client(config) as client:
        if last is not None:
            client.skip_results(keep=last)
        for records in until_stopped(client.result_records(timeout=None if follow else 0)):
            write(b"\n".join([*records.values, b""]), to_errors=topic_of(records.source) == config.topics.rejects)


def batches(file: Path, columns: Columns, *, show_progress: bool = True) -> Iterator[Batch]:
    """A file's events until it ends or SIGTERM comes, with progress on a terminal."""
    read = 0

    def note(bytes_read: int) -> None:
        nonlocal read
        read = bytes_read

    with progress(file.name, size_of(file), show=show_progress) as advance:
        for batch in until_stopped(read_events(file, columns, note)):
            yield batch
            advance(len(batch.records), read)


def _at_line(reject: Reject, line: int) -> dict[str, Any]:
    """In a file, a record's position is its line."""
    fields: dict[str, Any] = msgspec.to_builtins(reject)
    return {"line": line} | {name: fields[name] for name in fields if name not in ("topic", "partition", "offset")}
