"""Settings: from flags, then STREAMNB_* variables, then a TOML file."""

import difflib
import os
import re
import string
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct, field
from platformdirs import user_data_path

from streamnb.errors import StreamnbError
from streamnb.mapping import Mapping
from streamnb.recipe import KindName, Positive, Recipe, Settings

NAME_PATTERN = r"\A[A-Za-z0-9._-]{1,200}\Z"
Name = Annotated[str, Meta(pattern=NAME_PATTERN)]
T = TypeVar("T")


class Topics(Struct, frozen=True, forbid_unknown_fields=True):
    events: Name
    feedback: Name
    predictions: Name
    outcomes: Name
    rejects: Name
    direct: Name  # what a front end answered itself, kept for feedback by id and for a rebuild


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """One model and where it lives. Make one with `load`."""

    model: Name
    store: str
    topics: Topics
    group: str
    kafka: str | None = None
    key_prefix: Annotated[str, Meta(pattern=r"\A[^{}]+\Z")] = "streamnb"
    partitions: Annotated[int, Meta(ge=1)] = 4
    log_mb: Positive = 512
    rdkafka: dict[str, str | int | float | bool] = {}
    mappings: dict[Name, Mapping] = {}
    # Only what the user spelt out: the rest stays as the store has it.
    recipe: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if re.fullmatch(r"[\w.-]+:\d+", self.store):
            raise ValueError(f"the store {self.store} looks like a server, not a file: write redis://{self.store}")
        if len(set(names := msgspec.structs.astuple(self.topics))) < len(names):
            raise ValueError("each of a model's topics needs a name of its own")
        if own := set(self.mappings) & set(names) - {self.topics.events, self.topics.feedback}:
            raise ValueError(f"{min(own)} cannot be mapped, since the model would read its own results")

    def __repr__(self) -> str:
        return f"Config(model={self.model!r})"  # the other fields may hold secrets

    @property
    def event_topics(self) -> list[str]:
        """The input topics that are meant for content."""
        mapped = [topic for topic, mapping in self.mappings.items() if mapping.gives_content]
        return [topic for topic in dict.fromkeys([self.topics.events, *mapped]) if topic != self.topics.feedback]

    @property
    def inputs(self) -> list[str]:
        """The topics that feed the model. Feedback comes last, so that it finds the events of its own batch."""
        return list(dict.fromkeys([*self.event_topics, *self.mappings, self.topics.feedback]))


def load(path: Path | str | None = None, **flags: Any) -> Config:
    """The config of one model. A flag that is None counts as not given."""
    document, given = _read(path), _environment() | {key: value for key, value in flags.items() if value is not None}
    sections = document.pop("models", {})
    model = given.get("model") or document.get("model") or next(iter(sections), "default")
    if not re.match(NAME_PATTERN, str(model)):
        raise StreamnbError(f"{model!r} cannot name a model, or its topics; use letters, digits, '.', '_' and '-'")
    if sections and model not in sections:
        raise StreamnbError(f"the config has no [models.{model}]; pass --model with one of: {', '.join(sections)}")
    values: dict[str, Any] = {"store": str(data_folder() / "streamnb.db"), "group": f"streamnb.{model}"}
    values["topics"] = {role: f"streamnb.{model}.{role}" for role in Topics.__struct_fields__}
    for layer in (document, sections.get(model, {}), given, {"model": model}):
        for key, value in layer.items():
            merges = isinstance(value, dict) and isinstance(values.get(key), dict)
            values[key] = values[key] | value if merges else value
    values["recipe"] = {key: values.pop(key) for key in Recipe.__struct_fields__ if key in values}
    values["settings"] = {key: values.pop(key) for key in Settings.__struct_fields__ if key in values}
    convert(values["settings"], Settings)
    if values["recipe"].get("kind", "auto") not in (kinds := get_args(KindName)):
        raise StreamnbError(f"there is no kind {values['recipe']['kind']!r}; choose one of {', '.join(kinds)}")
    return convert(values, Config)


def load_all(path: Path | str | None = None, **flags: Any) -> list[Config]:
    """A config for each [models.NAME] of the file, unless a flag or a variable picks one model."""
    picked = flags.get("model") or os.environ.get("STREAMNB_MODEL")
    names = [picked] if picked else list(_read(path).get("models", [None]))
    configs = [load(path, **flags | {"model": name}) for name in names]
    topics = [topic for config in configs for topic in config.inputs]
    if shared := {topic for topic in topics if topics.count(topic) > 1}:
        raise StreamnbError(f"an input topic feeds one model, but {min(shared)} is given to several")
    return configs


def require_shared_log(config: Config) -> None:
    if config.store == "memory" and not config.kafka:
        raise StreamnbError("with the store in memory no other process can reach the log; give a file as --store")


def convert(values: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert(values, shape, strict=False)
    except msgspec.ValidationError as error:
        names = [*Config.__struct_fields__, *Recipe.__struct_fields__, *Settings.__struct_fields__]
        unknown = re.search(r"unknown field `(.*)`$", str(error))
        near = difflib.get_close_matches(unknown[1], names, 2) if unknown else []
        cure = f"did you mean {' or '.join(sorted(near))}?" if near else "see docs/configuration.md"
        raise StreamnbError(f"bad setting: {str(error).replace('$.', '')}; {cure}") from None


def data_folder() -> Path:
    return user_data_path("streamnb", appauthor=False)


def _read(path: Path | str | None) -> dict[str, Any]:
    if not (path := path or os.environ.get("STREAMNB_CONFIG")):
        return {}
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise StreamnbError(f"cannot read the config {path}: {error.strerror}; correct --config") from None
    except ValueError as error:
        raise StreamnbError(f"cannot read the config {path} as TOML in UTF-8: {error}") from None
    convert({"models": document.get("models", {})}, dict[str, dict[str, dict[str, Any]]])
    for section in (document, *document.get("models", {}).values()):
        if "store" in section:
            section["store"] = _expand(section["store"])
        if isinstance(section.get("rdkafka"), dict):
            section["rdkafka"] = {key: _expand(value) for key, value in section["rdkafka"].items()}
    return document


def _expand(value: Any) -> Any:
    """Fill ${NAME} from the environment, so that no secret need stand in the file."""
    try:
        return string.Template(value).substitute(os.environ) if isinstance(value, str) else value
    except KeyError as error:
        raise StreamnbError(f"the config uses the variable {error.args[0]}; set it in the environment") from None
    except ValueError:
        raise StreamnbError("the config has a $ that starts no ${NAME}; write $$ for a dollar sign") from None


def _environment() -> dict[str, Any]:
    given = {name[9:].lower(): value for name, value in os.environ.items() if name.startswith("STREAMNB_") and value}
    scalars = {*Config.__struct_fields__, *Recipe.__struct_fields__, *Settings.__struct_fields__}
    scalars -= {"topics", "rdkafka", "mappings", "recipe", "settings", "priors", "costs"}
    return {key: value for key, value in given.items() if key in scalars} | {
        "topics": {key[7:]: value for key, value in given.items() if key.startswith("topics_")},
        "rdkafka": {key[8:].replace("_", "."): value for key, value in given.items() if key.startswith("rdkafka_")},
    }
