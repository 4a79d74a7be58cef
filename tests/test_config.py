from pathlib import Path

import pytest

from streamnb import config
from streamnb.errors import StreamnbError
from tests.support import feed, open_service, stored_counts

EXAMPLES = sorted((Path(__file__).parent.parent / "config").glob("*.toml"))


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "config.toml").write_text(text, newline="")
        return tmp_path / "config.toml"

    return save


def test_flags_come_before_variables_and_variables_before_the_file(saved, monkeypatch):
    path = saved('\ufeffmodel = "file"\r\ngroup = "file"\r\nkafka = "file"\r\n[topics]\r\nevents = "in"\r\n')
    for name, value in {
        "MODEL": "variable",
        "GROUP": "variable",
        "TOPICS_REJECTS": "bad",
        "RDKAFKA_SASL_PASSWORD": "s",
    }.items():
        monkeypatch.setenv(f"STREAMNB_{name}", value)
    loaded = config.load(path, model="flag", kafka=None)
    assert (loaded.model, loaded.group, loaded.kafka, loaded.rdkafka) == (
        "flag",
        "variable",
        "file",
        {"sasl.password": "s"},
    )
    assert (loaded.topics.events, loaded.topics.rejects, loaded.topics.outcomes) == (
        "in",
        "bad",
        "streamnb.flag.outcomes",
    )


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_load_and_keep_their_secrets(example, monkeypatch):
    monkeypatch.setenv("REDIS_PASSWORD", "hush")
    monkeypatch.setenv("KAFKA_PASSWORD", "hush")
    for loaded in config.load_all(example):
        config.convert(loaded.recipe, config.Recipe)
        assert "hush" not in repr(loaded)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("alpah = 1", "unknown field `alpah`"),
        ("alpha = -1", "alpha"),
        ("alpha = nan", "alpha"),
        ("priors = {a = 0.7, b = 0.7}", "more than 1"),
        ('kind = "bayes"', "auto, multinomial"),
        ('model = "a}b"', "model"),
        ('store = "redis://:${NOT_SET}@host"', "NOT_SET"),
        ('[topics]\nevents = "t"\npredictions = "t"', "name of its own"),
        ('[mappings."streamnb.default.predictions"]\ntext = "a"', "its own results"),
        ('[topics]\nevents = "t"\n[models.a]\n[models.b]', "feeds one model"),
        ("model = ", "line 1"),
    ],
)
def test_a_bad_config_names_its_cause(saved, text, cause):
    with pytest.raises(StreamnbError, match=cause):
        config.load_all(saved(text + "\n"))


def test_a_model_keeps_its_recipe_and_its_settings_can_change_while_it_runs(tmp_path):
    store, question = str(tmp_path / "model.db"), {"text": "aa"}
    with open_service(store=store, kind="multinomial", ngrams=2) as running:
        before = feed(running, {"text": "aa bb", "label": "a"}, {"text": "cc", "label": "b"}, question)[-1]
        with pytest.raises(StreamnbError, match="kind = multinomial, and bernoulli would change"):
            open_service(store=store, kind="bernoulli")
        open_service(store=store, alpha=0.001).close()
        open_service(store=store).close()
        assert feed(running, question)[0]["probabilities"]["a"] > 0.99 > before["probabilities"]["a"]
        assert stored_counts(running.store)["a"] == {"aa": 1, "bb": 1, "aa bb": 1}
