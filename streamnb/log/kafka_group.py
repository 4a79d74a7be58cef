"""A member of a Kafka consumer group."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from streamnb.errors import OutageError, StreamnbError
from streamnb.log.kafka_clients import TIMEOUT, Clients
from streamnb.log.protocol import OnAssign, OnRevoke, Records, gap, partition_of, topic_of


class KafkaSubscription:
    def __init__(
        self, clients: Clients, topics: Sequence[str], group: str, on_assign: OnAssign, on_revoke: OnRevoke
    ) -> None:
        self._clients, self._on_assign, self._on_revoke = clients, on_assign, on_revoke
        self._starts: dict[str, int] = {}
        self._revoked: set[str] = set()
        self._failure: Exception | None = None
        # An offset that the log no longer holds must stop the worker, not move it silently.
        settings = clients.consumer_settings(group) | {"auto.offset.reset": "error", "enable.auto.commit": False}
        strategy = str(settings.get("partition.assignment.strategy", "cooperative"))
        with clients.errors():
            self._consumer = Consumer(settings)
            self._take = self._consumer.incremental_assign if "cooperative" in strategy else self._consumer.assign
            self._consumer.subscribe(
                list(topics), on_assign=self._guarded(self._assign), on_revoke=self._guarded(self._revoke)
            )

    def poll(self, limit: int, timeout: float) -> list[Records]:
        self._revoked.clear()
        with self._clients.errors():
            messages = consume(self._consumer, limit, timeout)
        if self._failure:
            raise self._failure
        if any(map(Message.error, messages)):
            messages = [message for message in messages if self._is_record(message)]
        for source in self._revoked & self._starts.keys():  # lost and won again: old and new messages may be mixed
            self.seek(source, self._starts[source])
        found = []
        sources = zip(map(Message.topic, messages), map(Message.partition, messages), strict=True)
        at = 0
        for (topic, partition), run in itertools.groupby(sources):
            start, at = at, at + len(list(run))
            if (source := f"{topic}:{partition}") not in self._revoked:
                found.append(to_records(source, messages[start:at]))
        return found

    def seek(self, source: str, offset: int) -> None:
        with self._clients.errors():
            self._consumer.seek(to_partition(source, offset))

    def positions(self) -> dict[str, int]:
        with self._clients.errors():
            found = self._consumer.position(self._consumer.assignment())
        return {_to_source(partition): partition.offset for partition in found if partition.offset >= 0}

    def acknowledge(self, offsets: dict[str, int]) -> None:
        self._commit(offsets, asynchronous=True)

    def close(self) -> None:
        self._consumer.close()

    def _commit(self, offsets: dict[str, int], *, asynchronous: Any) -> None:
        # The store's offsets are the ones that count. These only show lag, and spare repeats after a failover.
        if offsets:
            with suppress(KafkaException):
                self._consumer.commit(
                    offsets=list(itertools.starmap(to_partition, offsets.items())), asynchronous=asynchronous
                )

    def _guarded(self, callback: Callable[[list[TopicPartition]], None]) -> Callable[..., None]:
        """An error must not pass through librdkafka: it would take the messages of that call with it."""

        def guarded(_: Consumer, partitions: list[TopicPartition]) -> None:
            try:
                callback(partitions)
            except Exception as error:
                self._failure = self._failure or error

        return guarded

    def _assign(self, partitions: list[TopicPartition]) -> None:
        with self._clients.errors():
            committed = self._consumer.committed(partitions, TIMEOUT) if partitions else []
            starts = self._on_assign({_to_source(p): p.offset if p.offset >= 0 else None for p in committed})
            self._starts |= starts
            self._take(list(itertools.starmap(to_partition, starts.items())))

    def _revoke(self, partitions: list[TopicPartition]) -> None:
        sources = list(map(_to_source, partitions))
        self._revoked.update(sources)
        for source in sources:
            self._starts.pop(source, None)
        self._on_revoke(sources)

    def _is_record(self, message: Message) -> bool:
        if (error := message.error()) is None:
            return True
        if error.code() == KafkaError._AUTO_OFFSET_RESET:
            raise gap(f"{message.topic()}:{message.partition()} no longer holds the offset that the model has reached")
        problem: StreamnbError = self._clients.error(error)
        if not isinstance(problem, OutageError):  # librdkafka gets over the others by itself
            raise problem
        return False


def consume(consumer: Consumer, limit: int, timeout: float) -> list[Message]:
    """Wait for one message only: `Consumer.consume` would hold it back until it had `limit` of them."""
    if messages := consumer.consume(limit, 0):
        return messages
    first = consumer.poll(timeout)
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
