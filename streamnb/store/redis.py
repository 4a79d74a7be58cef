"""The store on Redis: a table is a hash, a journal is a stream, a commit is one script."""

import itertools
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import msgpack
import msgspec
import redis
from redis import exceptions
from redis.backoff import ExponentialBackoff
from redis.connection import parse_url
from redis.retry import Retry

from streamnb.errors import FullError, OutageError, StreamnbError
from streamnb.store.protocol import PAGE_OVERHEAD, Commit, Page, Table, in_pairs

COMMIT = files(__package__).joinpath("commit.lua").read_text()
TABLES = """#!lua flags=no-writes
local tables = {}
for i, key in ipairs(KEYS) do tables[i] = redis.call('HGETALL', key) end
return tables
"""
TIME = "#!lua flags=no-writes\nreturn redis.call('TIME')"
URLS = "redis://HOST:PORT/DB, rediss:// for TLS, redis+sentinel://HOST:PORT,HOST:PORT/SERVICE or redis+cluster://..."
_AWAY = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ReadOnlyError,
    exceptions.ClusterError,
    exceptions.TryAgainError,
    exceptions.RedisClusterException,
)
_REFUSES_FOR_NOW = ("BUSY", "MISCONF", "NOREPLICAS", "MASTERDOWN", "READONLY", "LOADING")


class RedisStore:
    commit_fields = 40_000

    def __init__(self, url: str, model: str, prefix: str = "streamnb") -> None:
        self._prefix = f"{prefix}:{{{model}}}:"
        self._writer = f"{self._prefix}writer:{secrets.token_hex(8)}"
        self._tokens = itertools.count()
        self.name = "Redis at " + url.partition("://")[2].rpartition("@")[2].partition("?")[0]
        with self._errors():
            self._redis = _connect(url)
            self._commit = self._redis.register_script("#!lua\n" + COMMIT)
            self._commit_when_full = self._redis.register_script("#!lua flags=allow-oom\n" + COMMIT)
            self._tables = self._redis.register_script(TABLES)
            self._time = self._redis.register_script(TIME)
            version = str(self._info("server")["redis_version"])
        if int(version.partition(".")[0]) < 7:
            raise StreamnbError(f"{self.name} is version {version}; streamnb needs 7.0 or later")
        self.capacity()

    def get(self, table: str, fields: Sequence[bytes]) -> list[bytes | None]:
        with self._errors():
            return list(self._redis.hmget(self._prefix + table, fields)) if fields else []

    def tables(self, *tables: str) -> list[Table]:
        with self._errors():
            found = self._tables([self._prefix + table for table in tables]) if tables else []
        return [dict(zip(flat[::2], flat[1::2], strict=True)) for flat in found]

    def scan(self, table: str) -> Iterator[Table]:
        cursor = None
        while cursor != 0:
            with self._errors():
                cursor, piece = self._redis.hscan(self._prefix + table, cursor or 0, count=10_000)
            if piece:
                yield piece

    def read(self, journal: str, after: int, limit: int) -> list[Page]:
        with self._errors():
            entries = self._redis.xrange(self._prefix + journal, min=after + 1, count=limit)
        return [(int(number.partition(b"-")[0]), entry[b"page"]) for number, entry in entries]

    def commit(self, commit: Commit) -> bool:
        arguments: list[Any] = []
        for _, field, expected in commit.guards:
            arguments += (field, expected or b"")
        deletes = [(table, piece) for table, fields in commit.deletes for piece in _packed(fields)]
        puts = [(table, piece) for table, *columns in commit.puts for piece in _packed(in_pairs(*columns))]
        arguments += [piece for _, piece in deletes + puts]
        arguments += [field for _, field in commit.increments]
        for append in commit.appends:
            arguments += itertools.chain.from_iterable(append.pages)
        plan = {
            "prefix": self._prefix,
            "overhead": PAGE_OVERHEAD,
            "guards": [{"table": table, "present": expected is not None} for table, _, expected in commit.guards],
            "drops": commit.drops,
            "renames": commit.renames,
            "deletes": [table for table, _ in deletes],
            "puts": [table for table, _ in puts],
            "increments": [(table, str(amount)) for (table, _), amount in commit.increments.items()],
            "appends": [
                {"journal": journal, "count": len(pages), "keep_bytes": keep_bytes, "keep_after": keep_after}
                for journal, pages, keep_bytes, keep_after in commit.appends
            ],
        }
        script = self._commit_when_full if commit.frees_memory else self._commit
        commit.meanwhile()
        with self._errors():
            return bool(script([self._writer], [next(self._tokens), msgspec.json.encode(plan), *arguments]))

    def capacity(self) -> int | None:
        """Checks the eviction policy each time: somebody may change it, or a replica with another take over."""
        with self._errors():
            memory = self._info("memory")
        if (policy := memory.get("maxmemory_policy", "")).startswith("allkeys"):
            raise StreamnbError(
                f"{self.name} has maxmemory-policy {policy}, which can drop part of a model; set it to noeviction"
            )
        return int(memory.get("maxmemory", 0)) or None

    def incarnation(self) -> str:
        with self._errors():
            return str(self._info("server").get("run_id"))

    def time(self) -> float:
        with self._errors():
            seconds, microseconds = self._time([self._writer])
        return int(seconds) + int(microseconds) / 1e6

    def close(self) -> None:
        self._redis.close()

    def _info(self, section: str) -> dict[str, Any]:
        """INFO of the server that holds the model. Hosted services allow it where they forbid CONFIG."""
        node = {"target_nodes": self._redis.get_node_from_key(self._writer)} if hasattr(self._redis, "get_node") else {}
        return dict(self._redis.info(section, **node))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.AuthenticationError, exceptions.NoPermissionError) as error:
            raise StreamnbError(f"{self.name} refused us ({error}); check the user and password in the URL") from None
        except exceptions.OutOfMemoryError:
            raise FullError(f"{self.name} is full; raise its maxmemory or lower memory_mb") from None
        except redis.sentinel.MasterNotFoundError:  # its message lists the settings of every connection
            raise OutageError(f"no sentinel names a primary for {self.name}; start them, or correct --store") from None
        except _AWAY as error:
            raise OutageError(f"cannot reach {self.name} ({error}); start it, or correct --store") from None
        except exceptions.RedisError as error:
            kind = OutageError if str(error).startswith(_REFUSES_FOR_NOW) else StreamnbError
            raise kind(f"{self.name} answered: {error}") from None


def _packed(words: Sequence[bytes]) -> list[bytes]:
    """Many words as one argument, which is far quicker on both sides. Lua's `unpack` fails near 8,000."""
    return [msgpack.packb(words[at : at + 4000], use_bin_type=False) for at in range(0, len(words), 4000)]


def _connect(url: str) -> Any:
    # A resent commit is harmless (see commit.lua), so the client may retry on its own.
    patience: dict[str, Any] = {"socket_timeout": 10, "socket_connect_timeout": 3, "protocol": 2}
    patience["retry"] = Retry(ExponentialBackoff(cap=0.4, base=0.05), retries=2)
    scheme, _, rest = url.partition("://")
    scheme, _, topology = scheme.partition("+")
    try:
        if topology == "":
            return redis.Redis.from_url(url, **patience)
        parts = urlsplit(f"{scheme}://{rest}")
        login, at, nodes = parts.netloc.rpartition("@")
        service, _, database = parts.path.strip("/").partition("/")
        options = patience | parse_url(f"{scheme}://{login}{at}unused/{database}?{parts.query}")
        options["ssl"] = options.pop("connection_class", None) is not None
        del options["host"]
        addresses = [(host.strip("[]"), int(port)) for host, _, port in (n.rpartition(":") for n in nodes.split(","))]
        if topology == "cluster":
            return redis.RedisCluster(startup_nodes=[redis.cluster.ClusterNode(*a) for a in addresses], **options)
        if topology == "sentinel" and service:
            shared = {key: value for key, value in options.items() if key.startswith(("socket_", "ssl", "retry"))}
            shared["password"] = options.pop("sentinel_password", None)
            return redis.Sentinel(addresses, sentinel_kwargs=shared).master_for(service, **options)
    except (ValueError, TypeError):
        pass  # its message could repeat the password
    raise StreamnbError(f"cannot read the store's URL; write {URLS}")
