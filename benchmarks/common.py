"""What the benchmarks share."""

import hashlib
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from platformdirs import user_cache_path

from mien.models.bundle import SHIPPED, Bundle
from tests.support.server import Server


@contextmanager
def fresh_server(**settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder) / "data", **settings) as server,
    ):
        yield server


def cached_vectors(space, what, compute):
    """Kept outside the checkout, by model and by a description of the inputs."""
    key = hashlib.sha256(repr(what).encode()).hexdigest()[:16]
    file = (
        user_cache_path("mien", ensure_exists=True)
        / f"vectors-{Bundle.load(SHIPPED / space).fingerprint}-{key}.npy"
    )
    if not file.exists():
        np.save(file, compute())
    return np.load(file)


def calibrations(spaces):
    return {space: Bundle.load(SHIPPED / space).manifest.calibration for space in spaces}


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def megabytes(server):
    return psutil.Process(server.process.pid).memory_info().rss // 10**6


@contextmanager
def peak_megabytes(server):
    """Gives a function that says the most memory since the block began. Linux only."""
    status = Path(f"/proc/{server.process.pid}/status")
    (status.parent / "clear_refs").write_text("5")  # resets the peak
    yield lambda: int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 // 10**6


@contextmanager
def repeating(call, pause=0.02):
    """Calls again and again in another thread. Gives the list of their times, in seconds."""
    times, done = [], threading.Event()

    def repeat():
        while not done.wait(pause):
            times.append(seconds(call))

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield times
        finally:
            done.set()
        running.result()


def print_row(*cells):
    print(
        "| "
        + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
        + " |",
        flush=True,
    )
