"""`streamnb demo`, run as people and scripts run it."""

import os
import pty
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from streamnb import config
from tests.servers.process import wait_until
from tests.support import STREAMNB, command, texts

ROOT = Path(__file__).parents[1]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The demo's temporary folder goes in here."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "[red]mine.csv"
    path.write_text("body,class\n" + "".join(f"{event['text']},{event['label']}\n" for event in texts(300)))
    return [path, "--text-column", "body", "--label-column", "class"]


@contextmanager
def on_a_terminal(*arguments, stop=signal.SIGINT, **options):
    """Yields the dashboard's address, and checks that the demo then ends cleanly."""
    ours, theirs = pty.openpty()
    with subprocess.Popen([*STREAMNB, "demo", *map(str, arguments)], stdout=theirs, stderr=theirs, **options) as demo:
        os.close(theirs)
        try:
            said = b""
            while not (found := re.search(rb"http://127.0.0.1:\d+(?=\D)", said)):
                said += os.read(ours, 4096)
            yield found[0].decode()
            demo.send_signal(stop)
            assert demo.wait(60) == 0
        finally:
            demo.kill()
            os.close(ours)


def stats(url, model):
    return httpx.get(f"{url}/v1/models/{model}/stats", timeout=60, trust_env=False).json()


def test_in_a_script_it_ends_by_itself_and_leaves_nothing(scratch, tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMNB_STORE", str(tmp_path / "my-own.db"))
    done = command("demo")
    said = done.stdout.decode()
    scores = re.findall(r"([\d.]+)% right .* scores ([\d.]+)%", said)
    assert len(scores) == 3 and all(float(ours) > float(guess) + 25 for ours, guess in scores)
    for words in ("generated", "1,250 events", "2,310 events", "corrected by feedback", "not valid JSON", "--serve"):
        assert words in said
    assert done.stderr == b""
    assert not (tmp_path / "my-own.db").exists() and not config.data_folder().exists()
    assert list(scratch.iterdir()) == []


def test_on_a_terminal_it_ends_on_the_dashboard_though_the_port_is_busy(scratch, table):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with on_a_terminal(*table, "--port", port, "--kind", "multinomial", stop=signal.SIGTERM) as url:
            wait_until(lambda: stats(url, "file")["predictions"] > 330, "events to flow")
            figures = stats(url, "file")
    assert figures["kind"] == "multinomial"
    assert sum(figures["classes"].values()) == 300  # the replay teaches nothing
    assert list(scratch.iterdir()) == []


def test_on_kafka_and_redis_each_run_has_a_model_of_its_own(table, kafka, redis_server):
    servers = ("--kafka", kafka.address, "--store", redis_server.url)
    said = command("demo", *table, *servers).stdout.decode()
    first = re.search(r"(demo-file-\w+): \[red\]mine.csv\n  300 events, 2 classes", said)[1]
    assert redis_server.client().hget(f"streamnb:{{{first}}}:stats", "predictions") == b"300"
    with on_a_terminal(*table, *servers, "--port", 0) as url:
        (second,) = httpx.get(f"{url}/v1/models", timeout=60, trust_env=False).json()["models"]
        wait_until(lambda: stats(url, second)["predictions"] > 330, "events to flow")
    assert second != first


def test_a_file_that_does_not_suit_says_why(table, tmp_path):
    unlabelled = command("demo", table[0], "--text-column", "body", "--label-column", "")
    assert b"no labels yet" in unlabelled.stdout
    done = command("demo", tmp_path / "absent.csv", check=False)
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1 and b"absent.csv" in done.stderr


def test_it_works_from_a_wheel_outside_the_checkout(tmp_path):
    def python(*arguments, **options):
        return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, **options).stdout

    python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    site = tmp_path / "site"
    python("-m", "pip", "install", "--no-index", "--no-deps", "--target", site, *tmp_path.glob("*.whl"))
    for kernel in ROOT.glob("streamnb/**/*.nb[ci]"):  # spares compiling them all once more
        (copy := site / kernel.relative_to(ROOT)).parent.mkdir(exist_ok=True)
        copy.write_bytes(kernel.read_bytes())
    installed = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    found = python("-c", "from streamnb.store import redis; print(redis.__file__, redis.COMMIT)", **installed)
    assert found.startswith(bytes(site)) and b"HINCRBY" in found
    with on_a_terminal("--port", 0, **installed) as url, httpx.Client(base_url=url, timeout=60, trust_env=False) as web:
        assert "<title>streamnb" in web.get("/").text
        for asset in (ROOT / "streamnb/server/dashboard/assets").iterdir():
            assert web.get(f"/assets/{asset.name}").content == asset.read_bytes()
        assert web.get("/v1/models/segments/overview").json()["stats"]["kind"] == "gaussian"
        wait_until(lambda: stats(url, "generated")["predictions"] > 6000, "events to flow")
