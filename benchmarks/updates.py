"""Update jobs over HTTP. CASIA-B 075-124 are enrolled in normal clothes; 075-099 then add coats.

Each cell is rank-1, and in brackets the share that is also accepted as a match.
"""

import time
from pathlib import Path

import numpy as np
import typer

from benchmarks.common import fresh_server, print_row
from mien.evaluation.gait_sets import GALLERY_SEQUENCES, casia_b, opengait_frames
from tests.support.files import npy, zipped

LAST_TAUGHT = 99  # of CASIA-B's 075-124
METHODS = ("ilgaco", "metric")


def cell(answered):
    right, accepted = np.array(list(answered)).T
    return f"{100 * right.mean():.1f} ({100 * (right & accepted).mean():.1f})"


def update(client, lesson, covariate, method):
    archive, start = zipped(lesson), time.perf_counter()
    job = client.wait(client.start_update(archive, covariate, method))
    print(job.status, job.reason, job.report)
    return job.promoted, time.perf_counter() - start


def compare_methods(client, lesson, covariate, methods, cells):
    """`lesson` has files by `person/name`. Each method starts from the shipped models."""
    print_row("before", *cells())
    enrolments = [client.enrol(name.split("/")[0], file) for name, file in lesson.items()]
    print_row("plain enrolment, untagged", *cells())
    for sample in (s for enrolment in enrolments for s in enrolment.samples if s.new):
        client.delete_sample(sample.sample_id)
    shipped = [version.version for version in client.versions()]
    for number, method in enumerate(methods):
        for person in client.people() if number else ():
            for sample in client.person(person.person_id).samples:
                if sample.covariate:
                    client.delete_sample(sample.sample_id)
        promoted, seconds = update(client, lesson, covariate, method)
        print_row(method, *(cells() if promoted else ["not promoted"]), seconds)
        for version in client.versions():
            if version.version in shipped and not version.active:
                client.activate(version.version)
        if not number:
            print_row("plain enrolment", *cells())


class Walks:
    def __init__(self, casia, client):
        frames = ((r, opengait_frames(r.path)) for r in casia_b(casia).test)
        self.files = {r: npy(walk) for r, walk in frames if len(walk) >= 8}
        self.client = client

    def of(self, *sequences, taught=None, views=None):
        return [
            r
            for r in self.files
            if r.sequence in sequences
            and taught in (None, int(r.person) <= LAST_TAUGHT)
            and r.view in (views or [r.view])
        ]

    def enrol(self, recordings):
        for person in sorted({r.person for r in recordings}):
            self.client.enrol(person, *(self.files[r] for r in recordings if r.person == person))

    def lesson(self, recordings):
        return {f"{r.person}/{r.sequence}-{r.view}.npy": self.files[r] for r in recordings}

    def cells(self, probes):
        return [cell(map(self._ask, recordings)) for recordings in probes.values()]

    def _ask(self, recording):
        answer = self.client.query(self.files[recording], top_k=1)
        return answer.matches[0].person_id == recording.person, answer.decision == "match"


def main(casia: Path, method: list[str] = METHODS):
    with fresh_server(train=True) as server:
        walks = Walks(casia, server.client)
        walks.enrol(walks.of(*GALLERY_SEQUENCES))
        probes = {
            "the taught people's other coats": walks.of("cl-02", taught=True),
            "the others' coats": walks.of("cl-01", "cl-02", taught=False),
            "normal walks": walks.of("nm-05", "nm-06"),
        }
        print_row("", *probes, "seconds")
        lesson = walks.lesson(walks.of("cl-01", taught=True))
        compare_methods(server.client, lesson, "coat", method, lambda: walks.cells(probes))


if __name__ == "__main__":
    typer.run(main)
