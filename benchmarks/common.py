"""What the benchmarks share."""

import hashlib
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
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


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def print_row(*cells):
    print(
        "| "
        + " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
        + " |",
        flush=True,
    )
