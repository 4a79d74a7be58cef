"""A file's labelled events, and an account of the records that are not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import starmap

import numpy as np
from msgspec import Struct

from streamnb import limits
from streamnb.compiled.jit import Array
from streamnb.errors import StreamnbError, UnusableError, attempt
from streamnb.events import Event, decode
from streamnb.features.arrays import Features, joined
from streamnb.features.extractor import Extractor
from streamnb.files import Batch
from streamnb.recipe import Recipe

PART_EVENTS = 1000
SHOWN_CAUSES = 5


class Skipped(Struct):
    unlabelled: int = 0
    feedback: int = 0  # a label or a forget, and no content
    unusable: int = 0
    causes: list[str] = []  # of the first few that are unusable


@dataclass
class Sample:
    events: list[Event] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    skipped: Skipped = field(default_factory=Skipped)
    labels: list[str] = field(default_factory=list)  # sorted; a class is its place in this list
    classes: Array = field(default_factory=lambda: np.zeros(0, np.int16))  # of each event

    @property
    def has_text(self) -> bool:
        return any(event.text or event.parsed_mail for event in self.events)

    def features(self, recipe: Recipe) -> Features:
        """Raises UnusableError, with the line, unless every event suits the recipe."""
        extractor, parts = Extractor(recipe), []
        for start in range(0, len(self.events), PART_EVENTS):
            features, causes = _read(extractor, self.events[start : start + PART_EVENTS])
            if causes:
                raise UnusableError(f"line {self.lines[start + min(causes)]}: {causes[min(causes)]}")
            parts.append(Features(*(array.copy() for array in features)))  # without the room left over
        return joined(parts)


def read_sample(batches: Iterable[Batch]) -> Sample:
    sample, lenient = Sample(), Extractor(Recipe("auto"))  # what this kind refuses, all do
    skipped = sample.skipped
    for batch in batches:
        events: dict[int, Event] = {}
        causes: dict[int, str] = {}
        for line, record in zip(batch.lines, batch.records, strict=True):
            try:
                event = decode(record)
            except UnusableError as error:
                causes[line] = str(error)
                continue
            if not event.has_content or event.forget or event.retract:
                skipped.feedback += 1
            elif event.label is None:
                skipped.unlabelled += 1
            else:
                events[line] = event
        lines = list(events)
        for at, cause in _read(lenient, list(events.values()))[1].items():
            causes[lines[at]] = cause
            del events[lines[at]]
        sample.events += events.values()
        sample.lines += events
        skipped.unusable += len(causes)
        skipped.causes += [f"line {n}: {causes[n]}" for n in sorted(causes)[: SHOWN_CAUSES - len(skipped.causes)]]
    _number_classes(sample)
    return sample


def _read(extractor: Extractor, events: Sequence[Event]) -> tuple[Features, dict[int, str]]:
    contents = [(event.text, event.parsed_mail, event.features) for event in events]
    documents, errors = attempt(starmap(extractor.document, contents), UnusableError, b"")
    causes = {at: str(error) for at, error in errors.items()}
    features = extractor.many(documents)
    for at in np.flatnonzero(features.events["unusable"]).tolist():
        causes[at] = str(extractor.objection(events[at].features))
    return features, causes


def _number_classes(sample: Sample) -> None:
    given, skipped = [str(event.label) for event in sample.events], sample.skipped
    sample.labels = sorted(set(given))
    if not given:
        found = f"{skipped.unlabelled:,} have no label, {skipped.feedback:,} no content, {skipped.unusable:,} a fault"
        first = "".join(f" ({cause})" for cause in skipped.causes[:1])
        raise StreamnbError(f"no record has both content and a label: {found}{first}; check --label-column")
    if len(sample.labels) == 1:
        raise StreamnbError(f"every event has the label {given[0]!r}; give a file with two classes or more")
    if len(sample.labels) > limits.CLASSES:
        raise StreamnbError(
            f"{len(sample.labels):,} labels are over the limit of {limits.CLASSES:,} classes; check --label-column"
        )
    places = {label: at for at, label in enumerate(sample.labels)}
    sample.classes = np.fromiter(map(places.__getitem__, given), np.int16, len(given))
