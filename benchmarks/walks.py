"""The shipped gait model on CASIA-B's subjects 075-124: rank-1 by view, and "unknown"."""

from pathlib import Path

import cv2
import numpy as np
import typer

from benchmarks.common import cached_vectors, print_row
from mien.core.limits import Limits
from mien.core.observation import Walk
from mien.embedding.embedder import Embedder
from mien.evaluation.gait_sets import GALLERY_SEQUENCES, casia_b, cross_view_rank1
from mien.evaluation.inputs import in_parallel, read_walks
from mien.evaluation.open_set import Labelled, open_set
from mien.models.bundle import SHIPPED, Bundle
from mien.vision.intake import Intake
from mien.vision.silhouettes import align, body_of

DEGRADED_VIEWS = ("036", "090", "144")


def degraded(walk):
    """A poor segmenter on a distant camera: half the resolution, swollen, and speckled."""
    random, frames = np.random.default_rng(0), []
    for frame in walk.silhouettes:
        small = cv2.resize(frame, (22, 32), interpolation=cv2.INTER_AREA) > 60
        small &= random.random(small.shape) > 0.04
        frames.append(
            align(
                body_of(
                    cv2.resize(small * np.uint8(255), (88, 128), interpolation=cv2.INTER_NEAREST)
                )[0]
            )
        )
    return Walk(np.stack(frames))


def embedded(casia, poor=False):
    """The test recordings and their vectors."""
    test = [r for r in casia_b(casia).test if not poor or r.view in DEGRADED_VIEWS]
    recordings, walks = zip(*read_walks(test, Intake(Limits())), strict=True)
    embed = Embedder(Bundle.load(SHIPPED / "gait"), 1).embed_walk

    def compute():
        work = in_parallel(lambda walk: embed(degraded(walk) if poor else walk), walks, "Walks")
        return np.stack(list(work))

    return recordings, cached_vectors("gait", (poor, recordings), compute)


def main(casia: Path):
    calibration = Bundle.load(SHIPPED / "gait").manifest.calibration
    for name, poor in (("clean", False), ("degraded (synthetic)", True)):
        recordings, vectors = embedded(casia, poor)
        for condition, by_view in cross_view_rank1(recordings, vectors).items():
            print_row(name, condition, *by_view.values())
        people, sequences = (
            np.array([getattr(r, field) for r in recordings]) for field in ("person", "sequence")
        )
        enrolled = np.isin(sequences, GALLERY_SEQUENCES)
        gallery, probes = (
            Labelled(vectors[side], people[side], sequences[side]) for side in (enrolled, ~enrolled)
        )
        for count, draws in ((1, 100), (10, 30), (25, 20)):
            result = open_set(gallery, probes, count, calibration, 0.01, draws)
            print_row(
                name,
                count,
                "strangers, enrolled accepted",
                result.strangers_accepted,
                result.enrolled_accepted,
            )


if __name__ == "__main__":
    typer.run(main)
