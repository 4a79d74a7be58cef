"""What every server shares: finding its program, a port, and a child process that can be stopped and started again."""

import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

HOST = "127.0.0.1"
PATIENCE = 90  # seconds; only ever used up when something is broken

# Below the ports that systems give to outgoing connections, one of which could take a stopped server's port.
# Shuffled apart from any seed, so that two runs on one machine do not race for the same ones.
_unused_ports = random.SystemRandom().sample(range(20_000, 32_000), 12_000)


class Missing(unittest.SkipTest):
    """Something is not installed. Raised in a test or a fixture, it is a skip with this reason."""


def require(program):
    """The path of a program on PATH; without it, the calling test is skipped."""
    path = shutil.which(program)
    if path is None:
        raise Missing(f"{program} is not installed")
    return path


def free_port():
    """A loopback port that is free now, and that this process has not handed out before."""
    while True:
        port = _unused_ports.pop()
        with socket.socket() as probe:
            try:
                probe.bind((HOST, port))
            except OSError:
                continue
        return port


def wait_until(condition, what, timeout=PATIENCE):
    """Poll `condition` and return its first true value; `what` names it in the error after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(0.02)
    return value


def run(*command, input=None):
    """Run a program to its end and return its standard output."""
    done = subprocess.run(command, input=input, capture_output=True, encoding="utf-8", timeout=PATIENCE)
    if done.returncode:
        raise RuntimeError(f"{done.args} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


class Server:
    """A child process with a folder of its own. It keeps its ports and its data from one `start` to the next."""

    ready_line: str  # what it logs once it serves
    _process = None

    def prepare(self):
        """Fill `self.folder`, once, before the first start."""
        raise NotImplementedError

    def command(self):
        raise NotImplementedError

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"streamnb-{type(self).__name__.lower()}-"))
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.kill()
        shutil.rmtree(self.folder)

    @property
    def pid(self):
        return self._process.pid

    @property
    def running(self):
        return self._process is not None and self._process.poll() is None

    def log(self):
        """What the server has printed since its last start."""
        return (self.folder / "server.log").read_text(errors="replace")

    def start(self):
        """Start the server unless it is running, and block until it serves."""
        if not self.running:
            with (self.folder / "server.log").open("w") as log:
                self._process = subprocess.Popen(
                    self.command(), cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
                )
        wait_until(self._is_ready, f"{type(self).__name__} to start")

    def stop(self):
        """Shut down in good order."""
        self._end(signal.SIGTERM)

    def kill(self):
        """Crash."""
        self._end(signal.SIGKILL)

    def _is_ready(self):
        if not self.running:
            raise RuntimeError(f"{type(self).__name__} ended while starting:\n{self.log()[-4000:]}")
        return self.ready_line in self.log()

    def _end(self, signal_number):
        if self.running:
            self._process.send_signal(signal_number)
            self._process.wait(PATIENCE)
