"""The client, with a worker on the embedded log and on Kafka."""

import pytest

from streamnb import Client
from tests.support import command

MAIL = b"From: a@example.com\r\nSubject: free cruise\r\n\r\nwin now\r\n"


@pytest.fixture(params=["embedded", "kafka"])
def where(request, tmp_path, model_name):
    if request.param == "embedded":
        return {"store": str(tmp_path / "store.db"), "model": model_name}
    kafka, redis = map(request.getfixturevalue, ("kafka", "redis_server"))
    return {"kafka": kafka.address, "store": redis.url, "model": model_name}


def answered(client, where):
    client.flush()
    command("worker", "--until-idle", "--kind=multinomial", *(f"--{name}={value}" for name, value in where.items()))
    return {result.get("id"): result for result in client.results()}


def test_events_feedback_and_results(where):
    with Client(**where) as client:
        # One key is one partition, so these keep their order.
        client.send("m1", text="win a free cruise", label="spam", key="user")
        client.send("m2", text="lunch at noon", label="ham", key="user")
        client.send("m3", features={"lunch": 2}, key="user")
        mail = client.send(mail=MAIL, key="user")
        client.publish(client.config.topics.events, [None], [b"{broken"])
        results = answered(client, where)
        assert results.keys() == {"m1", "m2", "m3", mail, None}
        assert (results["m1"]["outcome"], results["m3"]["label"], results[mail]["label"]) == ("learned", "ham", "spam")
        assert "not valid JSON" in results[None]["cause"]

        client.feedback(mail, "spam", by="ada")
        client.feedback("m2", "spam", by="ada")
        client.forget("m1")
        outcomes = {id: result["outcome"] for id, result in answered(client, where).items()}
        assert outcomes == {mail: "learned", "m2": "relabelled", "m1": "forgotten"}
    with Client(**where) as later:
        assert len(list(later.results())) == 8
    with Client(**where) as later:
        later.skip_results()
        assert list(later.results(timeout=0.1)) == []


def test_what_a_worker_would_reject_is_refused_before_it_is_sent(where):
    with Client(**where) as client:
        for unusable in ({}, {"text": "hi", "mail": MAIL}, {"text": "hi", "label": ""}, {"text": "x" * 17_000_000}):
            with pytest.raises(ValueError, match=r"no content|more than one|label|limit"):
                client.send("m1", **unusable)
        client.send("m2", text="fine")
        client.flush()
        assert sum(span.end for span in client.log.spans(client.config.topics.events).values()) == 1
