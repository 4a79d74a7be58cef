"""Reading a topic whose records were never meant for us."""

from typing import Any

import msgspec
from msgspec import Struct

from streamnb.errors import UnusableError


class Mapping(Struct, frozen=True, forbid_unknown_fields=True):
    """Where a topic's records keep each part of an event, as dotted paths. What is not named is not read."""

    id: str | None = None
    label: str | None = None
    by: str | None = None
    text: str | None = None
    mail: str | None = None
    mail_base64: str | None = None
    features: str | None = None  # "." is the whole record
    labels: dict[str, str] = {}  # the topic's values -> our labels
    fixed_label: str | None = None
    fixed_by: str | None = None
    leave_out: list[str] = []
    codes: list[str] = []  # numbers that name something and measure nothing

    def __post_init__(self) -> None:
        if not (self.gives_content or (self.id and (self.label or self.fixed_label))):
            raise ValueError("a mapping needs content (text, mail, mail_base64 or features), or an id and a label")

    @property
    def gives_content(self) -> bool:
        return bool(self.text or self.mail or self.mail_base64 or self.features)

    def reshape(self, record: dict[str, Any]) -> dict[str, Any]:
        """The record as an event. Its id, label and reporter are taken out first, so they never become features."""
        paths = {name: getattr(self, name) for name in ("id", "label", "by", "text", "mail", "mail_base64")}
        event = {name: _take(record, path) for name, path in paths.items() if path}
        if self.id and event["id"] is None:
            raise UnusableError(f"the record has nothing at {self.id}, where this topic's mapping looks for the id")
        if self.labels and event.get("label") is not None:
            if (value := spelling(event["label"])) not in self.labels:
                raise UnusableError(f"the label {value[:80]!r} is not among this topic's labels; add it to the mapping")
            event["label"] = self.labels[value]
        for name, fixed in (("label", self.fixed_label), ("by", self.fixed_by)):
            if event.get(name) is None:
                event[name] = fixed
        for path in self.leave_out:
            _take(record, path)
        for path in self.codes:
            holder, key = _find(record, path)
            if isinstance(holder.get(key), int | float):
                holder[key] = spelling(holder[key])
        if self.features:
            event["features"] = record if self.features == "." else _take(record, self.features)
        return event


def spelling(value: Any) -> str:
    """A value as JSON spells it, with 7.0 and 7 as one."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _find(record: dict[str, Any], path: str) -> tuple[dict[str, Any], str]:
    """The object that holds the path's last part, and that part."""
    first, _, rest = path.partition(".")
    if path not in record and isinstance(record.get(first), dict):
        return _find(record[first], rest)
    return record, path


def _take(record: dict[str, Any], path: str) -> Any:
    holder, key = _find(record, path)
    return holder.pop(key, None)
