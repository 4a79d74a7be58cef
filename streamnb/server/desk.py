"""One model, as HTTP and spamd use it: quick answers from a reader, and all that blocks on threads of its own."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec

from streamnb.client import Client
from streamnb.config import Config
from streamnb.database import MEMORY
from streamnb.errors import OutageError, StreamnbError, UnusableError
from streamnb.events import Event, fit
from streamnb.results import Outcome, Prediction, Result
from streamnb.server.reader import Reader
from streamnb.server.receipts import Receipts
from streamnb.service import Service
from streamnb.store import open_store

logger = logging.getLogger("streamnb")
T = TypeVar("T")
REFRESH_SECONDS = 0.2
WRITE_SECONDS = 0.1
SETTLE_SECONDS = 1.0
RETRY_SECONDS = 2.0


class Item(NamedTuple):
    record: bytes
    event: Event


class Queued(msgspec.Struct):
    """The broker has the label. A worker will learn it, and publish its outcome."""

    id: str | None
    model: str
    outcome: Literal["queued"]


class Desk:
    def __init__(self, config: Config) -> None:
        self.config, self.receipts = config, Receipts()
        self._service = Service(config)
        self._service.refresh()
        self.log, is_private = self._service.log, config.store == MEMORY
        self.log.ensure([config.topics.direct, config.topics.outcomes])
        self.store = self._service.store if is_private else open_store(config)  # for reading, from any thread
        self.reader = Reader(config.model, self.store)
        # On Kafka a label goes to the workers, from whom a Redis failover cannot take it.
        self._client = Client(config) if config.kafka and not is_private else None
        self._refreshing, self._writing, self._sending = (ThreadPoolExecutor(1, config.model) for _ in range(3))
        self._troubles: dict[str, str] = {}
        self._settled = 0.0
        self._late: list[Result] = []  # committed outcomes of feedback whose caller was told `waiting`

    @property
    def queues_labels(self) -> bool:
        return self._client is not None

    @property
    def trouble(self) -> str | None:
        return next(iter(list(self._troubles.values())), None)

    def classify(self, item: Item, explained: bool = False) -> Prediction:
        """For an event without a vote. Never blocks, and works through an outage."""
        prediction = self.reader.predict(item.event, explained)
        self.receipts.add(item.record, prediction)
        return prediction

    async def keep_pace(self) -> None:
        """Hold a caller back while receipts come faster than a sound store takes them."""
        if not self._troubles:
            with suppress(StreamnbError):
                await _on(self._writing, self._write_receipts)

    async def vote(self, items: Sequence[Item]) -> list[Result | Queued]:
        """One answer for each label or forget. After OutageError they may or may not have been taken."""
        if self._client:
            if len(self.receipts):
                await self.keep_pace()  # if this fails, the label waits for its event
            return list(await _on(self._sending, self._send, self._client, items))
        results = await self.look(lambda _: self._learn(items))
        with suppress(StreamnbError):
            await _on(self._refreshing, self.reader.refresh)
        return list(results)

    async def look(self, work: Callable[[Service], T]) -> T:
        """Run `work` off the event loop, with the service to itself."""
        self.check_store()
        return await _on(self._writing, work, self._service)

    def check_store(self) -> None:
        """Refuse at once, where a request would only queue up to time out."""
        if cause := self._troubles.get("refresh"):
            raise OutageError(cause)

    async def tend(self) -> None:
        """The background work, until it is cancelled."""
        await asyncio.gather(
            self._repeat("refresh", REFRESH_SECONDS, self._refreshing, self.reader.refresh),
            self._repeat("write", WRITE_SECONDS, self._writing, self._catch_up),
        )

    def close(self) -> None:
        for thread in (self._refreshing, self._writing, self._sending):
            thread.shutdown()
        try:
            self._write_receipts()
        except StreamnbError as error:
            logger.warning("stopping: %s. Feedback will not find the last %d events", error, len(self.receipts))
        if self._client:
            self._client.log.close()
        if self.store is not self._service.store:
            self.store.close()
        self._service.close()

    async def _repeat(self, chore: str, seconds: float, thread: ThreadPoolExecutor, work: Callable[[], None]) -> None:
        while True:
            try:
                await _on(thread, work)
            except StreamnbError as error:
                if not self._troubles:
                    logger.warning("%s: classifying goes on, but %s", self.config.model, error)
                self._troubles[chore] = str(error)
                await asyncio.sleep(RETRY_SECONDS)
            else:
                if self._troubles.pop(chore, None) and not self._troubles:
                    logger.info("%s: all is well again", self.config.model)
                await asyncio.sleep(seconds)

    def _catch_up(self) -> None:
        self.check_store()  # each try would log the same events once more
        self._write_receipts()
        if time.monotonic() > self._settled + SETTLE_SECONDS:
            self._late += self._service.settle()
            self._publish_late()
            self._settled = time.monotonic()

    def _write_receipts(self) -> None:
        self.receipts.write(self._service, self._late)
        self._publish_late()

    def _learn(self, items: Sequence[Item]) -> list[Result]:
        self._write_receipts()
        own: list[Result] = []
        for answered in self._service.answer([item.record for item in items]):
            own += answered.own
            self._late += answered.woken
        self._publish_late()
        return own

    def _publish_late(self) -> None:
        if outcomes := [result for result in self._late if isinstance(result, Outcome)]:
            keys = [outcome.id.encode() for outcome in outcomes]
            self.log.publish(self.config.topics.outcomes, keys, list(map(msgspec.json.encode, outcomes)))
            self.log.flush()
            self._late.clear()

    def _send(self, client: Client, items: Sequence[Item]) -> list[Queued]:
        topic, most = self.config.topics.feedback, client.log.record_bytes
        if topic in self.config.mappings:
            raise UnusableError(f"{topic} has a mapping, so it takes records in its own shape; send labels there")
        ids = [None if item.event.id is None else str(item.event.id) for item in items]
        keys = [id.encode() if id else None for id in ids]
        most -= max(map(len, filter(None, keys)), default=0)
        records = [fit(item.record, most) for item in items]
        if max(map(len, records)) > most:
            raise UnusableError(f"an event with a label is over the {most:,} bytes that {client.log.name} takes")
        client.publish(topic, keys, records)
        client.flush()
        return [Queued(id, self.config.model, "queued") for id in ids]


def _on(thread: ThreadPoolExecutor, work: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
    return asyncio.get_running_loop().run_in_executor(thread, work, *arguments)
