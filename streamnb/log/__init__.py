"""Where events and results travel: Kafka, or SQLite with no services."""

import hashlib

from streamnb.config import Config, data_folder
from streamnb.log.protocol import Log


def open_log(config: Config) -> Log:
    if config.kafka:
        from streamnb.log.kafka import KafkaLog

        return KafkaLog(config.kafka, config.rdkafka, config.partitions)
    from streamnb.log.sqlite import SqliteLog

    path = config.store
    if "://" in path:  # one log for each Redis, whatever its password
        address = config.key_prefix + path.rpartition("@")[2].rpartition("://")[2].partition("?")[0]
        path = str(data_folder() / f"log-{hashlib.sha256(address.encode()).hexdigest()[:12]}.db")
    return SqliteLog(path, int(config.log_mb * 2**20), config.inputs)
