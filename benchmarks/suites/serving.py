"""Classifying one short text for each HTTP request, against endpoints that do nothing.

wrk sends the messages of the sms stream in turn, over 32 connections, to one process. The model has learned that
stream, in a SQLite file. With an id, the server also logs each event and commits its receipt, inside the same process.
The idle endpoints run on the same uvicorn, with the same settings: one is a FastAPI route, the other bare ASGI.
"""

import json
import re
import sys

from tests.server.serving import Served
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
    for measure, ours in (("HTTP classify", plain), ("HTTP classify with an id", with_id)):
        bench.report(measure, ours, "idle FastAPI route", idle, unit="requests/s", at_least=0.7)
        bench.report(measure, ours, "idle bare ASGI", floor, unit="requests/s")
