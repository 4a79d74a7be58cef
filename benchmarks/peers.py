"""What one would write without streamnb: a loop round a library, with its model in memory only.

python -m benchmarks.peers NAME LABEL,LABEL ADDRESS TOPIC COUNT   consume TOPIC and produce to TOPIC.out
python -m benchmarks.peers NAME LABEL,LABEL FILE                  a file to standard output
"""

import itertools
import sys

import msgspec


class Event(msgspec.Struct, gc=False):
    id: str
    text: str = ""
    features: dict[str, float] | None = None
    label: str | None = None


decode, encode = msgspec.json.Decoder(Event).decode, msgspec.json.Encoder().encode


def bare(_):
    return lambda records: records


def scikit_learn(labels):
    from sklearn.feature_extraction.text import HashingVectorizer
    from sklearn.naive_bayes import MultinomialNB

    vectorizer, model = HashingVectorizer(n_features=2**18, alternate_sign=False, norm=None), MultinomialNB()
    model.partial_fit(vectorizer.transform([""] * len(labels)), labels, classes=labels)

    def answer(records):
        events = list(map(decode, records))
        counts = vectorizer.transform([event.text for event in events])
        chances = model.predict_proba(counts)
        model.partial_fit(counts, [event.label for event in events])
        return [
            encode({"id": event.id, "label": labels[best], "probabilities": dict(zip(labels, row, strict=True))})
            for event, best, row in zip(events, chances.argmax(axis=1).tolist(), chances.tolist(), strict=True)
        ]

    return answer


def river(_, gaussian=False):
    from river import feature_extraction, naive_bayes

    words = feature_extraction.BagOfWords(strip_accents=False)
    model = naive_bayes.GaussianNB() if gaussian else naive_bayes.MultinomialNB()

    def answer(records):
        for event in map(decode, records):
            features = event.features if gaussian else words.transform_one(event.text)
            chances = {label: float(chance) for label, chance in model.predict_proba_one(features).items()}
            model.learn_one(features, event.label)
            yield encode(
                {"id": event.id, "label": max(chances, key=chances.get, default=None), "probabilities": chances}
            )

    return answer


PEERS = {
    "bare": bare,
    "scikit-learn": scikit_learn,
    "river": river,
    "river-gaussian": lambda labels: river(labels, True),
}
BATCH = 10_000  # scikit-learn is quicker the larger its batches are, up to about here


def on_kafka(answer, address, topic, count):
    """With the worker's own client settings."""
    from confluent_kafka import Consumer, Producer

    from streamnb.log.kafka_clients import PRODUCER, Clients
    from streamnb.log.kafka_group import consume

    clients, out, left = Clients(address, {}), f"{topic}.out", int(count)
    consumer = Consumer(clients.consumer_settings(topic) | {"auto.offset.reset": "earliest"})
    producer = Producer(clients.settings(PRODUCER))
    consumer.subscribe([topic])
    while left > 0:
        if not (messages := consume(consumer, BATCH, 0.05)):
            continue
        for message, result in zip(messages, answer([message.value() for message in messages]), strict=True):
            try:
                producer.produce(out, result, message.key())
            except BufferError:
                producer.flush()
                producer.produce(out, result, message.key())
        producer.poll(0)
        left -= len(messages)
    producer.flush()
    consumer.close()


def on_file(answer, path):
    with open(path, "rb") as lines:
        while records := list(itertools.islice(lines, BATCH)):
            sys.stdout.buffer.write(b"\n".join([*answer(records), b""]))


if __name__ == "__main__":
    name, labels, *where = sys.argv[1:]
    (on_file if len(where) == 1 else on_kafka)(PEERS[name](sorted(labels.split(","))), *where)
