"""After any history, a textbook model is the batch fit of the labels that stand."""

import tempfile
from collections import Counter

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from streamnb.events import Event
from tests.support import feed, open_service, stored_counts, table

CONTENTS = [{"a": 0.1, "b": 2}, {"a": 0.2, "c": 0}, {"b": 1e12, "d": 0.3}, {"a": 7, "d": 0.7, "e": 1}, {"c": 1.5}]
ids, reporters = st.sampled_from("pqrs"), st.sampled_from([None, None, "ann", "bob", "cy"])
labels, contents = st.sampled_from("xyz"), st.sampled_from(range(len(CONTENTS)))


def standing(votes):
    """The rule as the manual words it, on (reporter, label) in the order cast."""
    wiped = max((at for at, vote in enumerate(votes) if vote == (None, None)), default=-1)
    latest = {by: (at, label) for at, (by, label) in enumerate(votes) if at > wiped}
    named = [vote for by, vote in latest.items() if by and vote[1]]
    tally = Counter(label for _, label in named)
    return max(named, key=lambda vote: (tally[vote[1]], vote[0]))[1] if named else latest.get(None, (0, None))[1]


class History(RuleBasedStateMachine):
    def __init__(self, recipe, store):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.settings = recipe | {"store": store or f"{self.folder.name}/model.db", "model": self.folder.name[-8:]}
        self.services = [open_service(**self.settings) for _ in range(2)]
        self.pending, self.results = [], []
        self.content, self.votes, self.early = {}, {}, {}
        self.votes_cast = 0

    def teardown(self):
        for service in self.services:
            service.close()
        self.folder.cleanup()

    @rule(id=ids, content=contents, label=st.none() | labels, by=reporters)
    def event(self, id, content, label, by):
        self.pending.append({"id": id, "features": CONTENTS[content], "label": label, "by": by})
        self.content[id] = content
        self.votes.setdefault((id, content), []).extend(self.early.pop(id, []))
        if label:
            self.vote(id, by, label)

    @rule(id=ids, label=st.none() | labels, by=reporters)
    def feedback(self, id, label, by):
        self.pending.append({"id": id, "label": label, "forget": label is None, "by": by})
        self.vote(id, by, label)

    def vote(self, id, by, label):
        self.votes_cast += 1
        (self.votes[id, self.content[id]] if id in self.content else self.early.setdefault(id, [])).append((by, label))

    @rule(which=st.integers(0, 1), restart=st.booleans())
    def deliver(self, which, restart):
        if restart:
            self.services[which].close()
            self.services[which] = open_service(**self.settings)
        self.results += feed(self.services[which], *self.pending)
        self.pending = []

    @invariant()
    def equals_a_fit_of_the_labels_that_stand(self):
        if self.pending:
            return
        final = [(CONTENTS[content], standing(votes)) for (_, content), votes in self.votes.items() if standing(votes)]
        store = self.services[0].store
        assert table(store, "classes") == Counter(label for _, label in final)
        assert table(store, "stats")["features"] == len({name for content, _ in final for name in content})
        with open_service(**self.settings | {"store": "memory"}) as fresh:
            feed(fresh, *({"features": content, "label": label} for content, label in final))
            for prefix in ("counts", "n", "mean", "m2"):
                for label, counts in stored_counts(fresh.store, prefix).items():
                    assert table(store, f"{prefix}:{label}") == pytest.approx(counts, rel=1e-12, abs=0)
            for service in self.services:
                assert np.allclose(self.scores(service), self.scores(fresh), rtol=1e-6, atol=1e-6)
        ended = sum(result.get("outcome") not in (None, "waiting") for result in self.results)
        assert ended == self.votes_cast - sum(map(len, self.early.values()))

    def scores(self, service):
        service.refresh()
        (prediction,) = service.predict([Event(features={"a": 1, "c": 2, "d": 0.5, "e": 1})])
        return list(prediction.scores.values())


@pytest.mark.parametrize(
    "recipe",
    [{"kind": kind} for kind in ("multinomial", "bernoulli", "gaussian")] + [{"kind": "complement", "tfidf": True}],
    ids=lambda recipe: recipe["kind"],
)
@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_any_history(request, recipe, store):
    url = request.getfixturevalue("redis_server").url if store == "redis" else None
    run_state_machine_as_test(lambda: History(recipe, url), settings=settings(max_examples=20, stateful_step_count=40))
