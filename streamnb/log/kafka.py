"""The log on Kafka."""

import bisect
import itertools
import random
import time
from collections import deque
from collections.abc import Container, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from functools import cached_property
from typing import Any, TypeVar

from confluent_kafka import (
    Consumer,
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, OffsetSpec, ResourceType  # type: ignore[attr-defined]

from streamnb.errors import OutageError, StreamnbError
from streamnb.log.kafka_clients import PRODUCER, QUICK_TIMEOUT, TIMEOUT, Clients
from streamnb.log.kafka_group import KafkaSubscription, consume, to_partition, to_records
from streamnb.log.protocol import OnAssign, OnRevoke, Records, Span

T = TypeVar("T")


class KafkaLog:
    def __init__(self, address: str, settings: Mapping[str, Any] | None = None, partitions: int = 4) -> None:
        self._clients = Clients(address, settings or {})
        self._partitions = partitions
        self._failure: KafkaError | None = None
        self._undelivered: deque[tuple[str, bytes | None, bytes]] = deque()
        self._own_partition: dict[str, int] = {}
        self._readers: list[Consumer] = []
        self.name = self._clients.name
        self.record_bytes = int(self._clients.settings({"message.max.bytes": 1_000_000})["message.max.bytes"]) - 1_000
        with self._clients.errors():
            self._admin = AdminClient(self._clients.settings({"allow.auto.create.topics": False}))
            self._producer = Producer(self._clients.settings(PRODUCER) | self._reports)

    def ensure(self, topics: Sequence[str]) -> None:
        if not (missing := [topic for topic in topics if not self.identity(topic)]):
            return
        wanted = [NewTopic(topic, num_partitions=self._partitions) for topic in missing]
        for future in self._admin.create_topics(wanted, request_timeout=TIMEOUT).values():
            error = getattr(future.exception(), "args", [None])[0]
            if error and error.code() in (KafkaError._TIMED_OUT, KafkaError._TRANSPORT):
                raise self._clients.error(error)
            if error and error.code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise StreamnbError(
                    f"{self.name} lacks {', '.join(missing)} and will not let us create topics ({error.str()}); "
                    "have them created, or name existing ones under [topics]"
                )
        deadline = time.monotonic() + TIMEOUT
        while time.monotonic() < deadline and not all(map(self._is_ready, missing)):
            time.sleep(0.05)

    def publish(self, topic: str, keys: Sequence[bytes | None], values: Sequence[bytes]) -> None:
        produce = self._producer.produce
        with self._clients.errors():
            for key, value in zip(keys, values, strict=True):
                try:
                    produce(topic, value, key)
                except BufferError:
                    self._drain()
                    produce(topic, value, key)

    def flush(self) -> None:
        while self._undelivered:
            topic, key, value = self._undelivered[0]
            self.publish(topic, [key], [value])
            self._undelivered.popleft()
        self._drain()

    def append(self, topic: str, values: Sequence[bytes]) -> Records:
        if topic not in self._own_partition:
            self._own_partition[topic] = random.randrange(len(self.spans(topic)) or 1)
        delivered: list[Message] = []

        def note(error: KafkaError | None, message: Message) -> None:
            self._failure = self._failure or error
            delivered.append(message)

        with self._clients.errors():
            for value in values:
                while True:
                    try:
                        self._appender.produce(topic, value, partition=self._own_partition[topic], on_delivery=note)
                        break
                    except BufferError:
                        self._drain_appender()
        self._drain_appender()
        return to_records(f"{topic}:{self._own_partition[topic]}", delivered)._replace(values=values)

    def read(self, source: str, start: int, end: int, only: Container[int] | None = None) -> Iterator[Records]:
        if start >= end:
            return
        with self._clients.errors():
            try:
                reader = self._readers.pop()
            except IndexError:  # other threads may have them all
                reader = self._new_reader()
            reader.assign([to_partition(source, start)])
        try:
            while messages := consume(reader, min(end - start, 5_000), TIMEOUT):
                errors = list(filter(None, map(Message.error, messages)))
                if failures := [error for error in errors if error.code() != KafkaError._PARTITION_EOF]:
                    if failures[0].code() in (KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_PARTITION):
                        return
                    raise self._clients.error(failures[0])
                messages = [message for message in messages if not message.error()] if errors else messages
                offsets: list[Any] = list(map(Message.offset, messages))
                inside = slice(bisect.bisect_left(offsets, start), bisect.bisect_left(offsets, end))
                wanted = messages[inside]
                if only is not None:
                    wanted = list(itertools.compress(wanted, map(only.__contains__, offsets[inside])))
                if wanted:
                    yield to_records(source, wanted)
                if errors or offsets[-1] + 1 >= end:
                    return
            raise self._clients.error(KafkaError(KafkaError._TIMED_OUT, f"no answer from {source}"))
        finally:
            reader.unassign()
            self._readers.append(reader)

    def spans(self, topic: str) -> dict[str, Span]:
        if (description := self._describe(topic)) is None:
            return {}
        partitions = [TopicPartition(topic, partition.id) for partition in description.partitions]
        firsts, ends = (
            self._admin.list_offsets(
                dict.fromkeys(partitions, spec), isolation_level=IsolationLevel.READ_COMMITTED, request_timeout=TIMEOUT
            )
            for spec in (OffsetSpec.earliest(), OffsetSpec.latest())
        )
        return {
            f"{topic}:{p.partition}": Span(self._await(firsts[p]).offset, self._await(ends[p]).offset)
            for p in partitions
        }

    def identity(self, topic: str) -> str:
        description = self._describe(topic)
        return str(description.topic_id) if description else ""

    def retention_seconds(self, topic: str) -> float | None:
        (future,) = self._admin.describe_configs(
            [ConfigResource(ResourceType.TOPIC, topic)], request_timeout=TIMEOUT
        ).values()
        milliseconds = -1 if future.exception() else int(future.result()["retention.ms"].value)
        return milliseconds / 1000 if milliseconds >= 0 else None

    def acknowledged(self, topics: Sequence[str], group: str) -> dict[str, int]:
        wanted = [ConsumerGroupTopicPartitions(group)]
        partitions = self._await(self._admin.list_consumer_group_offsets(wanted, request_timeout=TIMEOUT)[group])
        return {
            f"{p.topic}:{p.partition}": p.offset
            for p in partitions.topic_partitions
            if p.topic in topics and p.offset >= 0
        }

    def subscribe(
        self, topics: Sequence[str], group: str, on_assign: OnAssign, on_revoke: OnRevoke
    ) -> KafkaSubscription:
        return KafkaSubscription(self._clients, topics, group, on_assign, on_revoke)

    def close(self) -> None:
        while self._readers:
            self._readers.pop().close()
        self._producer.purge()

    @property
    def _reports(self) -> dict[str, Any]:
        return {"on_delivery": self._note_failure, "delivery.report.only.error": True}

    def _note_failure(self, error: KafkaError, message: Any) -> None:
        """What failed for a passing reason is sent again, or a later `flush` would call it safe."""
        self._failure = error
        if isinstance(self._clients.error(error), OutageError):
            self._undelivered.append((message.topic(), message.key(), message.value()))

    def _drain(self) -> None:
        if self._producer.flush(TIMEOUT):
            raise self._clients.error(KafkaError(KafkaError._TIMED_OUT, "records wait to be acknowledged"))
        failure, self._failure = self._failure, None
        if failure:
            raise self._clients.error(failure)

    @cached_property
    def _appender(self) -> Producer:
        """A producer that reports every delivery, and gives up: its caller is waiting."""
        return Producer(self._clients.settings(PRODUCER | {"message.timeout.ms": int(TIMEOUT * 1000)}))

    def _drain_appender(self) -> None:
        self._appender.flush()
        self._drain()

    def _new_reader(self) -> Consumer:
        # A short wait and a small prefetch: a fetch that is still out holds up the next look-up.
        own = {"enable.partition.eof": True, "auto.offset.reset": "earliest", "fetch.wait.max.ms": 2}
        own |= {"queued.min.messages": 1, "fetch.queue.backoff.ms": 1, "max.partition.fetch.bytes": 200_000}
        return Consumer(self._clients.consumer_settings("streamnb.reader") | own)

    def _describe(self, topic: str) -> Any:
        future = self._admin.describe_topics(TopicCollection([topic]), request_timeout=TIMEOUT)[topic]
        error = self._wait_for(future).exception()
        if isinstance(error, KafkaException) and error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            return None
        return self._await(future)

    def _is_ready(self, topic: str) -> bool:
        try:
            return bool(self.spans(topic))
        except OutageError:  # its partitions have no leader yet
            return False

    def _await(self, future: Future[T]) -> T:
        with self._clients.errors():
            return self._wait_for(future).result()

    def _wait_for(self, future: Future[T]) -> Future[T]:
        has_ended = wait([future], QUICK_TIMEOUT).done
        self._admin.poll(0)  # hands over the cause, if a connection failed
        if not has_ended and self._clients.seems_down:
            raise self._clients.error(KafkaError(KafkaError._TRANSPORT, "no broker answers"))
        return future
