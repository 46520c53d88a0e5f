"""A real `mien serve` in another process, for tests and benchmarks."""

import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx

from mien.client import Client
from mien.jobs.record import Jobs
from mien.settings import Settings
from mien.store.database import Database

KEY = "a-key-for-tests"
MIEN = [sys.executable, "-m", "mien"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def mien(*arguments, check=True, **settings):
    """Runs the command, with `settings` as MIEN_* variables."""
    done = subprocess.run(
        [*MIEN, *map(str, arguments)], capture_output=True, text=True, env=environment(settings)
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def environment(settings):
    return os.environ | {f"MIEN_{name.upper()}": str(value) for name, value in settings.items()}


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


class Server:
    def __init__(self, data, command="serve", **settings):
        self.data, self.command, port = Path(data), command, free_port()
        self.log = self.data.with_name(f"{self.data.name}-{port}.log")
        self.settings = {"api_key": KEY, "port": port, "train": False} | settings
        self.url = f"http://127.0.0.1:{port}"
        self.client = Client(self.url, KEY)
        self.http = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {KEY}"}, timeout=120
        )

    def start(self):
        with self.log.open("ab") as log:
            command = [*MIEN, self.command, "--data", str(self.data)]
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=environment(self.settings)
            )
        if self.command != "worker":
            eventually(self._ready, 300)
        return self

    def _ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.http.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def begin(self, path, headers, body, key=KEY):
        """A POST's socket, once `body` is sent: for clients that stall or hang up."""
        lines = [f"POST {path} HTTP/1.1", f"authorization: Bearer {key}"]
        lines += [f"{name}: {value}" for name, value in ({"host": "mien"} | dict(headers)).items()]
        connection = socket.create_connection(("127.0.0.1", self.settings["port"]), 60)
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        return connection

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def paused_writers(self):
        """Holds SQLite's write locks, so that no process is frozen while it has one."""
        with ExitStack() as stack:
            for name in ("queue.db", "mien.db"):
                database = stack.enter_context(
                    closing(sqlite3.connect(self.data / name, timeout=60))
                )
                stack.enter_context(database).execute("BEGIN IMMEDIATE")
            yield database

    def kill_during(self, job_id):
        """Fails if the job ended first, since the kill would then test nothing."""
        eventually(lambda: self.client.job(job_id).status != "queued")
        self.kill()
        settings = Settings(data=self.data, database_url=self.settings.get("database_url"))
        with closing(Database.open(settings)) as database:
            assert Jobs(database).get(job_id).status == "running"

    def run(self, *arguments, check=True):
        """A command of the CLI, aimed at this server."""
        return mien(*arguments, check=check, url=self.url, api_key=KEY)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
