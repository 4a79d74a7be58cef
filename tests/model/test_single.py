import msgspec
import pytest

from streamnb.errors import UnusableError
from streamnb.model.model import Model
from streamnb.model.single import Single
from streamnb.recipe import Recipe, Settings
from tests.support import feed, open_service, texts


@pytest.mark.parametrize("kind", ["auto", "multinomial", "bernoulli", "complement"])
def test_one_at_a_time_gives_the_results_of_a_batch(kind):
    events = texts(100) + texts(200, seed=1, labels="abc", words=400, vocabulary=5000, prefix="late")
    single, found = Single(Model(Recipe(kind), Settings())), []
    for event in events:
        single.read(event["text"])
        found.append(msgspec.to_builtins(single.predict(event["id"], "default")))
        found[-1]["outcome"] = "learned" if single.learn(single.model.class_of(event["label"])) else "confident"
    with open_service(kind=kind) as service:
        assert found == feed(service, *events)


def test_undo_takes_out_what_learn_added():
    single = Single(Model(Recipe(), Settings()))
    single.read("win a free cruise")
    single.undo(0, single.learn(single.model.class_of("spam")))
    assert (single.model.vocabulary, single.model.summary.events, single.model.summary.version) == (0, [0], 2)


def test_an_unusable_event_is_refused_each_time_and_leaves_nothing_in_the_next():
    single = Single(Model(Recipe("multinomial"), Settings()))
    single.read("free cruise")
    for _ in range(2):
        with pytest.raises(UnusableError, match="'debt' is negative"):
            single.read(fields={"debt": -1})
    single.read("free cruise")
    single.learn(single.model.class_of("spam"))
    assert single.model.vocabulary == 2
