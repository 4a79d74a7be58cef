"""Options that several commands share. A *bundle* is a function from some options to one argument of a command."""

import functools
import inspect
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from streamnb import config
from streamnb.config import Config
from streamnb.errors import StreamnbError
from streamnb.files import Columns
from streamnb.recipe import KindName

Command = Callable[..., Any]


def bundled(**bundles: Command) -> Callable[[Command], Command]:
    """Replace each named argument of a command by the options of its bundle."""

    def decorate(command: Command) -> Command:
        options = {name: inspect.signature(bundle).parameters for name, bundle in bundles.items()}

        @functools.wraps(command)
        def with_bundles(**given: Any) -> Any:
            made = {name: bundles[name](**{key: given.pop(key) for key in keys}) for name, keys in options.items()}
            return command(**given, **made)

        own = [p for p in inspect.signature(command).parameters.values() if p.name not in bundles]
        every = [p.replace(kind=p.KEYWORD_ONLY) for p in own + [p for some in options.values() for p in some.values()]]
        with_bundles.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        with_bundles.__annotations__ = {p.name: p.annotation for p in every}
        return with_bundles

    return decorate


def _model(flag: str, help: str, metavar: str | None = None) -> Any:
    return Option(flag, help=help, metavar=metavar, rich_help_panel="Model", show_default=False)


def model_flags(
    model: Annotated[str | None, _model("--model", "The model's name. Default: default.", "NAME")] = None,
    store: Annotated[
        str | None,
        _model("--store", "memory, a SQLite file or redis://... Default: a file in your data folder.", "STORE"),
    ] = None,
    kafka: Annotated[str | None, _model("--kafka", "Kafka's brokers. Default: the embedded log.", "HOST:PORT")] = None,
    config_file: Annotated[Path | None, _model("--config", "A TOML file of settings.", "FILE")] = None,
    kind: Annotated[KindName | None, _model("--kind", "A new model's recipe. Default: auto.")] = None,
    ngrams: Annotated[int | None, _model("--ngrams", "For a new textbook model: 2 adds word pairs.", "N")] = None,
    alpha: Annotated[float | None, _model("--alpha", "Smoothing. Default: 1.", "X")] = None,
    others: Annotated[
        list[str] | None, _model("--set", "Any other setting, as in TOML: --set priors.spam=0.1", "KEY=VALUE")
    ] = None,
) -> dict[str, Any]:
    """The arguments of `config.load`."""
    try:
        settings = tomllib.loads("\n".join(map(_as_toml, others or [])))
    except tomllib.TOMLDecodeError as error:
        raise StreamnbError(f"cannot read --set ({error}); write KEY=VALUE, each key once") from None
    named = {"model": model, "store": store, "kafka": kafka, "kind": kind, "ngrams": ngrams, "alpha": alpha}
    return settings | {key: value for key, value in named.items() if value is not None} | {"path": config_file}


@functools.wraps(model_flags)
def model_config(**options: Any) -> Config:
    return config.load(**model_flags(**options))


def _as_toml(setting: str) -> str:
    """A value that is no TOML is a string that has lost its quotes to the shell."""
    try:
        tomllib.loads(setting)
    except tomllib.TOMLDecodeError:
        key, equals, value = setting.partition("=")
        return f"{key}{equals}'''{value}'''"
    return setting


def _file(help: str, metavar: str | None = None) -> Any:
    return Option(help=help, metavar=metavar, rich_help_panel="File", show_default=False)


def file_columns(
    label_column: Annotated[str | None, _file("The column with the label. Default: label.", "NAME")] = None,
    id_column: Annotated[str | None, _file("The column with the id. Default: id.", "NAME")] = None,
    text_column: Annotated[str | None, _file("The column with the text. Default: text.", "NAME")] = None,
    format: Annotated[str | None, _file("jsonl, csv or tsv, if the name does not tell.", "FORMAT")] = None,
    delimiter: Annotated[str | None, _file("What parts the cells, if the header does not tell.", "CHAR")] = None,
    encoding: Annotated[str | None, _file("Such as cp1252 or utf-16. Default: UTF-8.", "NAME")] = None,
    decimal: Annotated[str | None, _file("The decimal mark, where numbers hold commas.", "CHAR")] = None,
    quotes: Annotated[bool, _file("Whether quotation marks enclose cells.")] = True,
) -> Columns:
    return Columns(label_column, id_column, text_column, format, delimiter, encoding, decimal, quotes)
