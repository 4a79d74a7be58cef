"""The server and a worker's monitor on a real Redis and a real broker."""

import json
import re

import httpx

from tests.server.serving import HAM, SPAM, Served, mail
from tests.servers import wait_until
from tests.servers.process import Server
from tests.servers.redis import Redis
from tests.support import STREAMNB, command


class Working(Server):
    ready_line = "health and metrics are on"

    def __init__(self, *flags):
        self._flags = flags

    def prepare(self):
        pass

    def command(self):
        return ["env", "STREAMNB_MONITOR_PORT=0", *STREAMNB, "worker", *self._flags]

    def get(self, path):
        return httpx.get(re.search(r"http://\S+", self.log())[0] + path, timeout=30, trust_env=False)


def metric(text, name):
    return sum(map(float, re.findall(rf"^streamnb_{name}{{.*}} (\S+)$", text, re.MULTILINE)))


def test_on_kafka_labels_go_to_the_workers(kafka, redis_server, model_name):
    flags = ["--kafka", kafka.address, "--store", redis_server.url, "--model", model_name]
    with Served(*flags, model=model_name) as served:
        assert not any("outcome" in prediction for prediction in served.train(202))
        assert len(kafka.read(f"streamnb.{model_name}.feedback")) == 10
        assert metric(served.http.get("/metrics").text, "lag_records") == 10
        assert served.stats()["classes"] == {}
        command("worker", *flags, "--until-idle")
        wait_until(lambda: served.post("classify", {"text": SPAM})["label"] == "spam", "the replica")

        event = {"id": "m1", "text": "free cruise"}
        served.post("classify", event)
        answer = served.post("feedback", {"id": "m1", "label": "ham", "by": "ann"}, 202)
        assert answer == {"id": "m1", "model": model_name, "outcome": "queued"}
        assert b"successfully" in served.spamc("-L", "spam", message=mail("okapis")).stdout
        too_large = [{"id": "m1", "forget": True}, {"text": "a" * 1_500_000, "label": "spam"}]
        assert "bytes" in served.post("feedback", too_large, 400)["detail"]
        command("worker", *flags, "--until-idle")
        (outcome,) = [json.loads(message.value()) for message in kafka.read(f"streamnb.{model_name}.outcomes")]
        assert outcome == answer | {"outcome": "learned"}
        wait_until(lambda: served.post("classify", event)["label"] == "ham", "the correction")
        assert metric(served.http.get("/metrics").text, "lag_records") == 0
        served.stop()
        assert served.exit_status == 0


def test_classifying_goes_on_through_an_outage_and_loses_no_receipt():
    with Redis() as redis, Served("--store", redis.url) as served:
        served.train()
        redis.stop()
        health = wait_until(lambda: (answer := served.http.get("/healthz")).status_code == 503 and answer, "trouble")
        assert "Redis" in health.json()["troubles"]["default"]
        assert served.post("classify", {"id": "m1", "text": SPAM})["label"] == "spam"
        assert served.post("classify", {"text": HAM})["label"] == "ham"
        vote = {"id": "m1", "label": "ham", "by": "ann"}
        assert "Redis" in served.post("feedback", vote, 503)["detail"]
        assert served.http.get(f"{served.path}/stats").status_code == 503
        assert served.spamc("-c", message=mail(SPAM)).returncode == 1
        assert served.spamc("-L", "ham", message=mail(SPAM)).returncode != 0
        assert 'streamnb_healthy{model="default"} 0' in served.http.get("/metrics").text
        redis.start()
        wait_until(lambda: served.http.get("/healthz").status_code == 200, "health")
        assert served.post("feedback", vote)["outcome"] == "learned"
        assert served.stats()["predictions"] == 13


def test_a_worker_tells_of_its_work_and_of_an_outage():
    with Redis() as redis, Working("--store", redis.url) as worker:
        command("send", "-", "--store", redis.url, stdin=b'{"text": "a"}\n{"text": "b"}\n')
        wait_until(lambda: metric(worker.get("/metrics").text, "worker_records_total") == 2, "two records")
        assert metric(worker.get("/metrics").text, "predictions_total") == 2
        assert worker.get("/healthz").json() == {"status": "ok", "troubles": {}}
        redis.stop()
        health = wait_until(lambda: (answer := worker.get("/healthz")).status_code == 503 and answer, "trouble")
        assert "Redis" in health.json()["troubles"]["default"]
        assert metric(worker.get("/metrics").text, "worker_outages_total") == 1
        redis.start()
        wait_until(lambda: worker.get("/healthz").status_code == 200, "health")
        worker.stop()
        assert worker._process.returncode == 0
