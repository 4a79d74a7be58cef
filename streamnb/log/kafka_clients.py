"""librdkafka settings that are safe and quick, and its errors in our words."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from streamnb.errors import OutageError, StreamnbError

TIMEOUT = 10.0
QUICK_TIMEOUT = 3.0  # for a cluster that seems to be down
PRODUCER: dict[str, Any] = {
    "enable.idempotence": True,
    "partitioner": "murmur2_random",  # as Java's, so a key lands where other producers put it
    "message.timeout.ms": 0,  # an outage is waited out
    "linger.ms": 1,
    "batch.size": 500_000,
    "queue.buffering.max.kbytes": 131_072,
    "reconnect.backoff.max.ms": 1_000,
}
CONSUMER: dict[str, Any] = {
    "group.protocol": "classic",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "fetch.queue.backoff.ms": 5,  # the default idles for a second whenever the prefetch queue fills
    "fetch.wait.max.ms": 100,
    "reconnect.backoff.max.ms": 1_000,
}
CLASSIC_GROUP: dict[str, Any] = {
    "partition.assignment.strategy": "cooperative-sticky",
    "session.timeout.ms": 10_000,
    "heartbeat.interval.ms": 500,
}
_FORBIDDEN = {
    KafkaError._AUTHENTICATION,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
}
_MISSING = {KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError._UNKNOWN_TOPIC, KafkaError._UNKNOWN_PARTITION}
_WRONG = {
    KafkaError._INVALID_ARG,
    KafkaError._FATAL,
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.INVALID_SESSION_TIMEOUT,
    KafkaError.INVALID_RECORD,
}


class Clients:
    """The settings of one cluster's clients. The user's own come last, and so win."""

    def __init__(self, address: str, given: Mapping[str, Any]) -> None:
        self.name = f"Kafka at {address}"
        self._given = {"bootstrap.servers": address, **given}
        self._trouble: KafkaError | None = None  # a call only times out; the cause comes by callback
        self.seems_down = False

    def settings(self, defaults: dict[str, Any]) -> dict[str, Any]:
        quiet = {"logger": logging.getLogger("streamnb.librdkafka"), "log_level": 2, "error_cb": self._note}
        return {"client.id": "streamnb"} | quiet | defaults | self._given

    def consumer_settings(self, group: str) -> dict[str, Any]:
        classic = self._given.get("group.protocol", "classic") == "classic"
        return self.settings(CONSUMER | (CLASSIC_GROUP if classic else {})) | {"group.id": group}

    def error(self, error: KafkaError) -> StreamnbError:
        if error.code() in (KafkaError._TRANSPORT, KafkaError._TIMED_OUT) and self._trouble:
            error = self._trouble
        cause = " ".join(error.str().split())
        for key, value in self._given.items():
            if value and any(word in key for word in ("password", "secret", "key.pem", "jaas", "passphrase")):
                cause = cause.replace(str(value), "***")
        # A broker that goes away in the middle of a login also counts as a failed login, with a local cause.
        if error.code() in _FORBIDDEN and "failed: Local:" not in cause:
            return StreamnbError(f"{self.name} refused us ({cause}); check the [rdkafka] login and its rights")
        if error.code() in _WRONG or error.fatal():
            return StreamnbError(f"{self.name}: {cause}; check the topic's and the [rdkafka] settings")
        if error.code() in _MISSING:
            return OutageError(f"{self.name} lacks a topic or partition ({cause}); create it again")
        if error.code() == KafkaError._SSL:
            return OutageError(f"no TLS connection to {self.name} ({cause}); check the [rdkafka] ssl settings")
        return OutageError(f"cannot reach {self.name} ({cause}); start it, or correct --kafka")

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            raise self.error(error.args[0]) from None
        self._trouble, self.seems_down = None, False

    def _note(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self.seems_down = True
        else:
            self._trouble = error
