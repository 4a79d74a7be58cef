"""Commands that learn and classify mail."""

import functools
import getpass
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer
from typer import Argument, Option

from streamnb.cli.labelling import STANDARD_INPUT, Json, answers, cast, mail_from, say, shown, summarise
from streamnb.cli.options import bundled, model_config, model_flags
from streamnb.config import Config
from streamnb.errors import StreamnbError
from streamnb.mail.stamp import in_brief, stamp, verdict_headers
from streamnb.results import Prediction
from streamnb.terminal import write

if TYPE_CHECKING:
    from streamnb.files.letters import Letters

Paths = Annotated[
    list[Path] | None,
    Argument(help="Messages, mbox files, Maildirs or folders. Default: standard input.", readable=False),
]
EXIT_CODES, UNSURE, OTHER_LABEL = {"ham": 0, "spam": 3}, 4, 5  # 1 is an error, and 2 a usage error


@bundled(config=model_config)
def learn(
    config: Config,
    label: Annotated[str, Option("--label", help="Such as spam or ham.", metavar="LABEL")],
    paths: Paths = None,
    also: Annotated[
        list[str] | None,
        Option(help="Mail with another label, learned in turns: the best way to start a model.", metavar="LABEL=PATH"),
    ] = None,
    by: Annotated[str | None, Option(help="Who says so. Default: your login name.", metavar="NAME")] = None,
    as_json: Json = False,
) -> None:
    """Teach the model that these messages have a label. Doing so twice counts once, and another label replaces it."""
    from streamnb.events import Event, decode

    by = by or _login_name()
    labelled = [*((path, label) for path in paths or [STANDARD_INPUT]), *map(_labelled_path, also or [])]
    if sum(path == STANDARD_INPUT for path, _ in labelled) > 1:
        raise typer.BadParameter("standard input can be read only once")
    for each in {each for _, each in labelled}:
        decode(msgspec.json.encode(Event("any", each, by)))  # refuse now what the engine would reject
    with mail_from(labelled, by=by) as batches:
        summary = cast(config, ((batch.ids, batch.records) for batch in batches))
    summarise(config, "message", summary, as_json=as_json)


def _labelled_path(given: str) -> tuple[Path, str]:
    label, _, path = given.partition("=")
    if not (label and path):
        raise typer.BadParameter("write --also LABEL=PATH, such as --also spam=junk.mbox")
    return Path(os.path.expanduser(path)), label  # not every shell expands a ~ after =


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise StreamnbError("this user has no login name; say who gives the label with --by") from None


@functools.wraps(model_flags)
def _unread(**options: Any) -> dict[str, Any]:
    """The options as given, since a mail must pass through even where they make no config."""
    return options


@bundled(options=_unread)
def classify(
    options: dict[str, Any],
    paths: Paths = None,
    as_json: Json = False,
    explain: Annotated[bool, Option("--explain", help="Add the features that weighed most.")] = False,
    single: Annotated[bool, Option("--single", help="The input is one message, even if it looks like more.")] = False,
    pass_through: Annotated[
        bool, Option("--pass-through", "-p", help="Print one message with verdict headers; on any failure, unchanged.")
    ] = False,
) -> None:
    """Print each message's verdict, probability, id and name.

    One message exits with 0 for ham, 3 for spam, 4 if unsure and 5 for another label; several with 0. Errors exit 1.
    """
    from streamnb.files.letters import letters

    paths = paths or [STANDARD_INPUT]
    if (single or pass_through) and len(paths) > 1:
        raise typer.BadParameter("--single and --pass-through take one message")
    if pass_through:
        _pass_through(_whole(paths[0]), options)
        return
    config, count, last = model_config(**options), 0, None
    with (
        nullcontext(letters([(str(paths[0]), _whole(paths[0]), None)]))
        if single
        else mail_from([(path, None) for path in paths], show_progress=not sys.stdout.isatty())
    ) as batches:
        for names, predictions in _classified(config, batches, explain=explain):
            say(*map(_as_json if as_json else _as_text, names, predictions))
            count, last = count + len(names), predictions[-1]
    if last is None:
        raise StreamnbError("there is no message to classify: the input is empty")
    if count == 1:
        raise typer.Exit(UNSURE if last.unsure else EXIT_CODES.get(str(last.label), OTHER_LABEL))


def _classified(
    config: Config, batches: Iterable["Letters"], *, explain: bool = False
) -> Iterator[tuple[list[str], list[Prediction]]]:
    from streamnb.events import decode
    from streamnb.service import Service

    with Service(config) as service:
        for batch in batches:
            predictions = answers(service, batch.records)  # which leaves the receipts
            if explain:
                predictions = service.predict(list(map(decode, batch.records)), explained=True)
            yield batch.names, predictions
        if sys.stderr.isatty() and (missing := service.missing()):
            typer.echo(f"streamnb: the model {config.model!r}: {missing}", err=True)


def _as_text(name: str, prediction: Prediction) -> str:
    verdict, probability = in_brief(prediction)
    line = f"{shown(verdict)}\t{probability}\t{prediction.id}\t{shown(name)}"
    if not (why := prediction.explanation):
        return line
    weights = [(reason.weight, shown(reason.feature)) for reason in why.supporting + why.opposing]
    weights += [(why.others, "(other features)"), (why.bias, "(bias)")]
    weights += [(prediction.scores[why.label], f"= the score of {shown(why.label)}")]
    return "\n".join([line, *(f"  {weight:+8.3f}  {feature}" for weight, feature in weights)])


def _as_json(name: str, prediction: Prediction) -> str:
    source = name.encode(errors="backslashreplace").decode()  # a file's name need not be text
    return msgspec.json.encode({"source": source} | msgspec.to_builtins(prediction)).decode()


def _whole(path: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()
    except OSError as error:
        raise StreamnbError(f"cannot read {path}: {error.strerror}; give one message that you may read") from None


def _pass_through(raw: bytes, options: dict[str, Any]) -> None:
    """The model runs in another process, so that not even a crash of compiled code can take the mail with it."""
    from streamnb.files.background import in_background

    try:
        with in_background(_stamped, raw, options) as results:
            (raw,) = results
    finally:
        write(raw)


def _stamped(raw: bytes, options: dict[str, Any]) -> Iterator[bytes]:
    from streamnb.files.letters import letters

    for _, (prediction,) in _classified(model_config(**options), letters([("", raw, None)])):
        yield stamp(raw, verdict_headers(prediction))
