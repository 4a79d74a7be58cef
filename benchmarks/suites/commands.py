"""Whole processes, start-up included: `streamnb run` against a scikit-learn script that does the same in batches.

Both read a file of JSON Lines, classify each event, learn it, and write a prediction. The script keeps nothing;
`run` has its default store and log, a SQLite file, unless the row says otherwise.
"""

import csv
import subprocess
import sys
import time

import msgspec

from benchmarks.generated import texts
from benchmarks.lanes import STREAMNB

KINDS = ("auto", "multinomial", "complement", "bernoulli")


def run(bench):
    folder = bench.folder()

    def saved(events):
        path = folder / f"{bench.name()}.jsonl"
        path.write_bytes(msgspec.json.Encoder().encode_lines(events))
        return path, ",".join({event["label"] for event in events})

    def ours(path, *flags):
        def timed():
            store = folder / "model.db"
            seconds = _seconds(*STREAMNB, "run", path, f"--store={store}", *flags)
            store.unlink(missing_ok=True)
            return seconds

        return timed

    def script(path, labels, peer="scikit-learn"):
        return lambda: _seconds(sys.executable, "-m", "benchmarks.peers", peer, labels, path)

    small, _ = saved(texts(10))
    for kind in KINDS:
        ours(small, f"--kind={kind}")()  # compiles

    path, labels = saved(bench.events("sms", 600_000))
    flags = "--kind=multinomial"
    durable, memory, peer = bench.medians(ours(path, flags), ours(path, flags, "--store=memory"), script(path, labels))
    for name, seconds in (("multinomial", durable), ("multinomial, --store memory", memory)):
        bench.report(
            f"600,000 short texts, {name}", 6e5 / seconds, "scikit-learn", 6e5 / peer, unit="events/s", at_least=3
        )

    for shape, events in {
        "ten words, 10,000 in all": texts(200_000, words=10),
        "100 classes": texts(50_000, words=10, classes=100),
        "a megabyte each": texts(100, words=200_000, vocabulary=100_000),
    }.items():
        path, labels = saved(events)
        *times, peer = bench.medians(*(ours(path, f"--kind={kind}") for kind in KINDS), script(path, labels))
        for kind, seconds in zip(KINDS, times, strict=True):
            bench.report(f"{shape}, {kind}", len(events) / seconds, "scikit-learn", len(events) / peer, unit="events/s")

    path, labels = saved(events := texts(80_000, words=120, vocabulary=10**11))
    peer = len(events) / script(path, labels)()
    for kind in KINDS:  # once each: these take minutes
        rate = len(events) / ours(path, f"--kind={kind}")()
        bench.report(f"5 million different words, {kind}", rate, "scikit-learn", peer, unit="events/s")

    path, _ = saved(rows := bench.events("spambase", 100_000))
    table, (few, labels) = folder / "table.csv", saved(rows[:10_000])
    with table.open("w", newline="") as file:
        csv.writer(file).writerows(
            [["label", *rows[0]["features"]], *([r["label"], *r["features"].values()] for r in rows)]
        )
    ours(few, "--kind=gaussian")()  # compiles
    contenders = {
        "57 numbers, gaussian": ours(path, "--kind=gaussian"),
        "57 numbers, auto": ours(path),
        "57 numbers in CSV, gaussian": ours(table, "--kind=gaussian"),
    }
    *times, peer = bench.medians(*contenders.values(), script(few, labels, "river-gaussian"))
    for name, seconds in zip(contenders, times, strict=True):
        bench.report(name, len(rows) / seconds, "river", 10_000 / peer, unit="events/s")

    store = f"--store={folder / 'kept.db'}"
    _seconds(*STREAMNB, "run", small, store)
    starts = {"--help": ["--help"], "stats": ["stats", store], "run on ten events": ["run", small, store]}
    *times, floor = bench.medians(
        *(lambda words=words: _seconds(*STREAMNB, *words) for words in starts.values()),
        lambda: _seconds(sys.executable, "-c", "import numba"),
    )
    for name, seconds in zip(starts, times, strict=True):
        bench.report(f"cold start: {name}", seconds, "importing Numba", floor, unit="s")


def _seconds(*command):
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start
