"""Where a model is kept: Redis, or SQLite with no services."""

from streamnb.config import Config
from streamnb.store.protocol import Store


def open_store(config: Config) -> Store:
    if "://" in config.store:
        from streamnb.store.redis import RedisStore

        return RedisStore(config.store, config.model, config.key_prefix)
    from streamnb.store.sqlite import SqliteStore

    return SqliteStore(config.store, config.model)
