"""Errors, calibration and exactness, all through the engine. Each event is classified before its label is learned.

The first 500 events of a stream are not counted. The best peer's figures are those of the data folder's peers.json,
and a group's ratio is the geometric mean. Vowpal Wabbit runs here, on the same events and the same flipped labels:
logistic loss, 22 bits, each word and word pair once, from the headers and text that our own mail reader has decoded.
"""

import json
import random
import re
from collections import defaultdict
from itertools import pairwise
from statistics import geometric_mean

import numpy as np
from sklearn import naive_bayes
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score
from vowpalwabbit import Workspace

from streamnb.events import decode
from tests.support import encode, open_service, unlabelled

WARM_UP = 500
GOALS = {"spam": 0.45, "spam-auc": 0.35, "topics": 0.8, "tables": 0.65}
LOOK_AHEAD = 64
ASKED = 500
TEXT_KINDS = ("multinomial", "bernoulli", "complement")


def run(bench):
    peers = json.loads((bench.data / "peers.json").read_text())
    streams = {name: bench.events(name) for name in peers}
    served = {name: _served(events) for name, events in streams.items()}
    spam = [name for name, row in peers.items() if row["group"] == "spam"]
    _against_the_best_peer(bench, peers, streams, served)
    _against_vowpal_wabbit(bench, [streams[name] for name in spam])
    for name in (*spam, "adult"):
        bench.report(f"{name}: calibration error", _calibration_error(streams[name], served[name]), at_most=0.02)
    thinned = _thinned(streams["adult"], 0.01)
    bench.report("adult, 1% positives: calibration error", _calibration_error(thinned, _served(thinned)), at_most=0.02)
    for name, kinds in (("sms", TEXT_KINDS), ("news20", TEXT_KINDS), ("spambase", (*TEXT_KINDS, "gaussian"))):
        _against_scikit_learn(bench, name, streams[name], kinds)


def _served(events):
    with open_service() as service:
        return service.submit(encode(events))


def _errors(events, verdicts):
    return sum(event["label"] != verdict for event, verdict in list(zip(events, verdicts, strict=True))[WARM_UP:])


def _against_the_best_peer(bench, peers, streams, served):
    ratios = defaultdict(list)
    for name, row in peers.items():
        events, predictions = streams[name], served[name]
        measures = [(row["group"], "errors", "errors", _errors(events, [p.label for p in predictions]))]
        if row["group"] == "spam":
            truth = [event["label"] == "spam" for event in events[WARM_UP:]]
            auc = roc_auc_score(truth, [p.scores.get("spam", 0.0) for p in predictions[WARM_UP:]])
            measures.append(("spam-auc", "one_minus_auc_pct", "1 - AUC, in %", 100 * (1 - auc)))
        for group, key, title, ours in measures:
            best, peer = min((figures[key], peer) for peer, figures in row["peers"].items())
            ratios[group].append(max(ours / best, 0.01))
            bench.report(f"{name}: {title}", ours, peer, best)
    for group, goal in GOALS.items():
        bench.report(f"{group}: over the best peer's", geometric_mean(ratios[group]), at_most=goal)


def _against_vowpal_wabbit(bench, streams):
    rng, other = random.Random(0), {"ham": "spam", "spam": "ham"}
    flipped, corrected = np.zeros(2, int), np.zeros(2, int)
    for events in streams:
        lines, truth = list(map(_wabbit_line, encode(events))), [event["label"] for event in events]
        noisy = [other[label] if rng.random() < 0.05 else label for label in truth]
        ours = _served([event | {"label": label} for event, label in zip(events, noisy, strict=True)])
        flipped += _errors(events, [p.label for p in ours]), _errors(events, _wabbit(lines, noisy))
        theirs = _wabbit(lines, truth, mistakes_only=True)
        corrected += _errors(events, _with_corrections(events)), _errors(events, theirs)
    for title, (ours, theirs) in (("5% of labels flipped", flipped), ("feedback only on mistakes", corrected)):
        bench.report(f"spam streams, {title}: errors", ours, "Vowpal Wabbit", theirs, at_most=0.999)


def _with_corrections(events):
    """Each mistake is corrected by id before the next event is served. A look ahead finds where a batch must end."""
    records = encode(map(unlabelled, events))
    with open_service() as service:
        verdicts = [p.label for p in service.submit(encode(events[:WARM_UP]))]
        while (start := len(verdicts)) < len(events):
            ahead = service.predict(list(map(decode, records[start : start + LOOK_AHEAD])))
            wrong = [at for at, p in enumerate(ahead, start) if p.label != events[at]["label"]]
            end = wrong[0] + 1 if wrong else start + len(ahead)
            verdicts += [p.label for p in service.submit(records[start:end])]
            if verdicts[-1] != (last := events[end - 1])["label"]:
                service.submit(encode([{"id": last["id"], "label": last["label"]}]))
    return verdicts


def _wabbit_line(record):
    """Of the ways tried, this one gave Vowpal Wabbit the fewest errors; its own --ngram on raw mail gave the most."""
    event = decode(record)
    mail = event.parsed_mail
    text = " ".join([*mail.headers.values(), mail.text, *mail.links]) if mail else event.text
    words = re.findall(r"\w+|[^\w\s|:]", text[:6000].lower())
    return "|text " + " ".join(dict.fromkeys([*words, *map("~".join, pairwise(words))]))


def _wabbit(lines, labels, *, mistakes_only=False):
    model, verdicts = Workspace("--loss_function logistic -b 22 --quiet"), []
    for at, (line, label) in enumerate(zip(lines, labels, strict=True)):
        example = model.parse(f"{1 if label == 'spam' else -1} {line}")
        verdicts.append("spam" if model.predict(example) > 0 else "ham")
        if not mistakes_only or at < WARM_UP or verdicts[-1] != label:
            model.learn(example)
        model.finish_example(example)
    model.finish()
    return verdicts


def _calibration_error(events, predictions, bins=15):
    """How far the verdict's probability is from the share of right verdicts, on average over bins of probability."""
    pairs = [(e, p) for e, p in list(zip(events, predictions, strict=True))[WARM_UP:] if p.label is not None]
    claimed = np.array([p.probabilities[p.label] for _, p in pairs])
    right = np.array([e["label"] == p.label for e, p in pairs])
    return np.abs(np.bincount(np.minimum(claimed * bins, bins - 1).astype(int), claimed - right)).sum() / len(pairs)


def _thinned(events, share):
    labels = [event["label"] for event in events]
    rare, rng = min(set(labels), key=labels.count), random.Random(0)
    kept = share / (1 - share) * (len(labels) / labels.count(rare) - 1)
    return [event for event in events if event["label"] != rare or rng.random() < kept]


def _against_scikit_learn(bench, name, events, kinds):
    """Learn all but the last events in batches of a size, and ask for those. One by one, only the first 1,000."""
    asked, field = events[-ASKED:], "text" if "text" in events[0] else "features"
    worst = dict.fromkeys(kinds, 0.0)
    for taught, sizes in ((events[:1000], (1, 7)), (events[:-ASKED], (1000, len(events)))):
        vectorizer = CountVectorizer() if field == "text" else DictVectorizer(sparse=False)
        matrix, records = vectorizer.fit_transform([event[field] for event in taught]), encode(taught)
        for kind in kinds:
            fitted = getattr(naive_bayes, f"{kind.title()}NB")().fit(matrix, [event["label"] for event in taught])
            expected = fitted.predict_proba(vectorizer.transform([event[field] for event in asked]))
            for size in sizes:
                with open_service(kind=kind) as service:
                    for start in range(0, len(records), size):
                        service.submit(records[start : start + size])
                    predictions = service.submit(encode(map(unlabelled, asked)))
                ours = np.array([[p.probabilities[label] for label in fitted.classes_] for p in predictions])
                worst[kind] = np.maximum(worst[kind], np.abs(ours - expected).max())
    for kind, difference in worst.items():
        measure = f"{name}, {kind}: largest difference from scikit-learn's probabilities"
        bench.report(measure, np.nan_to_num(difference, nan=1.0), at_most=1e-9)
