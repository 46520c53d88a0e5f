"""Updates of the picture models over HTTP, on cameras that no model saw: 3DPeS and CAVIAR4REID.

Everyone is enrolled with half of their pictures, and every second person sends the rest. The other
people's are the queries. Cells are as in `benchmarks.updates`.
"""

from pathlib import Path

import typer

from benchmarks.cameras import UNSEEN, answers, enrol, halves, whole
from benchmarks.common import fresh_server, print_row
from benchmarks.updates import METHODS, cell, compare_methods
from mien.client import Refused


def usable(client, shot):
    """An archive has no boxes, so it can only hold pictures in which a person is found."""
    try:
        return bool(client.embed(shot.path))
    except Refused:
        return False


def teach(client, gallery, rest, methods):
    refused = enrol(client, gallery, whole)
    people = sorted(person.person_id for person in client.people())
    lesson = [shot for shot in rest if shot.person in people[::2] and usable(client, shot)]
    queries = [shot for shot in rest if shot.person in people[1::2]]
    print(f"{len(gallery) - refused} enrolled, {len(lesson)} sent, {len(queries)} queries")

    def cells():
        return [cell(answers(client, queries, whole, c)) for c in ("same", "changed", "auto")]

    files = {f"{s.person}/{s.path.name}": s.path.read_bytes() for s in lesson}
    compare_methods(client, files, "camera", methods, cells)


def main(peta_root: Path, method: list[str] = METHODS, subset: list[str] = UNSEEN):
    for name in subset:
        print_row(name, "clothes=same", "clothes=changed", "clothes=auto", "seconds")
        with fresh_server(train=True) as server:
            teach(server.client, *halves(peta_root / name), method)


if __name__ == "__main__":
    typer.run(main)
