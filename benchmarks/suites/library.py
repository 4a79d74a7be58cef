"""The estimators beside river, scikit-learn and Vowpal Wabbit: raw text in, classify, then learn.

Each run takes a new model once through a stream. Its time is the lesser of CPU time and elapsed time, so that a peer
gains from a second thread and nobody loses to other processes. Making the model is not timed.

- river reads each text once, with its pipeline's overhead left out. Its BernoulliNB, whose cost grows with the
  vocabulary, gets only the start of the stream, and so does ours.
- scikit-learn takes batches of 1,000, as we do, hashed to only 16 bits, which makes its `partial_fit` quickest.
- Vowpal Wabbit's own driver reads a prepared file, already split into the same words. The file has the stream ten
  times over, since once would be lost in the noise of its start-up, which is taken off.

The last row is `streamnb evaluate` in five folds, beside scikit-learn in its own shuffled, stratified folds.
"""

import json
import time

import numpy as np
import vowpalwabbit
from river import feature_extraction, naive_bayes
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import MultinomialNB

import streamnb
from tests.support import command

BATCH, PASSES = 1000, 10


def run(bench):
    for stream in ("sms", "enron2"):
        texts, labels = columns(bench.events(stream), "text")
        one_at_a_time(bench, stream, texts, labels)
        in_batches(bench, stream, texts, labels)
    texts, labels = columns(bench.events("sms", 500), "text")
    ours, theirs = bench.medians(
        lambda: singly(streamnb.BernoulliNB(), texts, labels),
        lambda: singly_in_river(naive_bayes.BernoulliNB(), texts, labels),
    )
    bench.report("sms, first 500, one at a time, bernoulli", ours, "river", theirs, unit="events/s")
    rows, labels = columns(bench.events("spambase", 2000), "features")
    ours, theirs = bench.medians(
        *(lambda kind=kind: singly(kind(), rows, labels) for kind in (streamnb.GaussianNB, naive_bayes.GaussianNB))
    )
    bench.report("spambase, first 2,000, one at a time, gaussian", ours, "river", theirs, unit="events/s")
    five_folds(bench)


def one_at_a_time(bench, stream, texts, labels):
    ours, auto, river = bench.medians(
        lambda: singly(streamnb.MultinomialNB(), texts, labels),
        lambda: singly(streamnb.AutoNB(), texts, labels),
        lambda: singly_in_river(naive_bayes.MultinomialNB(), texts, labels),
    )
    bench.report(f"{stream}, one at a time, multinomial", ours, "river", river, unit="events/s", at_least=10)
    bench.report(f"{stream}, one at a time, auto", auto, "river's multinomial", river, unit="events/s")


def in_batches(bench, stream, texts, labels):
    batches = [(texts[at : at + BATCH], labels[at : at + BATCH]) for at in range(0, len(texts), BATCH)]
    prepared, words = bench.folder() / "prepared.vw", CountVectorizer().build_analyzer()
    lines = (f"{1 if y == 'spam' else -1} | {' '.join(words(x))}\n" for x, y in zip(texts, labels, strict=True))
    prepared.write_text("".join(lines) * PASSES, encoding="utf-8")

    def batched(model):
        return len(texts) / seconds(lambda: [model.predict_proba_then_learn(*batch) for batch in batches])

    def scikit_learn():
        model, hashed = MultinomialNB(), HashingVectorizer(n_features=2**16, alternate_sign=False, norm=None)

        def take_batches():
            for at, (some, their_labels) in enumerate(batches):
                counts = hashed.transform(some)
                if at:
                    model.predict_proba(counts)
                model.partial_fit(counts, their_labels, classes=["ham", "spam"])

        return len(texts) / seconds(take_batches)

    def vowpal_wabbit():
        def drive(*options):
            workspace = vowpalwabbit.Workspace(arg_list=["--quiet", "--loss_function", "logistic", *options])
            assert workspace.get_weighted_examples() == (PASSES * len(texts) if options else 0)
            workspace.finish()

        return PASSES * len(texts) / (seconds(lambda: drive("--data", str(prepared))) - seconds(drive))

    ours, auto, scikit, vowpal = bench.medians(
        lambda: batched(streamnb.MultinomialNB()), lambda: batched(streamnb.AutoNB()), scikit_learn, vowpal_wabbit
    )
    bench.report(f"{stream}, batches, multinomial", ours, "scikit-learn", scikit, unit="events/s", at_least=10)
    bench.report(f"{stream}, batches, multinomial", ours, "Vowpal Wabbit", vowpal, unit="events/s", at_least=2)
    bench.report(f"{stream}, batches, auto", auto, "Vowpal Wabbit", vowpal, unit="events/s")


def five_folds(bench):
    events = [event for number in (1, 2, 3) for event in bench.events(f"enron{number}")]
    flags = ["--folds=5", "--kind=multinomial", "--ngrams=2", "--alpha=1", "--set=tfidf=false", "--no-baseline"]
    report = command("evaluate", "-", "--json", *flags, stdin="\n".join(map(json.dumps, events)).encode())
    ours = json.loads(report.stdout)["trials"][0]["measures"]["accuracy"]

    texts, labels = columns(events, "text")
    counts, labels, right = CountVectorizer(ngram_range=(1, 2)).fit_transform(texts), np.array(labels), 0
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(counts, labels):
        seen = counts[:, counts[train].getnnz(axis=0) > 0]  # the vocabulary of the training folds alone
        right += np.sum(MultinomialNB().fit(seen[train], labels[train]).predict(seen[test]) == labels[test])
    measure = "enron1 to 3, five folds, multinomial with word pairs: accuracy"
    bench.report(measure, 100 * ours, "scikit-learn", 100 * right / len(labels), unit="%", at_least=0.998)


def singly(model, examples, labels):
    def take_examples():
        for x, y in zip(examples, labels, strict=True):
            model.predict_proba_one(x)
            model.learn_one(x, y)

    return len(labels) / seconds(take_examples)


def singly_in_river(model, texts, labels):
    return singly(model, map(feature_extraction.BagOfWords().transform_one, texts), labels)


def columns(events, content):
    return [event[content] for event in events], [event["label"] for event in events]


def seconds(work):
    cpu, elapsed = time.process_time(), time.perf_counter()
    work()
    return min(time.process_time() - cpu, time.perf_counter() - elapsed)
