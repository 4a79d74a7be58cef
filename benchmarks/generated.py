"""Generated events, for sizes that the public data does not have."""

import numpy as np

_LETTERS = str.maketrans("0123456789", "etaonisrhl")


def texts(count, *, words=12, vocabulary=10_000, classes=2, seed=0):
    """Labelled texts. Word frequencies follow Zipf's law; a third of a text's words are shifted by its class."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=count)
    ranks = (vocabulary ** rng.random((count, words))).astype(np.int64) - 1
    ranks = (ranks + (rng.random((count, words)) < 1 / 3) * labels[:, None] * 37) % vocabulary
    used, places = np.unique(ranks, return_inverse=True)
    spelt = np.array([str(rank + 100)[::-1].translate(_LETTERS) for rank in used.tolist()], object)[places]
    return [
        {"id": f"generated-{n}", "text": " ".join(row), "label": f"class{label}"}
        for n, (row, label) in enumerate(zip(spelt.tolist(), labels.tolist(), strict=True))
    ]
