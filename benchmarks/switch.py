"""The longest wait for a query while a gallery of drawn people changes its model versions."""

import dataclasses
import shutil
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import onnx
import typer

from benchmarks.common import print_row, repeating
from mien.core.observation import Crop, Observation
from mien.core.spaces import SPACES
from mien.demo.drawing import portrait
from mien.gallery.bundles import store_bundle
from mien.gallery.enrolment import Enroller
from mien.gallery.live import Embedders
from mien.gallery.versions import Version, mark_active
from mien.models.bundle import MODEL, SHIPPED, Bundle, sha256
from mien.settings import Settings
from mien.store.database import Database
from tests.support.files import photo, zipped
from tests.support.programs import Postgres
from tests.support.server import Server

PER_PERSON, DRAWN_PEOPLE = 10, 50


def as_other_weights(space, label):
    """The shipped network under another fingerprint, so that it costs the same to run."""
    bundle = Bundle.load(SHIPPED / space)
    graph = onnx.load_from_string(bundle.files[MODEL])
    graph.doc_string = label
    files = bundle.files | {MODEL: graph.SerializeToString()}
    bundle.manifest.sha256[MODEL] = sha256(files[MODEL])
    return Bundle(bundle.manifest, files)


def fill(settings, count):
    """As an earlier release left it. The pictures repeat, so that few are embedded here."""
    with closing(Database.open(settings)) as database:
        with database.write() as write:
            for space in SPACES:
                bundle = as_other_weights(space, "earlier")
                store_bundle(write, bundle)
                mark_active(
                    write,
                    Version(space, bundle.fingerprint, "shipped", bundle.manifest.calibration),
                )
        enroller = Enroller(database, Embedders(database, settings.threads))
        crops = (
            Crop(np.ascontiguousarray(portrait(person, shot=shot)[::2, ::2]))
            for person in range(min(DRAWN_PEOPLE, count // PER_PERSON))
            for shot in range(PER_PERSON)
        )
        drawn = [enroller.prepare(Observation(crops=(crop,)), None, None)[0] for crop in crops]
        for first in range(0, count, PER_PERSON):
            numbers = range(first, first + PER_PERSON)
            own = [dataclasses.replace(drawn[n % len(drawn)], digest=str(n)) for n in numbers]
            enroller.enrol("benchmark", f"p{first}", own)


def measure(name, servers, start_jobs):
    """Every server is asked with both picture models, and must find what it just enrolled."""
    enrolled = servers[0].client.enrol(name, probe := photo(1000 + len(name))).person_id

    def ask(server, clothes):
        best = server.client.query(probe, clothes=clothes).matches[0]
        assert (best.person_id, best.score > 0.99) == (enrolled, True), best

    start, client = time.perf_counter(), servers[0].client
    with ExitStack() as stack:
        waits = [
            stack.enter_context(repeating(lambda s=server, c=clothes: ask(s, c), 0.1))
            for server in servers
            for clothes in ("same", "changed")
        ]
        jobs = [client.wait(job_id) for job_id in start_jobs()]
        took = time.perf_counter() - start
        time.sleep(2)  # the first queries of the new version count too
    assert jobs and all(job.promoted for job in jobs), [job.reason for job in jobs]
    client.delete_person(enrolled)
    times = np.concatenate(waits)
    print_row(name, took, len(times), 1000 * float(np.median(times)), 1000 * float(times.max()))


def main(samples: int = 20_000, replicas: int = 0):
    """With --replicas, that many servers share a PostgreSQL of the benchmark's own."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        shared = {}
        if replicas:
            postgres = Postgres()
            stack.callback(shutil.rmtree, postgres.folder)
            stack.callback(postgres.stop)
            shared = {"database_url": postgres.new_database()}
        fill(Settings(data=Path(folder) / "0", **shared), samples)
        start = time.perf_counter()
        servers = [stack.enter_context(Server(Path(folder) / "0", **shared))]
        print(f"With new shipped weights, it answered after {time.perf_counter() - start:.1f} s.")
        for number in range(1, replicas):
            servers.append(stack.enter_context(Server(Path(folder) / str(number), **shared)))
        client, bundle = servers[0].client, zipped(as_other_weights("same", "own").to_files())
        print_row("", "seconds", "queries", "median ms", "longest ms")
        measure("new shipped weights", servers, lambda: [j.job_id for j in client.jobs("upgrade")])
        measure("install", servers, lambda: [client.start_install(bundle)])
        measure("rollback", servers, lambda: [client.start_activation("same-2")])


if __name__ == "__main__":
    typer.run(main)
