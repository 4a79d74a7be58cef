"""Send events and feedback to running workers, and read their results, with no Kafka code."""

import itertools
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec

from streamnb import config as configs
from streamnb.config import Config, require_shared_log
from streamnb.errors import UnusableError
from streamnb.events import Event, decode, fit
from streamnb.log import open_log
from streamnb.log.protocol import Records
from streamnb.mail.message import parse

POLL_SECONDS = 0.05


class Client:
    """Takes a config, its file, or settings as the commands do: `Client(kafka="localhost:9092", model="mail")`.

    What is sent is safe in the log once `flush` has returned, or the `with` block has ended.
    """

    def __init__(self, config: Config | Path | str | None = None, **settings: Any) -> None:
        self.config = config if isinstance(config, Config) else configs.load(config, **settings)
        require_shared_log(self.config)
        self.log = open_log(self.config)
        self._ensured: set[str] = set()
        self._next: dict[str, int] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(
        self,
        id: str | None = None,
        *,
        text: str | None = None,
        mail: bytes | None = None,
        features: dict[str, Any] | None = None,
        label: str | None = None,
        by: str | None = None,
        key: str | None = None,
    ) -> str | None:
        """An event to classify, and to learn if it has a label. Returns its id; a mail has one of its own."""
        event = Event(id, label, by, text=text, features=features, parsed_mail=None if mail is None else parse(mail))
        self._send(self.config.topics.events, event, key)
        return None if event.id is None else str(event.id)

    def feedback(self, id: str, label: str, *, by: str | None = None) -> None:
        self._send(self.config.topics.feedback, Event(id, label, by))

    def forget(self, id: str, *, by: str | None = None) -> None:
        """Take back one reporter's label, or without `by` every label of the event."""
        self._send(self.config.topics.feedback, Event(id, by=by, forget=True))

    def publish(self, topic: str, keys: Sequence[bytes | None], records: Sequence[bytes]) -> list[int]:
        """Records as they are, but for mail that has to be reduced. Returns the places of those too large to send."""
        if topic not in self._ensured:
            self.log.ensure([topic])
            self._ensured.add(topic)
        most = self.log.record_bytes - max(map(len, filter(None, keys)), default=0)
        if max(map(len, records), default=0) <= most:
            self.log.publish(topic, keys, records)
            return []
        records = [fit(record, most) for record in records]
        fits = [len(record) <= most for record in records]
        self.log.publish(topic, list(itertools.compress(keys, fits)), list(itertools.compress(records, fits)))
        return [at for at, does in enumerate(fits) if not does]

    def skip_results(self, *, keep: int = 0) -> None:
        """Leave out the results that are there already, but for the last few of each partition."""
        for topic in self._result_topics:
            self._next |= {source: max(0, span.end - keep) for source, span in self.log.spans(topic).items()}

    def results(self, *, timeout: float | None = 0) -> Iterator[dict[str, Any]]:
        """Unread predictions, outcomes and rejects, until none has come for `timeout` seconds (None: for ever)."""
        for records in self.result_records(timeout=timeout):
            for offset, value in zip(records.offsets, records.values, strict=True):
                self._next[records.source] = offset + 1
                yield msgspec.json.decode(value)

    def result_records(self, *, timeout: float | None = 0) -> Iterator[Records]:
        """Like `results`, undecoded and many at a time."""
        self.flush()
        last_news = time.monotonic()
        while True:
            for topic in self._result_topics:
                for source, (first, end) in self.log.spans(topic).items():
                    for records in self.log.read(source, max(first, self._next.get(source, 0)), end):
                        yield records
                        self._next[source], last_news = records.offsets[-1] + 1, time.monotonic()
            if timeout is not None and time.monotonic() - last_news >= timeout:
                return
            time.sleep(POLL_SECONDS)

    def flush(self) -> None:
        self.log.flush()

    def close(self) -> None:
        try:
            self.flush()
        finally:
            self.log.close()

    @property
    def _result_topics(self) -> list[str]:
        return [self.config.topics.predictions, self.config.topics.outcomes, self.config.topics.rejects]

    def _send(self, topic: str, event: Event, key: str | None = None) -> None:
        if topic in self.config.mappings:
            raise UnusableError(f"{topic} has a mapping, so it takes records in its own shape; use `publish`")
        record = msgspec.json.encode(event)
        decode(record)  # what a worker would reject is better refused here
        chosen = key or event.id
        if self.publish(topic, [None if chosen is None else str(chosen).encode()], [record]):
            raise UnusableError(f"the event is over the {self.log.record_bytes:,} bytes that {self.log.name} takes")
