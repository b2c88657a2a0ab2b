"""Real daemons on free loopback ports, for any test that needs one."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from metasift.config.load import load_settings
from metasift.daemon.demo.desk import support_desk
from metasift.daemon.service import serving
from metasift.daemon.worker import Worker
from metasift.messages.parse import Parser

PATIENCE = 300  # a cold start compiles the kernels


@dataclass
class Daemon:
    url: str
    client: httpx.Client
    state: Path
    worker: Worker | None = None  # in this process
    process: subprocess.Popen | None = None  # in another
    log: Path | None = None

    def log_lines(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


def wait_for(condition, seconds=PATIENCE):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return value


@contextmanager
def running(folder, settings=None, *, parts=(), ready=True):
    """A daemon in this process, with its store in folder/state. `settings` has dotted names."""
    state = Path(folder) / "state"
    given = {"state": str(state), "http.port": 0, **(settings or {})}
    with (
        serving(load_settings(overrides=given, environment={}), parts) as service,
        _client(service.url, ready) as client,
    ):
        yield Daemon(service.url, client, state, worker=service.worker)


@contextmanager
def spawned(folder, *flags, command="run", ready=True, **popen):
    """`metasift run` or `metasift demo` as a process, stopped at the end if it still runs."""
    state, log = Path(folder) / "state", Path(folder) / "daemon.log"
    arguments = [sys.executable, "-m", "metasift", command, "--port", "0", *map(str, flags)]
    if command == "run":
        arguments += ["--state", str(state)]
    with log.open("wb") as errors, subprocess.Popen(arguments, stderr=errors, **popen) as process:
        try:
            url = wait_for(lambda: _announced_url(process, log))
            with _client(url, ready) as client:
                yield Daemon(url, client, state, process=process, log=log)
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()


def _announced_url(process, log):
    text = log.read_text()
    assert process.poll() is None, text
    lines = text.split("\n")[:-1]
    return next((json.loads(line)["url"] for line in lines if '"url": ' in line), None)


@contextmanager
def _client(url, ready):
    # Loading the system's certificates would take longer than most tests.
    with httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False, verify=False) as client:
        if ready:
            wait_for(lambda: client.get("/readyz").status_code == 200)
        yield client


@contextmanager
def held(worker):
    """Keep the worker busy during the block, so that work queues up behind it."""
    entered, leave = threading.Event(), threading.Event()
    worker.call(lambda _: (entered.set(), leave.wait(PATIENCE)))
    entered.wait(PATIENCE)
    try:
        yield
    finally:
        leave.set()


def connect(daemon):
    """A plain socket to the daemon, for clients that no HTTP library would imitate."""
    address = httpx.URL(daemon.url)
    return socket.create_connection((address.host, address.port), timeout=30)


def feed_desk(daemon, messages):
    """Give an in-process daemon the demo's stream; returns the outcomes."""
    events = [*map(Parser(daemon.worker.settings).event, support_desk(messages))]
    return daemon.worker.submit(events).result()
