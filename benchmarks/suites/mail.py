"""The mail commands beside bogofilter in bulk mode (-M), whole processes by the clock, each on a file of its own.

Both learn the spamassassin stream as two mbox files, ham and spam, and classify it as one. bogofilter takes a command
for each label; we take one for both, and in a row of its own one for each. The larger corpus is that stream several
times over, each copy with a Message-ID and a word of its own. Redis is measured on a new server.
"""

import base64
import json
import re
import subprocess
import time
from functools import partial

from tests.servers import require
from tests.servers.redis import Redis
from tests.support import STREAMNB

COPIES = 3
LABELS = {"ham": "-n", "spam": "-s"}


def run(bench):
    require("bogofilter")
    events = bench.events("spamassassin")
    one = _mailboxes(bench.folder(), events[:1], 1)
    _seconds([*STREAMNB, "learn", "--label=ham", one / "all", "--store=memory"])  # compiles
    for copies, goal in ((1, 3), (COPIES, None)):
        boxes, count = _mailboxes(bench.folder(), events, copies), copies * len(events)
        learners = [partial(_we_learn, boxes, _apart(boxes))] if copies == 1 else []
        learners += partial(_we_learn, boxes, _together(boxes)), partial(_they_learn, boxes)
        *apart, together, peer = (count / seconds for seconds in bench.medians(*learners))
        bench.report(f"learn {count:,} messages", together, "bogofilter", peer, unit="a second", at_least=goal)
        for rate in apart:
            bench.report("the same with a command for each label", rate, "bogofilter", peer, unit="a second")
        classifiers = partial(_we_classify, boxes, count), partial(_they_classify, boxes, count)
        ours, peer = (count / seconds for seconds in bench.medians(*classifiers))
        bench.report(f"classify {count:,} messages", ours, "bogofilter", peer, unit="a second", at_least=goal)
        if copies == 1:
            _start_up(bench, boxes, one / "all")
            _memory(bench, events, boxes)


def _start_up(bench, boxes, message):
    def ours(store):
        return 1000 * _seconds([*STREAMNB, "classify", message, f"--store={store}"], lines=1)

    def theirs():
        return 1000 * _seconds([*_bogofilter(boxes), "-T", "-I", message], lines=1)

    empty, learned, peer = bench.medians(partial(ours, "memory"), partial(ours, boxes / "ours" / "model.db"), theirs)
    bench.report("start-up: one message, empty model", empty, unit="ms")
    bench.report("one message, the model of those mbox files", learned, "bogofilter", peer, unit="ms")


def _memory(bench, events, boxes):
    stream = boxes / "stream.jsonl"
    stream.write_text("".join(json.dumps(event) + "\n" for event in events))
    for measure, goal, commands in (
        ("the stream", 16, [["run", stream]]),
        ("learning the mbox files", 16, _together(boxes)),
        ("learning them with a command for each label", None, _apart(boxes)),
    ):
        with Redis() as server:
            for command in commands:
                _seconds([*STREAMNB, *command, f"--store={server.url}"])
            used = server.client().info("memory")["used_memory"]
        bench.report(f"Redis used_memory after {measure}", used / 1e6, unit="MB", at_most=goal)


def _together(boxes):
    return [["learn", "--label=ham", boxes / "ham", f"--also=spam={boxes / 'spam'}"]]


def _apart(boxes):
    return [["learn", f"--label={label}", boxes / label] for label in LABELS]


def _we_learn(boxes, commands):
    store = _emptied(boxes / "ours") / "model.db"
    return sum(_seconds([*STREAMNB, *command, f"--store={store}"]) for command in commands)


def _they_learn(boxes):
    _emptied(boxes / "theirs")
    return sum(_seconds([*_bogofilter(boxes), flag, "-I", boxes / name]) for name, flag in LABELS.items())


def _we_classify(boxes, count):
    return _seconds([*STREAMNB, "classify", boxes / "all", f"--store={boxes / 'ours' / 'model.db'}"], lines=count)


def _they_classify(boxes, count):
    return _seconds([*_bogofilter(boxes), "-T", "-I", boxes / "all"], lines=count)


def _bogofilter(boxes):
    return ["bogofilter", "-C", "-M", "-k", "64", "-d", boxes / "theirs"]  # with a cache that holds its whole database


def _seconds(command, lines=None):
    """A command that classifies exits by its verdict, so its lines show that it has done its work."""
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.PIPE, check=lines is None)
    seconds = time.perf_counter() - start
    if lines is not None and (printed := done.stdout.count(b"\n")) != lines:
        raise RuntimeError(f"{command} printed {printed} verdicts for {lines} messages")
    return seconds


def _emptied(folder):
    folder.mkdir(exist_ok=True)
    for file in folder.iterdir():
        file.unlink()
    return folder


def _mailboxes(folder, events, copies):
    entries = [(event["label"], _entry(event, copy)) for copy in range(copies) for event in events]
    for name in (*LABELS, "all"):
        (folder / name).write_bytes(b"".join(entry for label, entry in entries if name in (label, "all")))
    return folder


def _entry(event, copy):
    raw = event["mail"].encode() if "mail" in event else base64.b64decode(event["mail_base64"])
    raw = re.sub(rb"\n(?=>*From )", b"\n>", re.sub(rb"\AFrom .*\n", b"", raw)).rstrip(b"\n")
    if copy:
        own = f"copy{copy}x{event['id']}".encode()
        raw = b"Message-ID: <%b@example.org>\n%b\n%b" % (own, raw, own)
    return b"From bench@example.org Mon Jan  4 10:00:00 2027\n%b\n\n" % raw
