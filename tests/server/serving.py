"""`streamnb serve` as a child process, and what the tests of this folder send it."""

import re
import socket
import subprocess

import httpx

from tests.servers import require, wait_until
from tests.servers.process import HOST, PATIENCE, Server
from tests.support import STREAMNB

SPAM = "win a free cruise and claim your cash prize now"
HAM = "the agenda for our meeting on monday is attached"


class Served(Server):
    """On free ports, with a SQLite file of its own unless the flags name a store."""

    ready_line = "serving on"

    def __init__(self, *flags, model="default", token=None):
        self._flags, self._token = [str(flag) for flag in flags], token
        self.path = f"/v1/models/{model}"

    def prepare(self):
        self.store = str(self.folder / "model.db")

    def command(self):
        variables = ["env", f"STREAMNB_TOKEN={self._token or ''}"]
        return [*variables, *STREAMNB, "serve", "--port=0", "--spamd-port=0", "--store", self.store, *self._flags]

    def start(self):
        super().start()
        self.spamd_port, self.port = map(int, re.findall(r"on \S+:(\d+)", self.log())[:2])
        self.url = f"http://{HOST}:{self.port}"
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False)

    @property
    def exit_status(self):
        return self._process.returncode

    def post(self, endpoint, events=None, status=200, **options):
        answer = self.http.post(f"{self.path}/{endpoint}", json=events, **options)
        assert answer.status_code == status, answer.text
        return answer.json()

    def stats(self):
        return self.http.get(f"{self.path}/stats").raise_for_status().json()

    def wait_for_predictions(self, count):
        return wait_until(lambda: (stats := self.stats())["predictions"] >= count and stats, f"{count} predictions")

    def train(self, status=200):
        lessons = [{"text": f"{text} {n}", "label": label} for n in range(5) for label, text in LESSONS.items()]
        return self.post("classify", lessons, status)

    def spamc(self, *flags, message=b""):
        command = [require("spamc"), "-F", "/dev/null", "-x", "-d", HOST, "-p", str(self.spamd_port), *flags]
        return subprocess.run(command, input=message, capture_output=True, timeout=PATIENCE)


LESSONS = {"spam": SPAM, "ham": HAM}


def mail(text, subject="hello"):
    return f"From: ann@example.org\nSubject: {subject}\n\n{text}\n".encode()


def exchange(port, data):
    """Send bytes as they are, and read until the server closes."""
    with socket.create_connection((HOST, port), PATIENCE) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read()
