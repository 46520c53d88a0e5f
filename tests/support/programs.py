"""Programs from outside Python that some tests need."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

from tests.support.server import free_port


def program(name, *other_folders):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, other_folders)]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return Path(found)


class Postgres:
    """A PostgreSQL server of the tests' own, on loopback."""

    def __init__(self):
        self.bin = program("initdb", *Path("/usr/lib/postgresql").glob("*/bin")).parent
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--auth=trust", "--username=mien", "--encoding=UTF8", "--no-sync")
        self.start()

    def _run(self, name, *arguments):
        command = [self.bin / name, "-D", self.folder / "data", *arguments]
        subprocess.run(
            command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def new_database(self):
        server, name = f"postgresql://mien@127.0.0.1:{self.port}", f"d{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"
