"""Update jobs over HTTP. CASIA-B 075-124 are enrolled in normal clothes; 075-099 then add coats."""

import time
from pathlib import Path

import numpy as np
import typer

from benchmarks.common import fresh_server, print_row
from mien.evaluation.gait_sets import GALLERY_SEQUENCES, casia_b, opengait_frames
from tests.support.files import npy, zipped

LAST_TAUGHT = 99


def main(casia: Path, method: list[str] = ("metric", "ilgaco")):
    walks = {
        r: npy(frames) for r in casia_b(casia).test if len(frames := opengait_frames(r.path)) >= 8
    }
    coats = {
        r: walk
        for r, walk in walks.items()
        if r.condition == "coat" and int(r.person) <= LAST_TAUGHT
    }
    archive = zipped({f"{r.person}/{r.sequence}-{r.view}.npy": walk for r, walk in coats.items()})
    probes = [
        [r for r in walks if r.condition == "coat" and r not in coats],
        [r for r in walks if r.sequence in ("nm-05", "nm-06")],
    ]
    with fresh_server(train=True) as server:
        client = server.client

        def report(name, *more):
            rates = (
                np.mean(
                    [client.query(walks[r], top_k=1).matches[0].person_id == r.person for r in side]
                )
                for side in probes
            )
            print_row(name, *(100 * float(rate) for rate in rates), *more)

        for person in sorted({r.person for r in walks}):
            client.enrol(
                person,
                *(
                    w
                    for r, w in walks.items()
                    if r.person == person and r.sequence in GALLERY_SEQUENCES
                ),
            )
        shipped = client.query(walks[probes[0][0]]).model_version
        print_row("", "coats of 100-124", "normal walks", "seconds", "promoted")
        report("before")
        for name in method:
            for person in {r.person for r in coats}:  # so that every job does all of its work
                for sample in (s for s in client.person(person).samples if s.covariate):
                    client.delete_sample(sample.sample_id)
            start = time.perf_counter()
            job = client.wait(client.start_update(archive, "coat", name))
            report(name, time.perf_counter() - start, job.promoted)
            print(job.reason, job.report)
            client.activate(shipped)
        report("plain enrolment of the same coats")


if __name__ == "__main__":
    typer.run(main)
