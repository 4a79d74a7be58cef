"""What a table's header means: which column plays which role in an event."""

import re
from collections import Counter

import msgspec

from streamnb.files import cells
from streamnb.files.shapes import Columns, LineError, shown

# Read as a feature, a label column would give the answer away and a text column would be one useless category.
_LOOKS_LIKE = {
    "label": re.compile(r"(?:.*[ _.-])?labels?|label[ _.-].*|class|target|y|(?:is[ _]?)?(?:spam|fraud)|ham|sentiment"),
    "text": re.compile(r"(?:.*[ _.-])?text|message|body|content|sms|review|comment|tweet|sentence"),
}


class Layout:
    """A table's header, checked, which turns each row under it into an event."""

    def __init__(self, header: list[str], line: int, columns: Columns) -> None:
        self.header = header
        self.line = line
        self.decimal = columns.decimal
        self.names = names = [name.strip() for name in header]
        self.width = max(place for place, name in enumerate(names, 1) if name)
        for name, count in Counter(filter(None, names)).items():
            if count > 1:
                raise LineError(line, f"the header has {count} columns called {shown(name)}: rename all but one")

        # Columns named by an option come first: with --text-column label, "label" is not also the label.
        self.roles: dict[str, int] = {}
        for role, wanted in sorted((columns.roles | {"by": None}).items(), key=lambda item: item[1] is None):
            if wanted != "" and (place := self._find(role, wanted)) is not None:
                self.roles[role] = place
        self.features = [(place, name) for place, name in enumerate(names) if name and place not in self.roles.values()]
        # pandas and R write row numbers in a first column without a name.
        skipped = int(not names[0] and self.width > 2 and all(names[1 : self.width]))
        self.unnamed = [place for place, name in enumerate(names) if not name][skipped:]
        self._refuse_oversights(columns)

    def _find(self, role: str, wanted: str | None) -> int | None:
        name = wanted or role
        places = [place for place, other in enumerate(self.names) if other.casefold() == name.casefold()]
        if wanted in self.names:
            return self.names.index(name)
        if len(places) > 1:
            raise LineError(self.line, f"the header has {len(places)} columns called {shown(name)}: rename all but one")
        if wanted and not places:
            present = ", ".join(map(shown, self.names[:12])) + (", ..." if len(self.names) > 12 else "")
            raise LineError(self.line, f"no column is called {shown(name)}: give --{role}-column one of {present}")
        return places[0] if places and (wanted or places[0] not in self.roles.values()) else None

    def _refuse_oversights(self, columns: Columns) -> None:
        for _, name in self.features:
            is_data = cells.number(name) is not None or name.count(" ") > 6 or name in ("ham", "spam")
            if is_data and not self.roles and columns.label is None:
                problem = f"{shown(name)} looks like data, not a column's name"
                cure = "make the first line a header such as label,text, or give --label-column '' if it is one"
                raise LineError(self.line, f"{problem}: {cure}")
            for role, likeness in _LOOKS_LIKE.items():
                if role not in self.roles and columns.roles[role] is None and likeness.fullmatch(name.casefold()):
                    cure = f"give --{role}-column {shown(name)}, or --{role}-column '' if it is a feature"
                    raise LineError(self.line, f"no column is called {role}, but {shown(name)} looks like it: {cure}")

    def event(self, row: list[str], line: int) -> bytes:
        if len(row) != len(self.names) or self.unnamed:
            self._check_shape(row, line)
        event: dict[str, object] = {}
        for role, place in self.roles.items():
            if role == "text":
                event[role] = row[place]  # even if empty, or the row would be taken for feedback
            elif cell := row[place].strip():
                event[role] = cell.lower() if role == "label" and cell.lower() in cells.FLAGS else cell
        if self.features:
            event["features"] = self._features(row, line)
        return msgspec.json.encode(event)

    def _check_shape(self, row: list[str], line: int) -> None:
        if len(row) < self.width or any(map(str.strip, row[len(self.names) :])):
            problem = f"the row {shown(row[0])} has {len(row)} cells, but line {self.line} names {self.width} columns"
            cure = "quote cells that hold the delimiter, fill short rows, and remove titles and notes"
            raise LineError(line, f"{problem}: {cure}")
        for place in self.unnamed:
            if place < len(row) and row[place].strip():
                problem = f"{shown(row[place])} is in column {place + 1}, which has no name on line {self.line}"
                raise LineError(line, f"{problem}: name the column, or remove any title above the header")

    def _features(self, row: list[str], line: int) -> dict[str, object]:
        features: dict[str, object] = {}
        for place, name in self.features:
            try:
                if (value := cells.value(row[place].strip(), self.decimal)) is not None:
                    features[name] = value
            except cells.AmbiguousError:
                cure = "give --decimal ',' if the comma is the decimal mark, or --decimal '.' if it is not"
                raise LineError(line, f"{shown(row[place])} in column {shown(name)} is ambiguous: {cure}") from None
        return features
