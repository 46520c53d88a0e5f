"""Enrols Market-1501's test people in a running service, and queries them from other cameras."""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import typer

from benchmarks.cameras import enrol, no_box, unknown
from benchmarks.common import fresh_server, print_row
from mien.evaluation.image_sets import market1501

PER_CAMERA, SIZES = 4, (100, 375)


def main(market: Path):
    """Each person is enrolled from every second camera that saw them, and sought from the rest."""
    protocol, seen = market1501(market).protocols["same clothes"], defaultdict(dict)
    for shot in protocol.gallery:
        if int(shot.person):
            seen[shot.person].setdefault(shot.camera, []).append(shot)
    enrolled_from = {person: sorted(cameras)[::2] for person, cameras in seen.items()}
    queries = [shot for shot in protocol.queries if shot.camera not in enrolled_from[shot.person]]
    people = np.random.default_rng(0).permutation(sorted(seen)).tolist()
    with fresh_server() as server:
        for start, end in pairwise((0, *SIZES)):
            new = [
                (person, camera) for person in people[start:end] for camera in enrolled_from[person]
            ]
            shots = [shot for person, camera in new for shot in seen[person][camera][:PER_CAMERA]]
            refused = enrol(server.client, shots, no_box)
            shares = unknown(server.client, queries, no_box, "auto", set(people[end:]))
            print_row(end, f"{refused} refused", "strangers, enrolled accepted", *shares)


if __name__ == "__main__":
    typer.run(main)
