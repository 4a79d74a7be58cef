"""docs/redis.md against what real runs leave in Redis."""

import re
from pathlib import Path

from streamnb import config, schema
from streamnb.client import Client
from streamnb.worker.worker import Worker
from tests.support import encode, texts, unlabelled

MANUAL = (Path(__file__).parents[2] / "docs" / "redis.md").read_text()


def documented(*headings):
    """A pattern for the names in the first column of these sections' tables. Capitals stand for anything."""
    sections = [part for part in re.split(r"^#+ ", MANUAL, flags=re.M) if part.startswith(headings)]
    cells = re.findall(r"^\| (`.*?) \|", "".join(sections), re.M)
    names = [name for cell in cells for name in re.findall(r"`(.*?)`", cell)]
    return re.compile("|".join(re.sub(r"[A-Z]+", ".+", name) for name in names))


def test_every_key_and_counter_of_a_real_run_is_documented(redis_server, model_name):
    late = texts(20, prefix="late")
    words = [*texts(200), *map(unlabelled, late), *({"id": e["id"], "label": "spam", "by": "ann"} for e in late)]
    words += [{"id": "m1", "forget": True}, b"{"]
    numbers = [{"features": {"x": n / 7}, "label": n % 2} for n in range(20)] + [{"id": "unseen", "label": 1}]
    redis, keys, counters = redis_server.client(decode_responses=True), set(), set()
    for kind, events in (("multinomial", words), ("gaussian", numbers)):
        loaded = config.load(store=redis_server.url, model=f"{model_name}-{kind}", kind=kind)
        with Client(loaded) as client:
            client.publish(loaded.topics.events, [None] * len(events), encode(events))
        Worker(loaded).run(until_idle=True)
        prefix = f"streamnb:{{{loaded.model}}}:"
        own = {key.removeprefix(prefix) for key in redis.scan_iter(f"*{loaded.model}*")}
        counters |= {name for key in own if key.startswith(("stats", "series:")) for name in redis.hkeys(prefix + key)}
        keys |= own
    assert {"counts:spam", "mean:1", "reports:spam", "waiting", "quality", "rejects"} <= keys
    assert "corrections" in counters
    assert [key for key in keys if not documented("Keys", "Internal").fullmatch(key)] == []
    assert [name for name in counters if not documented("Counters").fullmatch(name)] == []


def test_every_name_in_the_schema_is_documented():
    names = [value for name, value in vars(schema).items() if name.isupper() and isinstance(value, str)]
    keys = [name + "x" * name.endswith(":") for name in (*names, *schema.CELL_TABLES)]
    assert [key for key in keys if not documented("Keys", "Internal").fullmatch(key)] == []
