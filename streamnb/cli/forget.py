"""The command that takes labels back."""

import re
import time
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from typer import Argument, BadParameter, Option

from streamnb.cli.labelling import Json, Votes, cast, counted, mail_from, say, shown, summarise
from streamnb.cli.options import bundled, model_config
from streamnb.config import Config

if TYPE_CHECKING:
    from streamnb.events import Event
    from streamnb.retraction import Change

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
BATCH_VOTES = 5000


def milliseconds(moment: str) -> int:
    if ago := re.fullmatch(r"([0-9]{1,9})([smhd])", moment):
        return int(1000 * (time.time() - int(ago[1]) * SECONDS[ago[2]]))
    try:
        return round(1000 * datetime.fromisoformat(moment).timestamp())
    except (ValueError, OverflowError):
        raise BadParameter("write a time as 2026-03-01, 2026-03-01T14:30Z, or an age as 90m, 12h, 3d") from None


def _moment(help: str) -> Any:
    return Option(help=help, parser=milliseconds, metavar="TIME")


@bundled(config=model_config)
def forget(
    config: Config,
    paths: Annotated[
        list[Path] | None, Argument(help="Messages, mbox files or Maildirs; - for standard input.", readable=False)
    ] = None,
    ids: Annotated[list[str] | None, Option("--id", help="An event's id. May be repeated.", metavar="ID")] = None,
    by: Annotated[str | None, Option(help="Only this reporter's labels.", metavar="NAME")] = None,
    since: Annotated[int | None, _moment("Labels given from then on: 2026-03-01T14:30, or an age such as 2h.")] = None,
    until: Annotated[int | None, _moment("Labels given before then.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Take labels back: those of some messages or ids, or else all of a reporter or of a time range.

    Labels that the removed ones had displaced come back.
    """
    has_range = since is not None or until is not None
    if bool(paths) + bool(ids) + has_range > 1:
        raise BadParameter("choose one of PATHS, --id, and --since with --until")
    if by == "":  # an unset shell variable must not mean everybody
        raise BadParameter("--by is empty")
    if since is not None and until is not None and since >= until:
        raise BadParameter("--since must be earlier than --until")
    if paths:
        _forget_mail(config, paths, by, dry_run, as_json)
    elif ids:
        _forget_ids(config, ids, by, dry_run, as_json)
    elif by or has_range:
        _forget_in_bulk(config, by, since, until, dry_run, as_json)
    else:
        raise BadParameter("say what to forget: PATHS (- for standard input), --id, --by, --since or --until")


def _forget_mail(config: Config, paths: list[Path], by: str | None, dry_run: bool, as_json: bool) -> None:
    with mail_from([(path, None) for path in paths], forget=True, by=by) as batches:
        if dry_run:
            ids = [id for batch in batches for id in batch.ids]
        else:
            summary = cast(config, ((batch.ids, batch.records) for batch in batches))
    if dry_run:
        _preview(config, "message", ids, by, as_json)
    else:
        summarise(config, "message", summary, as_json=as_json)


def _forget_ids(config: Config, ids: list[str], by: str | None, dry_run: bool, as_json: bool) -> None:
    from streamnb.events import Event, decode

    events = [decode(msgspec.json.encode(Event(id, by=by, forget=True))) for id in ids]  # refuses an unusable id
    if dry_run:
        _preview(config, "id", ids, by, as_json)
    else:
        summarise(config, "id", cast(config, _batches(events)), as_json=as_json)


def _forget_in_bulk(
    config: Config, by: str | None, since: int | None, until: int | None, dry_run: bool, as_json: bool
) -> None:
    from streamnb.retraction import open_history

    with open_history(config) as history:
        retractions, changes = history.strike(by, since, until)
    if dry_run:
        _show(config, "vote", len(retractions), changes, as_json)
    else:
        summarise(config, "vote", cast(config, _batches(retractions)), as_json=as_json)


def _batches(events: Sequence["Event"]) -> Votes:
    for start in range(0, len(events), BATCH_VOTES):
        some = events[start : start + BATCH_VOTES]
        yield [str(event.id) for event in some], list(map(msgspec.json.encode, some))


def _preview(config: Config, noun: str, ids: list[str], by: str | None, as_json: bool) -> None:
    from streamnb.retraction import open_history

    with open_history(config) as history:
        _show(config, noun, len(ids), history.after_forget(ids, by), as_json)


def _show(config: Config, noun: str, count: int, changes: list["Change"], as_json: bool) -> None:
    if as_json:
        listed = [change._asdict() for change in changes]
        say(msgspec.json.encode({"model": config.model, f"{noun}s": count, "changes": listed}).decode())
    else:
        lines = [f"{shown(id)}\t{shown(was or '(none)')} -> {shown(now or '(none)')}" for id, was, now in changes]
        say(*lines, f"dry run: forgetting {counted(count, noun)} would change {counted(len(changes), 'label')}")
