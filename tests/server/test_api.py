"""The HTTP API of a real server process, on the embedded default."""

import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamnb import Client, limits
from tests.server.serving import HAM, SPAM, Served, exchange, mail
from tests.servers import wait_until
from tests.support import command, feed, open_service, texts, unlabelled

RFC822 = {"Content-Type": "message/rfc822"}


@pytest.fixture(scope="module")
def server():
    with Served() as served:
        served.train()
        yield served
        assert "Traceback" not in served.log()


def test_answers_are_those_of_the_engine():
    lessons, questions = texts(200), [unlabelled(event) for event in texts(30, seed=1, prefix="q")]
    with Served("--store=memory") as served, open_service() as service:
        assert served.post("classify", lessons) == feed(service, *lessons)
        expected = feed(service, *questions)
        assert served.post("classify", questions) == expected
        assert [served.post("classify", question) for question in questions] == expected


def test_an_event_with_an_id_can_be_corrected_at_once(server):
    event = {"id": "prize", "text": "claim your cash prize"}
    assert server.post("classify", event)["label"] == "spam"
    vote = {"id": "prize", "label": "ham", "by": "ann"}
    assert server.post("feedback", vote) == {"id": "prize", "model": "default", "outcome": "learned"}
    assert server.post("classify", event)["label"] == "ham"
    answers = server.post("feedback", [vote, {"id": "prize", "forget": True}])
    assert [answer["outcome"] for answer in answers] == ["duplicate", "forgotten"]
    assert server.post("classify", event)["label"] == "spam"


def test_an_explanation_adds_up_to_the_score(server):
    prediction = server.post("classify?explain=true", {"text": "free cruise agenda"})
    why = prediction["explanation"]
    weights = [reason["weight"] for reason in why["supporting"] + why["opposing"]]
    assert "cruise" in [reason["feature"] for reason in why["supporting"]]
    assert sum(weights) + why["others"] + why["bias"] == pytest.approx(prediction["scores"]["spam"])
    assert "explanation" not in server.post("classify", {"text": "free cruise agenda"})


def test_a_raw_mail_is_named_by_its_content(server):
    message = mail("gr\xfcsse").replace(b"\xc3\xbc", b"\xfc")
    name = server.post("classify", content=message, headers=RFC822)["id"]
    answer = server.post("feedback?label=ham&by=ann", content=b"Received: by us\n" + message, headers=RFC822)
    assert answer == {"id": name, "model": "default", "outcome": "learned"}
    assert server.post("feedback", {"id": name, "forget": True})["outcome"] == "forgotten"


def test_a_large_body_is_classified_like_a_small_one(server):
    assert server.post("classify", {"text": HAM, "ignored": " " * 100_000}) == server.post("classify", {"text": HAM})


def test_early_feedback_waits_and_its_outcome_is_published(server):
    assert server.post("feedback", {"id": "early", "label": "ham", "by": "ann"})["outcome"] == "waiting"
    server.post("classify", {"id": "early", "text": "something new"})
    with Client(store=server.store) as client:
        assert {"id": "early", "model": "default", "outcome": "learned"} in client.results(timeout=30)


def test_the_server_does_the_workers_job(server):
    with Client(store=server.store) as client:
        client.send("by-log", text="zebra giraffe okapi", label="spam", by="ann")
        assert "by-log" in (result["id"] for result in client.results(timeout=30))
    wait_until(lambda: server.post("classify", {"text": "zebra giraffe okapi"})["label"] == "spam", "the replica")


def test_a_stop_keeps_every_prediction_and_receipt():
    with Served() as served:
        served.train()
        served.post("classify", [{"text": SPAM}, {"text": SPAM}, {"id": "last", "text": HAM}])
        served.stop()
        assert served.exit_status == 0
        served.start()
        assert served.stats()["predictions"] == 13
        assert served.post("feedback", {"id": "last", "label": "spam", "by": "ann"})["outcome"] == "learned"
        assert served.stats()["reports"] == {"spam": {"ham": 1}}


@pytest.mark.parametrize(
    ("endpoint", "body", "cause"),
    [
        ("classify", b"", "empty"),
        ("classify", b"{", "not valid JSON"),
        ("classify", b"[{]", "not valid JSON"),
        ("classify", b"[" * 100_000, "nested"),
        ("classify", b'{"text": "\xff"}', "UTF-8"),
        ("classify", b'{"text": 1}', "text"),
        ("classify", b'{"id": "a", "label": "b"}', "/feedback"),
        ("classify", b'[{"text": "a", "label": "never"}, {}]', "item 1"),
        ("classify", b"[" + b'{"text": "a"},' * 1000 + b"{}]", "1,000 events"),
        ("classify?explain=perhaps", b'{"text": "a"}', "explain"),
        ("classify?label=spam", b'{"text": "a"}', "message/rfc822"),
        ("feedback", b'{"text": "a"}', "needs a label"),
        ("feedback", b'{"label": "a"}', "needs the id"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_malformed_request_is_refused_whole_with_its_cause(server, endpoint, body, cause):
    assert cause in server.post(endpoint, content=body, status=400)["detail"]
    assert "never" not in server.stats()["classes"]


def test_an_oversized_body_is_refused_before_it_is_sent(server):
    head = (
        f"POST {server.path}/classify HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
        f"Content-Length: {limits.EVENT_BYTES + 1}\r\n\r\n"
    )
    answer = exchange(server.port, head.encode())
    assert answer.startswith(b"HTTP/1.1 413") and b"16,777,216 bytes" in answer


def test_an_oversized_body_of_unknown_length_is_refused(server):
    assert "limit" in server.post("classify", content=(b" " * 2**20 for _ in range(17)), status=413)["detail"]


def test_several_models_are_served_and_no_other_is_created(tmp_path):
    (tmp_path / "two.toml").write_text('[models.mail]\n[models.pay]\nkind = "gaussian"\n')
    with Served("--config", tmp_path / "two.toml", model="pay") as served:
        served.post("classify", [{"features": {"amount": n}, "label": n > 5} for n in range(10)])
        assert served.post("classify", {"features": {"amount": 9}})["label"] == "true"
        assert "takes numbers" in served.post("classify", {"text": "words"}, 400)["detail"]
        assert served.http.get("/v1/models/mail/stats").json()["classes"] == {}
        for method, endpoint in (("POST", "classify"), ("POST", "feedback"), ("GET", "stats")):
            answer = served.http.request(method, f"/v1/models/other/{endpoint}", json={"text": "a", "label": "b"})
            assert answer.status_code == 404 and "mail, pay" in answer.json()["detail"]
        assert b"no model" in command("stats", "--store", served.store, "--model=other", check=False).stderr


def test_a_label_stays_text_in_the_metrics():
    label = 'x"} 1\nstreamnb_healthy{model="\\'
    with Served("--store=memory") as served:
        served.post("classify", {"text": "a", "label": label})
        families = {f.name: f.samples for f in text_string_to_metric_families(served.http.get("/metrics").text)}
    assert [(sample.labels["label"], sample.value) for sample in families["streamnb_class_events"]] == [(label, 1)]
    assert len(families["streamnb_healthy"]) == 1


def test_a_port_in_use_is_named_in_one_line(server):
    (line,) = command("serve", "--store=memory", "--port", server.port, check=False).stderr.splitlines()
    assert b"in use" in line and str(server.port).encode() in line


def test_schemathesis_finds_no_fault(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with Served("--store=memory") as served:
        served.train()
        flags = ["--checks", checks, "--max-examples=40", "--seed=1", "--generation-database=none"]
        flags += ["--suppress-health-check=all", "--phases=examples,coverage,fuzzing"]
        run = [sys.executable, "-m", "schemathesis.cli", "run", f"{served.url}/openapi.json", *flags]
        done = subprocess.run(run, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr + served.log()
        assert served.stats()["predictions"] > 15  # it did get past the parser
        assert "Traceback" not in served.log()
