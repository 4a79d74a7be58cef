"""Export and import of a model in Redis, as whole commands, against the least that a Python process must do.

The floor for an export reads the model's counts with HSCAN and writes them to a file; the floor for an import writes
that file's counts back with HSET. Neither is consistent, checked or atomic, and neither carries any label record.
"""

import subprocess
import sys
import time

from tests.servers.redis import Redis
from tests.support import STREAMNB, encode, open_service

FLOOR = """
import sys, msgspec, redis
verb, url, model, path = sys.argv[1:]
client = redis.Redis.from_url(url, protocol=2)
with open(path, "wb" if verb == "export" else "rb") as file:
    for label in ("ham", "spam") if verb == "export" else ():
        cursor = None
        while cursor != 0:
            cursor, piece = client.hscan(f"streamnb:{{{model}}}:counts:{label}", cursor or 0, count=10_000)
            file.write(len(data := msgspec.msgpack.encode((label, piece))).to_bytes(4) + data)
    while verb == "import" and (size := int.from_bytes(file.read(4))):
        label, piece = msgspec.msgpack.decode(file.read(size))
        client.hset(f"streamnb:{{{model}}}:counts:{label}", mapping=piece)
"""


def run(bench):
    compare(bench, "sms", bench.events("sms"))
    compare(bench, "5 million features", many_features(5_000_000))


def many_features(count):
    return [
        {"text": " ".join(f"word{n:x}" for n in range(start, start + 1000)), "label": ("ham", "spam")[at % 2]}
        for at, start in enumerate(range(0, count, 1000))
    ]


def compare(bench, name, events):
    ours, theirs = bench.folder() / "snapshot", bench.folder() / "counts"
    with Redis("--appendonly", "no") as server:
        with open_service(store=server.url, kind="multinomial") as service:
            service.submit(encode(events))
        redis, store = server.client(), f"--store={server.url}"

        def timed(*command):
            def seconds():
                start = time.perf_counter()
                subprocess.run(command, check=True, capture_output=True)
                taken = time.perf_counter() - start
                for key in redis.keys("streamnb:{copy}:*"):
                    redis.delete(key)
                return taken

            return seconds

        timed(*STREAMNB, "export", ours, store)()  # compiles
        export, scan, load, put = bench.medians(
            timed(*STREAMNB, "export", ours, store),
            timed(sys.executable, "-c", FLOOR, "export", server.url, "default", theirs),
            timed(*STREAMNB, "import", ours, store, "--model=copy"),
            timed(sys.executable, "-c", FLOOR, "import", server.url, "copy", theirs),
        )
    bench.report(f"export, {name} ({ours.stat().st_size / 2**20:.1f} MB)", export, "bare HSCAN", scan, unit="s")
    bench.report(f"import, {name}", load, "bare HSET", put, unit="s")
