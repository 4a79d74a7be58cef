"""The engine for front ends that answer their caller themselves: `run`, the mail commands, HTTP and spamd."""

from collections.abc import Iterator, Sequence
from typing import Self

import msgspec
import numpy as np

from streamnb import schema
from streamnb.config import Config
from streamnb.engine.answers import Answers
from streamnb.engine.batch import Batch
from streamnb.engine.engine import Clock, Engine
from streamnb.engine.plan import Served
from streamnb.engine.sheet import Sheet
from streamnb.engine.upkeep import Upkeep
from streamnb.engine.waiting import Ballot
from streamnb.errors import FullError, StreamnbError
from streamnb.events import Event, fit
from streamnb.log import open_log
from streamnb.log.protocol import Log, topic_of
from streamnb.model.explain import explain
from streamnb.model.loop import new_steps
from streamnb.model.summary import NOTHING
from streamnb.results import Prediction, Result
from streamnb.stats import read_stats
from streamnb.store import open_store
from streamnb.store.protocol import Commit, Store

TIDY_SECONDS = 10
_predictions = msgspec.json.Decoder(Prediction)


def check_log(config: Config, store: Store, log: Log) -> None:
    """Refuse the embedded log for a model that workers feed from another. A rebuild would miss what went into it."""
    (identities,) = [{}] if config.kafka else store.tables(schema.TOPICS)
    if any(log.identity(topic.decode()).encode() != identity for topic, identity in identities.items()):
        raise StreamnbError(
            f"workers feed the model {config.model!r} from another log than the embedded one here; give their --kafka"
        )


class Service:
    """One model, opened. Not for two threads at once."""

    def __init__(self, config: Config, clock: Clock | None = None) -> None:
        self.config, self.store, self.log = config, open_store(config), open_log(config)
        check_log(config, self.store, self.log)
        self.engine = Engine(config, self.store, self.log, clock)
        self._upkeep, self._tidied, self._untidy = Upkeep(self.engine), self.engine.clock(), False
        self._has_topic = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if self._untidy and error is None:
                self._upkeep.tidy()
        finally:
            self.close()

    def submit(self, records: Sequence[bytes]) -> list[Result]:
        """Classify and learn. One result for each record, in order, with those of woken feedback in between."""
        return [result for answered in self.answer(records) for result in answered.results]

    def answer(self, records: Sequence[bytes], served: Served = ()) -> Iterator[Answers]:
        """Like `submit`, a batch at a time as it is asked for, and saying which record each result answers."""
        if not self._has_topic:
            self.log.ensure([self.config.topics.direct])
            self._has_topic = True
        if not records:
            return
        # The log first, so that feedback by id can read these events back, and a rebuild can replay them.
        logged = records
        if max(map(len, records)) > self.log.record_bytes:
            records = [fit(record, self.log.record_bytes) for record in records]
            logged = [record if len(record) <= self.log.record_bytes else b"" for record in records]
        rest, done = [self.log.append(self.config.topics.direct, logged)._replace(values=records)], 0
        while rest:
            batch, rest = self.engine.intake.take(rest)
            answered = self._process(batch, (), served[done : done + len(batch.ids)])
            answered.records[answered.records >= 0] += done
            done += len(batch.ids)
            yield answered

    def settle(self, *, give_up: bool = False) -> list[Result]:
        """The outcomes of waiting feedback whose event has come by another way, or will not come."""
        direct, read, results = self.config.topics.direct, self.engine.intake.read, []
        while due := self._upkeep.due(lambda source: topic_of(source) == direct):
            results += self._process(read([]), due).results
        if give_up and (due := list(self.engine.replica.waiting)):
            results += self._process(read([]), due).results
        return results

    def refresh(self) -> None:
        """Catch up with what other processes have learned. `submit` always does; `predict` never."""
        self.engine.replica.sync()

    def predict(self, events: Sequence[Event], *, explained: bool = False) -> list[Prediction]:
        """From the replica, leaving no trace. Raises UnusableError for an event that does not suit the model."""
        if self.engine.replica.head is None:
            self.refresh()
        extractor, model = self.engine.extractor, self.engine.replica.model
        features = extractor.many([extractor.document(e.text, e.parsed_mail, e.features) for e in events])
        for at in np.flatnonzero(features.events["unusable"]).tolist():
            raise extractor.objection(events[at].features)
        steps = new_steps(len(events))
        steps["predict"] = True
        ids = [None if event.id is None else str(event.id) for event in events]
        found = _predictions.decode_lines(Sheet.of(self.config.model, model, ids, model.run(features, steps)).text)
        for at, verdict in enumerate(steps["verdict"].tolist() if explained else ()):
            found[at].explanation = None if verdict == NOTHING else explain(model, features, at, verdict)
        return found

    def missing(self) -> str | None:
        """Why the model has no verdicts yet, if it has none."""
        missing: str | None = read_stats(self.store, self.config.model)["missing"]
        return missing

    def close(self) -> None:
        self.log.close()
        self.store.close()

    def _process(self, batch: Batch, due: Sequence[Ballot], served: Served = ()) -> Answers:
        def note_position(commit: Commit, _: Answers) -> None:
            commit.put(schema.OFFSETS, batch.ends)

        if self.engine.clock() > self._tidied + TIDY_SECONDS:
            self.engine.set_clock()
            self._tidied = self.engine.clock()
            self._upkeep.tidy()
        self._untidy = True
        try:
            return self.engine.process(batch, note_position, due, served)
        except FullError:
            self._upkeep.tidy()
            return self.engine.process(batch, note_position, due, served)
