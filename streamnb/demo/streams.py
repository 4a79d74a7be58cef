"""What the demo can play."""

import itertools
import random
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import msgspec

from streamnb.client import Client
from streamnb.demo.messages import messages
from streamnb.files import Columns, read_events
from streamnb.recipe import KindName

_encode = msgspec.json.encode


class Stream(Protocol):
    name: str
    about: str
    kind: KindName | None  # unless the user chooses
    size: int | None

    def opening(self, client: Client) -> Iterator[list[bytes]]:
        """The batches that are played at full speed, and summed up."""

    def more(self, client: Client, count: int) -> list[bytes]:
        """Up to so many further events, for the dashboard."""


class Generated:
    """Most messages come with their label. Of the rest, some wrong verdicts are reported, as people would."""

    name, about = "generated", "made-up messages, not real mail"
    kind: KindName | None = None
    size: int | None = 6000

    def __init__(self) -> None:
        self._messages, self._rng = enumerate(messages()), random.Random(0)
        self._withheld: dict[str, str] = {}

    def opening(self, client: Client) -> Iterator[list[bytes]]:
        for _ in range(12):
            yield self.more(client, 500)
        yield [b'{"id": "cut-off", "text": "this record ends too so']

    def more(self, client: Client, count: int) -> list[bytes]:
        for result in client.results():
            truth = self._withheld.pop(result.get("id", ""), None)
            if truth and truth != result["label"] and self._rng.random() < 0.5:
                client.feedback(result["id"], truth, by=f"user-{self._rng.randrange(20)}")
        events = [{"id": f"m{n}", "text": text, "label": label} for n, (text, label) in _take(self._messages, count)]
        for event in events[::5]:
            self._withheld[event["id"]] = event.pop("label")
        return list(map(_encode, events))


class Recorded:
    """Played once with its labels, and then again without: a second test on the same events would flatter."""

    REPLAYED = 5000

    def __init__(
        self,
        name: str,
        about: str,
        batches: Callable[[], Iterator[list[bytes]]],
        kind: KindName | None = None,
        size: int | None = None,
    ) -> None:
        self.name, self.about, self.kind, self.size, self._batches = name, about, kind, size, batches
        self._replay: Iterator[bytes] = iter(())

    def opening(self, client: Client) -> Iterator[list[bytes]]:
        first: list[bytes] = []
        for batch in self._batches():
            first = first or batch[: self.REPLAYED]
            yield batch
        self._replay = itertools.cycle(filter(None, map(_content, first)))

    def more(self, client: Client, count: int) -> list[bytes]:
        return _take(self._replay, count)


def examples() -> list[Stream]:
    phishing = Recorded("phishing", "real web pages (river's Phishing)", _phishing, size=1250)
    segments = Recorded("segments", "real image regions (river's ImageSegments)", _segments, "gaussian", 2310)
    return [Generated(), phishing, segments]


def from_file(path: Path, columns: Columns) -> Stream:
    return Recorded("file", path.name, lambda: (batch.records for batch in read_events(path, columns)))


def _phishing() -> Iterator[list[bytes]]:
    from river.datasets import Phishing

    yield [_encode({"features": x, "label": "phishing" if y else "legitimate"}) for x, y in Phishing()]


def _segments() -> Iterator[list[bytes]]:
    from river.datasets import ImageSegments

    yield [_encode({"features": x, "label": y}) for x, y in ImageSegments()]


def _content(record: bytes) -> bytes | None:
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        event = msgspec.json.decode(record, type=dict[str, msgspec.Raw])
        if content := {name: event[name] for name in ("text", "mail", "mail_base64", "features") if name in event}:
            return _encode(content)
    return None


def _take(items: Iterator[Any], count: int) -> list[Any]:
    return list(itertools.islice(items, count))
