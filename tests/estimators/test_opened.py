"""An estimator opened on a model in a store."""

import copy
import pickle

import pytest

from streamnb import AutoNB, MultinomialNB, StreamnbError
from streamnb.errors import OutageError
from tests.servers.redis import Redis
from tests.support import feed, open_service, table, texts

TEXT = "spam1 word1 word2"


@pytest.fixture(params=["sqlite", "redis"])
def where(request, tmp_path, model_name):
    store = request.getfixturevalue("redis_server").url if request.param == "redis" else str(tmp_path / "store.db")
    return {"store": store, "model": model_name}


def served(service):
    return feed(service, {"text": TEXT})[0]["probabilities"]


@pytest.mark.parametrize("estimator", [AutoNB, MultinomialNB])
def test_it_follows_what_another_process_learns(where, estimator):
    with (
        open_service(**where, kind=estimator._kind, alpha=0.5) as service,
        estimator.open(**where, refresh_seconds=0) as eager,
        estimator.open(**where, refresh_seconds=3600) as lazy,
    ):
        assert (eager.alpha, eager.predict_proba_one(TEXT)) == (0.5, {})
        for events in (texts(50), texts(50, labels=("new",), prefix="n"), [{"id": "m0", "forget": True}]):
            feed(service, *events)
            assert eager.predict_proba_one(TEXT) == pytest.approx(served(service))
        assert lazy.predict_proba_one(TEXT) == {}
        lazy.refresh()
        assert lazy.predict_proba_many([TEXT]).iloc[0].to_dict() == pytest.approx(served(service))


@pytest.mark.parametrize("estimator", [AutoNB, MultinomialNB])
def test_it_learns_nothing_but_a_copy_does(where, estimator):
    with open_service(**where, kind=estimator._kind) as service, estimator.open(**where, refresh_seconds=0) as model:
        feed(service, *texts(50))
        before = table(service.store, "classes"), served(service)
        for change in (
            lambda: model.learn_one(TEXT, "ham"),
            lambda: model.learn_many([TEXT], ["ham"]),
            lambda: model.forget_one(TEXT, "ham"),
            lambda: model.fit([TEXT], ["ham"]),
            lambda: model.merge(estimator()),
            lambda: model.mutate({"alpha": 2}),
        ):
            with pytest.raises(StreamnbError, match=r"streamnb\.Client"):
                change()
        private = copy.deepcopy(model)
        private.learn_one(TEXT, "new")
        assert list(private.classes_) == ["ham", "new", "spam"]
        private.forget_one(TEXT, "new")
        assert (table(service.store, "classes"), pytest.approx(model.predict_proba_one(TEXT))) == before
        assert where["store"].encode() not in pickle.dumps(model)


def test_it_neither_makes_a_model_nor_opens_one_of_another_kind(where):
    for _ in range(2):
        with pytest.raises(StreamnbError, match="has no model"):
            AutoNB.open(**where)
    open_service(**where, kind="multinomial").close()
    with pytest.raises(StreamnbError, match="open it with MultinomialNB"):
        AutoNB.open(**where)
    with pytest.raises(StreamnbError, match="takes alpha from its store"):
        MultinomialNB.open(**where, alpha=2)


def test_while_the_store_is_away_it_classifies_with_the_counts_last_read(caplog):
    with Redis() as redis, open_service(store=redis.url) as service:
        feed(service, *texts(50))
        expected, model = served(service), AutoNB.open(store=redis.url, refresh_seconds=0)
    with model:
        assert model.predict_proba_one(TEXT) == pytest.approx(expected)
        assert "counts last read" in caplog.text
        with pytest.raises(OutageError):
            model.refresh()
