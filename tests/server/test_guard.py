"""Who gets in, and what a client may hold on to."""

import asyncio
import socket
import threading
import time
from contextlib import suppress

import httpx
import pytest

from streamnb.errors import StreamnbError
from streamnb.server import listener
from streamnb.server.asgi import read_body, respond
from streamnb.server.guard import read_token
from tests.server.serving import Served, exchange
from tests.servers.process import HOST, PATIENCE
from tests.support import command

TOKEN = "a-token-for-this-test"
LESSON = {"text": "a", "label": "planted"}


@pytest.fixture(scope="module")
def server():
    with Served("--store=memory") as served:
        yield served


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.org"},
        {"Origin": "null"},
        {"Origin": f"http://{HOST}:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "example.org", "Origin": "http://example.org"},
        {"Host": "localhost.example.org"},
        {"Host": "127.0.0.1.example.org"},
    ],
    ids=str,
)
def test_a_page_of_another_origin_can_neither_train_nor_read(server, headers):
    server.post("classify", LESSON, 403, headers=headers | {"Content-Type": "text/plain"})
    for path in (f"{server.path}/stats", f"{server.path}/overview", "/metrics"):
        assert server.http.get(path, headers=headers).status_code == 403
    assert server.stats()["classes"] == {}


def test_our_own_page_gets_in_and_runs_only_our_scripts(server):
    server.post("classify", {"text": "a"}, headers={"Origin": server.url, "Sec-Fetch-Site": "same-origin"})
    page = server.http.get("/", headers={"Sec-Fetch-Site": "cross-site", "Host": "localhost:1234"})  # by a link
    policy = page.raise_for_status().headers["content-security-policy"]
    assert "script-src 'self';" in policy and "frame-ancestors 'none'" in policy


def test_with_a_token_all_that_holds_data_needs_it():
    with Served("--store=memory", token=TOKEN) as served, httpx.Client(base_url=served.url, trust_env=False) as other:
        for given in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Basic {TOKEN}"}):
            assert other.post(f"{served.path}/classify", json=LESSON, headers=given).status_code == 401
            for path in (f"{served.path}/stats", f"{served.path}/overview", "/v1/models", "/metrics", "/openapi.json"):
                assert other.get(path, headers=given).status_code == 401
        assert [other.get(path).status_code for path in ("/", "/healthz")] == [200, 200]
        assert other.get("/assets/..%2fmetrics").status_code == 404
        assert served.stats()["classes"] == {}
        served.post("classify", LESSON, headers={"Host": "behind-a-proxy.example.org"})
        assert TOKEN not in served.log()


def test_a_short_token_is_refused(monkeypatch):
    monkeypatch.setenv("STREAMNB_TOKEN", "secret")
    with pytest.raises(StreamnbError, match="16 or more"):
        read_token()


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["serve", "--host=192.0.2.1"], b"STREAMNB_TOKEN"),
        (["serve", "--port=0", "--spamd-host=192.0.2.1", "--spamd-port=0"], b"--spamd-allow"),
        (["worker", "--monitor-host=192.0.2.1", "--monitor-port=0"], b"STREAMNB_TOKEN"),
    ],
)
def test_another_address_is_refused_without_protection(flags, cure):
    """The address is one that is set aside for examples, so no machine could listen on it anyway."""
    (line,) = command(*flags, check=False).stderr.splitlines()
    assert cure in line


@pytest.fixture
def port(monkeypatch):
    """A server with little patience, which takes a while over /slow."""

    async def app(scope, receive, send):
        if scope["method"] == "POST":
            await read_body(receive, None, 100)
        if scope["path"] == "/slow":
            await asyncio.sleep(1)
        await respond(send, 200, b"done")

    monkeypatch.setattr(listener, "PATIENCE_SECONDS", 0.2)
    with listener.listen_for_http(HOST, 0, None) as listening:
        server = listener.http_server(app)
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        yield listening.getsockname()[1]
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize(
    "sent", [b"", b"GET / HTTP/1.1\r\nHo", b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"]
)
def test_a_client_that_stalls_is_cut_off(port, sent):
    assert exchange(port, sent) == b""


def test_a_client_that_waits_for_us_is_not(port):
    assert exchange(port, b"GET /slow HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").endswith(b"done")


def test_headers_without_end_are_refused(port, monkeypatch):
    monkeypatch.setattr(listener, "PATIENCE_SECONDS", PATIENCE)
    with socket.create_connection((HOST, port), PATIENCE) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nX: ")
        connection.settimeout(0.05)
        deadline, answer = time.monotonic() + PATIENCE, b""
        while not answer and time.monotonic() < deadline:
            connection.sendall(b"a" * 8192)
            with suppress(TimeoutError):
                answer = connection.recv(1000)
    assert answer.startswith(b"HTTP/1.1 400") and b"65,536 bytes" in answer
