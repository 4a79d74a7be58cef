"""Generated mail."""

from tests.support import texts


def letter(text, subject="hello", number=0):
    return f"From: ann@example.org\nSubject: {subject}\nMessage-ID: <{number}@example.org>\n\n{text}\n".encode()


def letters(label, count, seed=0):
    events = texts(count, f"{label}{seed}", [label], words=60)
    return [letter(event["text"], number=f"{seed}.{n}.{len(event['text'])}") for n, event in enumerate(events)]


def typical(label):
    return letter(" ".join(f"{label}{n}" for n in range(1, 30)))


def mbox(raws):
    return b"".join(b"From ann@example.org Mon Jan  4 10:00:00 2027\n%b\n" % raw for raw in raws)
