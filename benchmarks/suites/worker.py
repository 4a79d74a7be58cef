"""One worker, durable in Redis, against loops round libraries that keep their model in memory only.

Each contender drains a backlog of four partitions with the same client settings; the rate runs from its first result
to its last. A stream is repeated, with fresh ids, to make a backlog of some seconds.
"""

import random

from benchmarks.lanes import ours, theirs, without_labels

RATE = "events/s"


def run(bench):
    short = bench.events("sms", 400_000)
    mails = [event for name in ("enron1", "enron2", "enron3") for event in bench.events(name)]
    long = [event | {"id": f"{event['id']}-{copy}"} for copy in range(3) for event in mails]
    theirs(bench, short, "bare")()  # warms the broker

    for name, events, for_river in (("short texts", short, 20_000), ("long texts", long, 4_000)):
        multinomial, auto, scikit_learn, river, bare = bench.medians(
            ours(bench, events, "--kind=multinomial"),
            ours(bench, events),
            theirs(bench, events, "scikit-learn"),
            theirs(bench, events[:for_river], "river"),
            theirs(bench, events, "bare"),
        )
        for kind, rate in (("multinomial", multinomial), ("auto", auto)):
            bench.report(f"{name}, labelled, {kind}", rate, "scikit-learn", scikit_learn, unit=RATE, at_least=2)
            bench.report(f"{name}, labelled, {kind}", rate, "river", river, unit=RATE, at_least=10)
        bench.report(f"{name}, labelled, multinomial", multinomial, "bare loop", bare, unit=RATE)

    seeds, plain = bench.events("sms"), without_labels(short[:300_000])
    plain = [event | {"id": f"new-{n}"} for n, event in enumerate(plain)]
    alone, corrected, bare = bench.medians(
        ours(bench, plain, seeds=seeds),
        ours(bench, _with_feedback(plain, short), seeds=seeds),
        theirs(bench, plain, "bare"),
    )
    bench.report("short texts, unlabelled, auto", alone, "bare loop", bare, unit=RATE, at_least=0.5)
    bench.report("the same with feedback by id on 1%", corrected / 1.01, "without", alone, unit=RATE, at_least=0.7)

    rows = bench.events("spambase", 100_000)
    gaussian, river = bench.medians(
        ours(bench, rows, "--kind=gaussian"), theirs(bench, rows[:10_000], "river-gaussian")
    )
    bench.report("spambase, labelled, gaussian", gaussian, "river", river, unit=RATE, at_least=20)


def _with_feedback(events, truths, lag=50_000):
    """Each label comes some batches after its event, which must so be read back from the log."""
    chosen, mixed = set(random.Random(0).sample(range(len(events)), len(events) // 100)), []
    for at in range(len(events) + lag):
        mixed += events[at : at + 1]
        if at - lag in chosen:
            mixed.append({"id": events[at - lag]["id"], "label": truths[at - lag]["label"], "by": "reporter"})
    return mixed
