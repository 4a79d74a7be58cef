"""The compose file is valid, and its programs and config work when run outside containers."""

import json
import os
import signal
import subprocess
import sys
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest

from streamnb import Client
from tests.servers import free_port, require, wait_until
from tests.servers.redis import Redis
from tests.support import STREAMNB

ROOT = Path(__file__).parent.parent
TOKEN = "a-secret-for-this-test-alone"


@pytest.fixture(scope="module")
def services():
    command = [require("docker-compose"), "config", "--format", "json"]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"STREAMNB_TOKEN": TOKEN}, capture_output=True, check=True
    )
    return json.loads(done.stdout)["services"]


def test_every_service_has_a_health_check_and_ports_on_loopback_only(services):
    assert set(services) == {"kafka", "redis", "classifier", "learner", "server"}
    assert all(service["healthcheck"]["test"] for service in services.values())
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert all(services[name]["volumes"][0]["type"] == "volume" for name in ("kafka", "redis"))


def test_the_programs_run_with_their_commands_and_config(services, kafka, model_name):
    def outside(words, port):
        """Only the addresses differ from those in a container."""
        programs = {"python": [sys.executable], "streamnb": STREAMNB}
        words = [word.replace("0.0.0.0", "127.0.0.1").replace("9100", port).replace("8000", port) for word in words]
        return [*programs.get(words[0], words[:1]), *words[1:]]

    with ExitStack() as stack:
        redis = stack.enter_context(Redis(*services["redis"]["command"][1:]))
        where = {"STREAMNB_KAFKA": kafka.address, "STREAMNB_STORE": redis.url, "STREAMNB_MODEL": model_name}
        ports, processes = {name: str(free_port()) for name in ("classifier", "learner", "server")}, []
        for name, port in ports.items():
            service = services[name]
            settings = {key: outside([value], port)[0] for key, value in service["environment"].items()} | where
            settings["STREAMNB_CONFIG"] = service["volumes"][0]["source"]
            process = subprocess.Popen(outside(service["command"], port), cwd=ROOT, env=os.environ | settings)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        for name, port in ports.items():
            check = outside(services[name]["healthcheck"]["test"][1:], port)
            wait_until(
                lambda check=check: subprocess.run(check, capture_output=True).returncode == 0, f"a healthy {name}"
            )

        client = stack.enter_context(Client(kafka=kafka.address, store=redis.url, model=model_name))
        client.send("m1", text="cheap pills", label="spam")
        client.send("m2", text="project meeting")
        client.feedback("m2", "ham", by="ann")

        def classes():
            url = f"http://127.0.0.1:{ports['server']}/v1/models/{model_name}/stats"
            with urllib.request.urlopen(
                urllib.request.Request(url, headers={"Authorization": f"Bearer {TOKEN}"})
            ) as answer:
                return json.load(answer)["classes"]

        wait_until(lambda: classes() == {"ham": 1, "spam": 1}, "both labels")
        for process in processes:
            process.send_signal(signal.SIGTERM)
        assert [process.wait(60) for process in processes] == [0, 0, 0]
