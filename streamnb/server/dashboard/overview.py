"""Everything that the page shows of one model. Each part has its own pace, and all viewers share it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from streamnb.errors import StreamnbError
from streamnb.server.dashboard import readings
from streamnb.server.dashboard.drift import Drift
from streamnb.server.dashboard.telling import Telling
from streamnb.service import Service
from streamnb.stats import read_stats

Look = Callable[[str, Callable[[Service], Any]], Awaitable[Any]]
REST, SLOWEST = 10, 6  # a part rests ten times as long as it worked, up to six times its usual period
PATIENCE_SECONDS = 0.5


class Part:
    """A value that is worked out when it is asked for and has grown old, never twice at once."""

    def __init__(self, work: Callable[[], Awaitable[Any]], every: float) -> None:
        self.value: Any = None
        self.error: Exception | None = None
        self._work, self._every, self._due = work, every, 0.0
        self._task: asyncio.Task[None] | None = None

    def freshen(self) -> "asyncio.Task[None]":
        if self._task is None or (self._task.done() and time.monotonic() >= self._due):
            self._task = asyncio.create_task(self._run())
        return self._task

    async def _run(self) -> None:
        start = time.monotonic()
        try:
            self.value, self.error = await self._work(), None
        except Exception as error:  # for whoever asks next
            self.error, self._due = error, start + min(self._every, 1)
        else:
            self._due = start + max(self._every, min(REST * (time.monotonic() - start), SLOWEST * self._every))


class Overview:
    def __init__(self, look: Look, model: str) -> None:
        self._look, self._model = look, model
        self._drift, self._rejects = Drift(), readings.Rejects()
        self._telling: tuple[bytes | None, dict[str, Any]] | None = None
        self._figures = Part(lambda: look(model, self._read_figures), 0.8)
        self._extras = {
            "minutes": Part(lambda: look(model, lambda service: readings.minutes(service.store, time.time())), 5),
            "partitions": Part(self._read_partitions, 1.8),
            "drift": Part(self._read_drift, 0.8),
            "telling": Part(self._read_telling, 3),
        }

    async def read(self) -> dict[str, Any]:
        """Raises if the store is away. A slow part is given as it last was, and a failed one is named in `trouble`."""
        await asyncio.shield(self._figures.freshen())
        if self._figures.error:
            raise self._figures.error.with_traceback(None)
        await asyncio.wait([part.freshen() for part in self._extras.values()], timeout=PATIENCE_SECONDS)
        errors = {name: part.error for name, part in self._extras.items() if part.error}
        for error in errors.values():
            if not isinstance(error, StreamnbError):
                raise error
        extras = {name: part.value for name, part in self._extras.items()}
        return {**self._figures.value, **extras, "trouble": {name: str(error) for name, error in errors.items()}}

    def _read_figures(self, service: Service) -> dict[str, Any]:
        store, config, now = service.store, service.config, time.time()
        return {
            "now": now,
            "stats": read_stats(store, config.model, now),
            "calibration": readings.calibration(store),
            "rejects": self._rejects.follow(store),
            "store": "Redis" if "://" in config.store else "SQLite",
            "log": "Kafka" if config.kafka else "embedded log",
        }

    async def _read_partitions(self) -> list[dict[str, Any]]:
        # Kafka can take long to say that it is away, and `spans` is safe from any thread, so this holds nobody up.
        log, topics = await self._look(self._model, lambda service: (service.log, service.config.inputs))
        spans = await asyncio.to_thread(lambda: {s: span for topic in topics for s, span in log.spans(topic).items()})
        found: list[dict[str, Any]] = await self._look(self._model, lambda s: readings.partitions(s.store, spans))
        return found

    async def _read_drift(self) -> dict[str, Any]:
        labels = await self._look(self._model, lambda service: self._drift.fetch(service.store))
        return await asyncio.to_thread(self._drift.digest, labels)

    async def _read_telling(self) -> dict[str, Any]:
        def catch_up(service: Service) -> bytes | None:
            service.refresh()
            return service.engine.replica.head

        head = await self._look(self._model, catch_up)
        if self._telling is None or self._telling[0] != head:
            telling = Telling()
            while await self._look(self._model, lambda service: telling.survey(service.engine.replica.model)):
                pass
            self._telling = head, telling.result()
        return self._telling[1]
