"""The shipped gait model on CASIA-B's subjects 075-124: rank-1 by view, and "unknown"."""

from pathlib import Path

import cv2
import numpy as np
import typer

from benchmarks.common import cached_vectors, calibrations, print_row
from mien.core.errors import BadInput
from mien.embedding.embedder import Embedder
from mien.evaluation.gait_sets import GALLERY_SEQUENCES, casia_b, cross_view_rank1, opengait_frames
from mien.evaluation.inputs import in_parallel
from mien.evaluation.open_set import Labelled, open_set
from mien.models.bundle import SHIPPED, Bundle
from mien.vision.frame_files import from_array
from mien.vision.silhouettes import align, body_of, gather

FEW_VIEWS = ("036", "090", "144")


def degraded(frames):
    """A poor segmenter on a distant camera: half the resolution, swollen, and speckled."""
    random, rough = np.random.default_rng(0), []
    for frame in gather(from_array(frames)).silhouettes:
        small = cv2.resize(frame, (22, 32), interpolation=cv2.INTER_AREA) > 60
        small &= random.random(small.shape) > 0.04
        large = cv2.resize(small * np.uint8(255), (88, 128), interpolation=cv2.INTER_NEAREST)
        rough.append(align(body_of(large)[0]))
    return np.stack(rough)


def mirrored(frames):
    return np.ascontiguousarray(frames[:, :, ::-1])


def embedded(recordings, change=None):
    """The recordings that are long enough, and their vectors."""
    embedder = Embedder(Bundle.load(SHIPPED / "gait"), 1)

    def embed(recording):
        frames = opengait_frames(recording.path)
        try:
            return embedder.embed_walk(gather(from_array(change(frames) if change else frames)))
        except BadInput:
            return np.zeros(embedder.manifest.dimensions, np.float32)

    def compute():
        return np.stack(list(in_parallel(embed, recordings, "Walks")))

    vectors = cached_vectors("gait", (change and change.__name__, recordings), compute)
    usable = np.flatnonzero(vectors.any(1))
    return [recordings[number] for number in usable], vectors[usable]


def ranking(name, recordings, vectors):
    for condition, by_view in cross_view_rank1(recordings, vectors).items():
        print_row(name, condition, *by_view.values())


def where(recordings, vectors, wanted):
    numbers = [number for number, recording in enumerate(recordings) if wanted(recording)]
    return [recordings[number] for number in numbers], vectors[numbers]


def in_gallery(recording):
    return recording.sequence in GALLERY_SEQUENCES


def side_to_front(recordings, vectors):
    for view in ("000", "180"):
        cell = where(
            recordings, vectors, lambda r, view=view: r.view == ("090" if in_gallery(r) else view)
        )
        (gallery, enrolled), (probes, sought) = (
            where(*cell, in_gallery),
            where(*cell, lambda r: r.condition == "normal" and not in_gallery(r)),
        )
        nearest = (sought @ enrolled.T).argmax(1)
        right = [
            gallery[n].person == probe.person for n, probe in zip(nearest, probes, strict=True)
        ]
        print_row(f"normal walks, gallery 090, probe {view}", 100 * float(np.mean(right)))


def unknown(name, recordings, vectors):
    people, sequences = (
        np.array([getattr(r, f) for r in recordings]) for f in ("person", "sequence")
    )
    walks, enrolled = (
        Labelled({"gait": vectors}, people, sequences),
        np.isin(sequences, GALLERY_SEQUENCES),
    )
    for count, draws in ((1, 100), (3, 50), (10, 20), (25, 10)):
        result = open_set(
            walks[enrolled], walks[~enrolled], count, calibrations(["gait"]), 0.01, draws
        )
        accepted = result.strangers_accepted, result.enrolled_accepted
        print_row(name, count, "strangers, enrolled accepted", *accepted)


def main(casia: Path):
    test = casia_b(casia).test
    few = [recording for recording in test if recording.view in FEW_VIEWS]
    clean, rough = embedded(test), embedded(few, degraded)
    for name, walks in (("clean", clean), ("degraded (synthetic)", rough)):
        ranking(name, *walks)
        unknown(name, *walks)
    side_to_front(*clean)
    gallery, enrolled = where(*clean, in_gallery)
    probes, sought = embedded([r for r in test if not in_gallery(r)], mirrored)
    ranking("mirrored probes", gallery + probes, np.vstack([enrolled, sought]))


if __name__ == "__main__":
    typer.run(main)
