"""The shipped payments config, on topics as they are."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from streamnb import Client, config
from streamnb.errors import UnusableError
from streamnb.events import decode
from streamnb.mapping import Mapping
from streamnb.store import open_store
from tests.support import command, encode, stored_counts, table

PAYMENTS = Path(__file__).parent.parent / "config" / "payments.toml"


def payment(number, amount, country):
    card = {"bin": 454313, "country": country, "number": "4111111111111111"}
    fields = {"id": f"p-{number}", "amount": amount, "label": "gift", "card": card, "created": 1767225600}
    return {"payment": fields, "label": "fraud"}


@pytest.mark.parametrize("log", ["embedded", "kafka"])
def test_payments_on_one_topic_and_chargebacks_on_another(request, log, tmp_path, model_name):
    where = {"kafka": "", "store": str(tmp_path / "model.db"), "model": model_name}
    if log == "kafka":
        where |= {
            "kafka": request.getfixturevalue("kafka").address,
            "store": request.getfixturevalue("redis_server").url,
        }
    flags = [f"--config={PAYMENTS}", *(f"--{name}={value}" for name, value in where.items())]
    loaded = config.load(PAYMENTS, **where)

    def deliver(topic, records):
        with Client(loaded) as client:
            client.publish(topic, [b"customer-7"] * len(records), encode(records))
        command("worker", "--until-idle", *flags)

    with closing(open_store(loaded)) as store, Client(loaded) as client:
        deliver("shop.payments", [payment(1, 2500, "XX"), payment(2, 12, "DE")])
        assert table(store, "classes") == {}
        disputes = [{"payment_id": "p-1", "result": "chargeback"}, {"payment_id": "p-2", "result": "settled"}]
        deliver("shop.disputes", disputes)
        deliver("shop.payments", [payment(3, 2400, "XX")])

        names = set(stored_counts(store)["fraud"])
        assert {name for name in names if not name.startswith("amount~")} == {"card.bin=454313", "card.country=XX"}
        scores = [records for records in client.result_records() if records.source.startswith("shop.payment-scores")]
        assert {key for records in scores for key in records.keys} == {b"customer-7"}
        last = json.loads(scores[-1].values[-1])
        assert (last["id"], last["label"], last["probabilities"]["fraud"] > 0.9) == ("p-3", "fraud", True)


def test_the_id_and_the_label_never_become_features():
    mapping = Mapping(id="n", label="a.b", features=".", fixed_by="shop")
    event = decode(b'{"n": 7, "a": {"b": true, "c": 1}, "x.y": 2}', mapping)
    assert (event.id, event.label, event.by, event.features) == ("7", "true", "shop", {"a": {"c": 1}, "x.y": 2})


@pytest.mark.parametrize(
    ("record", "cause"),
    [(b'{"state": "won"}', "nothing at ref.id"), (b'{"ref": {"id": 1}, "state": "open"}', "'open' is not among")],
)
def test_a_record_that_the_mapping_does_not_cover_is_rejected(record, cause):
    with pytest.raises(UnusableError, match=cause):
        decode(record, Mapping(id="ref.id", label="state", labels={"won": "fraud"}))
