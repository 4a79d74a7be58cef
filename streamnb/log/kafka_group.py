"""A member of a Kafka consumer group.

After any failure nobody can say which records the consumer has handed out or which partitions it holds. So it is
replaced, and the new one is told afresh where to start.
"""

import itertools
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from streamnb.errors import OutageError
from streamnb.log.kafka_clients import QUICK_TIMEOUT, TIMEOUT, Clients
from streamnb.log.protocol import PIECE_RECORDS, OnAssign, OnRevoke, Records, partition_of, topic_of

# An offset that the log no longer holds must not move silently. The end of a partition tells how far it has been read.
_MEMBER: dict[str, Any] = {"auto.offset.reset": "error", "enable.auto.commit": False, "enable.partition.eof": True}


class KafkaSubscription:
    def __init__(
        self, clients: Clients, topics: Sequence[str], group: str, on_assign: OnAssign, on_revoke: OnRevoke
    ) -> None:
        self._clients, self._topics, self._on_assign, self._on_revoke = clients, list(topics), on_assign, on_revoke
        self._settings = clients.consumer_settings(group) | _MEMBER
        self._next: dict[str, int] = {}  # librdkafka's own positions still show the old place after a seek
        self._revoked: set[str] = set()
        self._failure: Exception | None = None
        self._consumer: Consumer | None = self._join()

    def poll(self, limit: int, timeout: float) -> list[Records]:
        found: list[Records] = []
        self._revoked.clear()
        try:
            for taken in range(0, limit, PIECE_RECORDS):
                with self._clients.errors():
                    self._consumer = self._consumer or self._join()
                    messages = consume(self._consumer, min(PIECE_RECORDS, limit - taken), 0 if taken else timeout)
                if self._failure:
                    raise self._failure
                found += self._sort_out(messages)
                if len(messages) < PIECE_RECORDS or self._revoked:
                    break
            # A source that was revoked during a later piece is no longer ours, or will be read again.
            return [records for records in found if self._is_steady(records.source)]
        except Exception:
            held = list(self._next)
            self.close()
            self._on_revoke(held)
            raise

    def seek(self, source: str, offset: int) -> None:
        self._next[source] = offset
        try:
            if self._consumer is not None:
                self._consumer.seek(to_partition(source, offset))
        except KafkaException:  # it was assigned a moment ago
            self._failure = OutageError(f"joining the group again, to read {source} from offset {offset}")

    def positions(self) -> dict[str, int]:
        return dict(self._next)

    def acknowledge(self, offsets: dict[str, int]) -> None:
        # The store's offsets are the ones that count. These only show lag, and spare repeats after a failover.
        if offsets and self._consumer is not None:
            with suppress(KafkaException):
                self._consumer.commit(offsets=list(itertools.starmap(to_partition, offsets.items())), asynchronous=True)

    def close(self) -> None:
        consumer, self._consumer, self._next, self._failure = self._consumer, None, {}, None
        if consumer is not None:  # it waits for the group's coordinator, which may be away
            leaving = threading.Thread(target=consumer.close, daemon=True)
            leaving.start()
            leaving.join(QUICK_TIMEOUT)

    def _join(self) -> Consumer:
        with self._clients.errors():
            consumer = Consumer(self._settings)
            consumer.subscribe(
                self._topics, on_assign=self._guarded(self._assign), on_revoke=self._guarded(self._revoke)
            )
        return consumer

    def _guarded(self, callback: Callable[[Consumer, list[TopicPartition]], None]) -> Callable[..., None]:
        """An error must not pass through librdkafka, and a consumer that is on its way out has no say."""

        def guarded(consumer: Consumer, partitions: list[TopicPartition]) -> None:
            try:
                if consumer is self._consumer and not self._failure:
                    callback(consumer, partitions)
            except Exception as error:
                self._failure = error

        return guarded

    def _assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        cooperative = "cooperative" in self._settings.get("partition.assignment.strategy", "cooperative")
        with self._clients.errors():
            committed = consumer.committed(partitions, TIMEOUT) if partitions else []
            if errors := [partition.error for partition in committed if partition.error]:
                raise KafkaException(errors[0])
            starts = self._on_assign({_to_source(p): p.offset if p.offset >= 0 else None for p in committed})
            self._next |= starts
            take = consumer.incremental_assign if cooperative else consumer.assign
            take(list(itertools.starmap(to_partition, starts.items())))

    def _revoke(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        sources = list(map(_to_source, partitions))
        self._revoked.update(sources)
        self._on_revoke(sources)
        for source in sources:
            self._next.pop(source, None)

    def _sort_out(self, messages: list[Message]) -> list[Records]:
        notices = []
        if any(errors := list(map(Message.error, messages))):
            notices = list(itertools.compress(messages, errors))
            messages = [message for message, error in zip(messages, errors, strict=True) if error is None]
        found = []
        for topic, of_topic in itertools.groupby(messages, Message.topic):
            for partition, run in itertools.groupby(of_topic, Message.partition):
                if self._is_steady(source := f"{topic}:{partition}"):
                    found.append(to_records(source, list(run)))
                    self._next[source] = found[-1].offsets[-1] + 1
        for notice in notices:
            self._heed(notice)
        for source in self._revoked & self._next.keys():  # lost and won again: old and new messages may be mixed
            self.seek(source, self._next[source])
        return found

    def _is_steady(self, source: str) -> bool:
        return source in self._next and source not in self._revoked

    def _heed(self, notice: Any) -> None:
        error, source = notice.error(), f"{notice.topic()}:{notice.partition()}"
        if error.code() == KafkaError._PARTITION_EOF:
            if self._is_steady(source):
                self._next[source] = max(self._next[source], notice.offset())
        elif error.code() in (KafkaError._AUTO_OFFSET_RESET, KafkaError._LOG_TRUNCATION):
            # Whether anything is missing shows when it is assigned again: another worker may have read on.
            raise OutageError(f"{source} no longer holds offset {self._next.get(source)}; joining the group again")
        elif not isinstance(problem := self._clients.error(error), OutageError):  # librdkafka gets over those itself
            raise problem


def consume(consumer: Consumer, limit: int, timeout: float) -> list[Message]:
    """Wait for one message only: `Consumer.consume` would hold it back until it had `limit` of them."""
    if messages := consumer.consume(limit, 0):
        return messages
    first = consumer.poll(timeout) if timeout else None
    return [] if first is None else [first, *(consumer.consume(limit - 1, 0) if limit > 1 else [])]


def to_records(source: str, messages: list[Any]) -> Records:
    read: Any = Message
    values = list(map(read.value, messages))
    return Records(
        source,
        list(map(read.offset, messages)),
        list(map(itemgetter(1), map(read.timestamp, messages))),
        list(map(read.key, messages)),
        values if all(values) else [value or b"" for value in values],
    )


def to_partition(source: str, offset: int) -> TopicPartition:
    return TopicPartition(topic_of(source), partition_of(source), offset)


def _to_source(partition: TopicPartition) -> str:
    return f"{partition.topic}:{partition.partition}"
