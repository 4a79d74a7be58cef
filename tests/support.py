"""What many tests share: feeding a model, reading its store as a dashboard would, and generated events."""

import json
import random
import subprocess
import sys
from collections import Counter, defaultdict

import msgspec
from sklearn.feature_extraction.text import CountVectorizer

from streamnb import config
from streamnb.service import Service

STREAMNB = [sys.executable, "-m", "streamnb"]


def open_service(clock=None, **settings):
    return Service(config.load(**{"store": "memory"} | settings), clock)


def encode(events):
    return [event if isinstance(event, bytes) else json.dumps(event).encode() for event in events]


def feed(service, *events):
    """The results, as a consumer would see them."""
    return msgspec.to_builtins(service.submit(encode(events)))


def outcomes(service, *events):
    return [result.get("outcome") for result in feed(service, *events)]


def table(store, name):
    return {field.decode(): float(value) for piece in store.scan(name) for field, value in piece.items()}


def stored_counts(store, prefix="counts"):
    """{label: {feature: count}} for the classes that have events."""
    return {label: table(store, f"{prefix}:{label}") for label in table(store, "classes")}


def batch_counts(events):
    """The same, counted by scikit-learn's tokenizer from (text, label) events."""
    words, counts = CountVectorizer().build_analyzer(), defaultdict(Counter)
    for event in events:
        counts[event["label"]].update(words(event["text"]))
    return {label: dict(counted) for label, counted in counts.items()}


def texts(count, seed=0, labels=("ham", "spam"), words=12, vocabulary=300, prefix="m"):
    """Labelled events. Each class favours its own third of the words."""
    rng = random.Random(seed)

    def word(label):
        number = int(rng.paretovariate(0.5)) % vocabulary
        return f"{label}{number}" if rng.random() < 0.33 else f"word{number}"

    chosen = [rng.choice(labels) for _ in range(count)]
    return [
        {"id": f"{prefix}{n}", "text": " ".join(word(label) for _ in range(rng.randint(1, words))), "label": label}
        for n, label in enumerate(chosen)
    ]


def unlabelled(event):
    return {name: value for name, value in event.items() if name != "label"}


def command(*arguments, stdin=b"", check=True, **options):
    done = subprocess.run([*STREAMNB, *map(str, arguments)], input=stdin, capture_output=True, timeout=180, **options)
    assert not check or done.returncode == 0, done.stderr.decode()
    return done


def json_lines(data):
    return [json.loads(line) for line in data.splitlines()]


class Clock:
    """Stands still until it is moved."""

    def __init__(self, now):
        self.now = now

    def __call__(self):
        return self.now
