"""Classifying one short text for each HTTP request, against endpoints that do nothing.

wrk sends the messages of the sms stream in turn, over 32 connections, to one process. The model has learned that
stream, in a SQLite file. With an id, the server also logs each event and commits its receipt, inside the same process.
The idle endpoints run on the same uvicorn, with the same settings: one is a FastAPI route, the other bare ASGI.
The last rows come from one client in Python, which waits for each answer. spamd's floor is its own PING.
"""

import base64
import json
import re
import sys
import time

from benchmarks.generated import texts
from tests.server.serving import Served, exchange
from tests.servers import free_port, require
from tests.servers.process import HOST, Server
from tests.servers.process import run as output_of

SECONDS = 3
# Requests are made beforehand, so that wrk has little to do.
SCRIPT = """
local requests, at = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
"""
IDLE = """
import sys, fastapi, uvicorn

framework = fastapi.FastAPI(openapi_url=None)

@framework.post("/")
async def nothing():
    return fastapi.Response(b"{}", media_type="application/json")

async def bare(scope, receive, send):
    headers = [(b"content-type", b"application/json"), (b"content-length", b"2")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": b"{}"})

uvicorn.run(globals()[sys.argv[1]], host="127.0.0.1", port=int(sys.argv[2]), http="httptools", ws="none",
            lifespan="off", access_log=False, proxy_headers=False, server_header=False)
"""


class Idle(Server):
    ready_line = "Uvicorn running"

    def __init__(self, app):
        self._app, self._port = app, free_port()
        self.url = f"http://{HOST}:{self._port}/"

    def prepare(self):
        pass

    def command(self):
        return [sys.executable, "-c", IDLE, self._app, str(self._port)]


def run(bench):
    wrk, folder, events = require("wrk"), bench.folder(), bench.events("sms")
    (folder / "script.lua").write_text(SCRIPT)
    (folder / "plain").write_text("".join(json.dumps({"text": event["text"]}) + "\n" for event in events))
    named = ({"id": f"n{n}", "text": event["text"]} for n, event in enumerate(events))
    (folder / "named").write_text("".join(json.dumps(event) + "\n" for event in named))

    def rate(url, bodies):
        report = output_of(wrk, "-t1", "-c32", f"-d{SECONDS}", "-s", folder / "script.lua", url, "--", folder / bodies)
        if "Non-2xx" in report or "Socket errors" in report:
            raise RuntimeError(report)
        return float(re.search(r"Requests/sec:\s+(\S+)", report)[1])

    with Served() as served, Idle("framework") as framework, Idle("bare") as bare:
        for start in range(0, len(events), 1000):
            served.post("classify", events[start : start + 1000])
        url = f"{served.url}{served.path}/classify"
        plain, idle, with_id, floor = bench.medians(
            lambda: rate(url, "plain"),
            lambda: rate(framework.url, "plain"),
            lambda: rate(url, "named"),
            lambda: rate(bare.url, "plain"),
        )
        _one_at_a_time(bench, served)
    for measure, ours in (("HTTP classify", plain), ("HTTP classify with an id", with_id)):
        bench.report(measure, ours, "idle FastAPI route", idle, unit="requests/s", at_least=0.7)
        bench.report(measure, ours, "idle bare ASGI", floor, unit="requests/s")


def _one_at_a_time(bench, served):
    def each(send, requests):
        def milliseconds():
            start = time.perf_counter()
            answers = list(map(send, requests))
            assert all(b" 0 " in answer[:20] or b" 200 " in answer[:20] for answer in answers), answers[0]
            return (time.perf_counter() - start) * 1000 / len(requests)

        return milliseconds

    def spamd(requests):
        return each(lambda request: exchange(served.spamd_port, request), requests)

    def http(method, path, bodies):
        head = f"{method} {path} HTTP/1.1\r\nHost: {HOST}\r\nConnection: close\r\nContent-Length: %d\r\n\r\n".encode()
        return each(lambda request: exchange(served.port, request), [head % len(body) + body for body in bodies])

    events, path = bench.events("spamassassin", 1000), f"{served.path}/classify"
    mails = [event["mail"].encode() if "mail" in event else base64.b64decode(event["mail_base64"]) for event in events]
    listed = json.dumps([{"text": event["text"]} for event in bench.events("sms", 1000)]).encode()
    large = json.dumps({"text": texts(1, words=200_000)[0]["text"]}).encode()
    check, ping, many, megabyte, health = bench.medians(
        spamd([b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(mail), mail) for mail in mails]),
        spamd([b"PING SPAMC/1.5\r\n\r\n"] * 1000),
        http("POST", path, [listed] * 20),
        http("POST", path, [large] * 20),
        http("GET", "/healthz", [b""] * 1000),
    )
    bench.report("spamd CHECK, a real mail", check, "PING", ping, unit="ms")
    bench.report("HTTP classify, a list of 1,000 short texts", many, "/healthz", health, unit="ms")
    bench.report("HTTP classify, a megabyte of text", megabyte, "/healthz", health, unit="ms")
