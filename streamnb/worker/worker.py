"""The loop around the engine: what to do next, and how to get back on track."""

import bisect
import logging
import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import TypeVar

from streamnb import schema
from streamnb.config import Config
from streamnb.engine.answers import Answers
from streamnb.engine.batch import Batch
from streamnb.engine.engine import Engine, OvertakenError
from streamnb.engine.upkeep import Upkeep
from streamnb.engine.waiting import Ballot
from streamnb.errors import FullError, OutageError
from streamnb.log import open_log
from streamnb.log.protocol import Records, Subscription, topic_of
from streamnb.store import open_store
from streamnb.store.protocol import Commit
from streamnb.worker.progress import Progress
from streamnb.worker.starts import Starts

logger = logging.getLogger("streamnb")
T = TypeVar("T")
POLL_SECONDS = 0.05
LONGEST_PAUSE = 2.0


class Worker:
    """Serves one model from some of its input topics, by default all. Raises if its servers are away at the start."""

    def __init__(self, config: Config, topics: Sequence[str] | None = None, *, accept_gap: bool = False) -> None:
        self.config, self.topics = config, list(topics or config.inputs)
        self.store, self.log = open_store(config), open_log(config)
        self._outputs = [config.topics.predictions, config.topics.outcomes, config.topics.rejects]
        self.log.ensure([*self.topics, *self._outputs])
        self.engine = Engine(config, self.store, self.log)
        self.stopping = threading.Event()
        # For the health check and the metrics.
        self.trouble: str | None = None
        self.last_turn = time.monotonic()
        self.records = self.batches = self.outages = self.conflicts = 0
        self._starts = Starts(self.store, self.log, accept_gap=accept_gap)
        self._progress = Progress(config.topics, self.store, self.log)
        self._upkeep = Upkeep(self.engine)
        self._backlog: list[Records] = []
        self._has_joined = False
        self._next_time: dict[str, float] = {}
        self._acknowledged: dict[str, int] = {}

    def run(self, *, until_idle: bool = False) -> None:
        """Until `stopping` is set, or with `until_idle` until the group has caught up. Outages are waited out."""
        self._warn_of_short_retention()
        self._subscription: Subscription = self.log.subscribe(
            self.topics, self.config.group, self._adopt, self._release
        )
        try:
            while not self.stopping.is_set():
                is_busy = self._patiently(self._turn)
                if until_idle and self._has_joined and not is_busy and self._patiently(self._has_caught_up):
                    break
            self._wind_up()
        except OutageError as error:  # told to stop during one
            logger.warning("stopping: %s. Nothing is lost; the next worker goes on from the last commit", error)
        finally:
            self._subscription.close()
            self.log.close()
            self.store.close()

    def _turn(self) -> bool:
        """One batch, or the chores. Returns whether there was any work."""
        try:
            self._chores()
            if self.engine.intake.runs_short(self._backlog):
                self._poll()
            batch, rest = self.engine.intake.take(self._backlog)
            due = self._due() if self._is_time("waiting", 0.05 + len(self.engine.replica.waiting) / 50_000) else []
            if is_busy := bool(batch.chunks or due):
                self._process(batch, due)
                self._backlog = rest
            else:
                self._rest()
        except OvertakenError:
            self.conflicts += 1
            self._resume()
            return True
        except FullError:
            self._empty_outbox()
            self._upkeep.tidy()
            raise
        return is_busy

    def _poll(self) -> None:
        """Under load this keeps a batch in hand, which the engine can read ahead."""
        records, timeout = self.engine.intake.records, 0 if self._backlog else POLL_SECONDS
        chunks = self._subscription.poll(records if self._backlog else 2 * records, timeout)
        self._backlog += sorted(chunks, key=lambda chunk: self.topics.index(topic_of(chunk.source)))
        self._drop_done()

    def _process(self, batch: Batch, due: list[Ballot]) -> None:
        def stage(commit: Commit, answered: Answers) -> None:
            self._progress.stage(commit, batch.ends, batch.chunks, answered)

        try:
            self.engine.process(batch, stage, due)
        except (OvertakenError, OutageError):
            with suppress(OutageError):  # else each try would renew it, and the others would wait unheard
                self.engine.replica.lease.give_up()
            raise
        self._progress.committed()
        self.records += len(batch.ids)
        self.batches += 1

    def _due(self) -> list[Ballot]:
        """Feedback that a front end left waiting falls to whoever consumes the feedback topic."""
        mine, topics = self._progress.offsets, self.config.topics
        takes_feedback = any(topic_of(source) == topics.feedback for source in mine)
        return self._upkeep.due(lambda source: source in mine or (takes_feedback and topic_of(source) == topics.direct))

    def _rest(self) -> None:
        """With nothing to do: empty the outbox, and step over offsets that hold no record."""
        offsets = self._progress.offsets
        positions = self._subscription.positions()
        self._commit_progress({source: at for source, at in positions.items() if at > offsets.get(source, at)})

    def _commit_progress(self, moved: dict[str, int]) -> None:
        if moved or self._progress.owes:
            commit = Commit(frees_memory=True)
            self._progress.stage(commit, moved, [], None)
            if not self.store.commit(commit):
                raise OvertakenError
            self._progress.committed()

    def _empty_outbox(self) -> None:
        with suppress(OvertakenError):  # then it is the other worker's to empty
            self._commit_progress({})

    def _chores(self) -> None:
        """After an outage all of them are due, so that both servers are tried and the store is believed again."""
        if self._is_time("resume", 1):
            self._resume()
        if self._is_time("tidy", 5):
            self.engine.set_clock()
            for topic in self.topics:
                self._starts.check_identity(topic)
            self.log.ensure(self._outputs)
            self._upkeep.tidy()
            self._acknowledged.clear()  # nobody tells us if the group has missed one
        if self._is_time("acknowledge", 0.25):
            self._acknowledge()

    def _acknowledge(self) -> None:
        if news := dict(self._progress.published.items() - self._acknowledged.items()):
            self._subscription.acknowledge(news)
            self._acknowledged |= news

    def _resume(self) -> None:
        """Skip what another worker has done. Go back for what the store has lost."""
        for source, offset in self._progress.resume().items():
            logger.warning("the store has gone back; learning %s again from %d", source, offset)
            self._drop([source])
            self._subscription.seek(source, offset)
        self._drop_done()

    def _drop(self, sources: Collection[str]) -> None:
        self._backlog = [chunk for chunk in self._backlog if chunk.source not in sources]

    def _drop_done(self) -> None:
        offsets = self._progress.offsets
        mine = [(chunk, offsets[chunk.source]) for chunk in self._backlog if chunk.source in offsets]
        self._backlog = [
            chunk if chunk.offsets[0] >= done else chunk.cut(bisect.bisect_left(chunk.offsets, done))
            for chunk, done in mine
            if chunk.offsets[-1] >= done
        ]

    def _adopt(self, group_offsets: dict[str, int | None]) -> dict[str, int]:
        if group_offsets:
            logger.info("%s: taking on %s", self.config.model, ", ".join(sorted(group_offsets)))
        self._drop(group_offsets)
        starts = self._progress.adopt(self._starts.settle(group_offsets))
        self._has_joined = True
        return starts

    def _release(self, sources: list[str]) -> None:
        self._drop(sources)
        with suppress(OutageError):  # else the next owner publishes the last results again
            if self._subscription.positions():  # none if it has failed, and then the outbox stays as it is
                self._empty_outbox()
                self._acknowledge()
        self._progress.release(sources)

    def _wind_up(self) -> None:
        self._empty_outbox()
        self._progress.flush()
        self._subscription.acknowledge(self._progress.published)
        self._upkeep.tidy()

    def _has_caught_up(self) -> bool:
        spans = {source: span for topic in self.topics for source, span in self.log.spans(topic).items()}
        fields = [source.encode() for source in spans]
        stored = self.store.get(schema.OFFSETS, fields)
        return (
            all(int(offset or 0) == span.end for offset, span in zip(stored, spans.values(), strict=True))
            and not any(self.store.get(schema.OUTBOX, fields))
            and not self._due()
        )

    def _warn_of_short_retention(self) -> None:
        window = self.engine.replica.model.settings.feedback_window_days
        for topic in self.config.event_topics:
            if (days := (self.log.retention_seconds(topic) or float("inf")) / 86_400) < window:
                logger.warning(
                    "%s keeps events for %.3g days, less than the feedback window of %g; feedback by id on older "
                    "events will end as unknown. Raise its retention.ms, or lower feedback_window_days",
                    *(topic, days, window),
                )

    def _is_time(self, chore: str, every: float) -> bool:
        if is_time := (now := time.monotonic()) >= self._next_time.get(chore, 0):
            self._next_time[chore] = now + every
        return is_time

    def _patiently(self, work: Callable[[], T]) -> T:
        """Do something, waiting out outages with longer and longer pauses. Only `stopping` ends the wait."""
        pause = 0.1
        while True:
            self.last_turn = time.monotonic()
            try:
                done = work()
            except OutageError as error:
                if self.trouble is None:
                    self.outages += 1
                    logger.warning("waiting: %s", error)
                self.trouble, pause = str(error), min(2 * pause, LONGEST_PAUSE)
                self._next_time.clear()
                if self.stopping.wait(pause):
                    raise
            else:
                if self.trouble:
                    logger.info("going on")
                self.trouble = None
                return done
