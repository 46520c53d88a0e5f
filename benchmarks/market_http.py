"""Enrols Market-1501's test people in a running service, and queries them from other cameras."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import typer

from benchmarks.common import fresh_server, print_row
from mien.client import Refused
from mien.evaluation.image_sets import market1501

PER_CAMERA = 2


def main(market: Path):
    """Each person is enrolled from every second camera that saw them, and sought from the rest."""
    protocol, seen = (
        market1501(market).protocols["same clothes"],
        defaultdict(lambda: defaultdict(list)),
    )
    for shot in protocol.gallery:
        if int(shot.person):
            seen[shot.person][shot.camera].append(shot.path)
    enrolled_from = {person: sorted(cameras)[::2] for person, cameras in seen.items()}
    queries = [shot for shot in protocol.queries if shot.camera not in enrolled_from[shot.person]]
    with fresh_server() as server, ThreadPoolExecutor(2) as pool:

        def enrol(person):
            for camera in enrolled_from[person]:
                server.client.enrol(
                    person, *seen[person][camera][:PER_CAMERA], camera=camera, box=(0, 0, 64, 128)
                )

        def found(shot, clothes):
            try:
                return (
                    server.client.query(shot.path, top_k=1, clothes=clothes).matches[0].person_id
                    == shot.person
                )
            except Refused:
                return False

        list(pool.map(enrol, seen))
        samples = sum(person.sample_count for person in server.client.people())
        print(f"{len(seen)} people, {samples} samples, {len(queries)} queries")
        for clothes in ("same", "changed"):
            print_row(
                f"clothes={clothes}",
                "rank-1",
                100 * sum(pool.map(found, queries, [clothes] * len(queries))) / len(queries),
            )


if __name__ == "__main__":
    typer.run(main)
