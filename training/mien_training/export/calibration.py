"""How high strangers score under a model, from good cameras and from poor ones."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.core.observation import Crop, Walk
from mien.core.pixels import Pixels
from mien.core.vectors import Vectors
from mien.embedding.calibration import fit_tail, impostor_scores, score_exceeded_at
from mien.embedding.embedder import Embedder
from mien.evaluation.gait_sets import Recording
from mien.models.bundle import Calibration
from mien_training.data import cameras
from mien_training.data.gait_augmentation import through_poor_camera

POOR_CAMERAS, POOR_SAMPLES = 4, 150
# The rates at which tails are compared. A poor segmenter also widens the tail of walks.
PICTURES_AT, WALKS_AT = 0.01, 0.001

Walks = Sequence[tuple[Recording, Walk]]
Pictures = tuple[Sequence[Crop], Vectors, NDArray[Any]]  # of one data set, with their people


def _with_shift(usual: Vectors, others: Iterable[Vectors], rate: float) -> Calibration:
    """From strangers' scores: the usual ones, and those under each of several cameras."""

    def height(scores: Vectors) -> float:
        return math.atanh(score_exceeded_at(rate, fit_tail(scores)))

    shift = max(0, max(map(height, others)) - height(usual))
    return fit_tail(usual).model_copy(update={"shift": shift})


def picture_calibration(embed: Embedder, sets: Sequence[Pictures]) -> Calibration:
    """Each set apart: strangers under the same cameras score higher than those of two sets."""

    def at_night(pixels: Pixels) -> Pixels:
        return cameras.grey(pixels) // 3

    own = [impostor_scores(vectors, people) for _, vectors, people in sets]
    poor = [
        impostor_scores(
            np.stack(
                [embed.embed_crop(Crop(at_night(c.pixels), c.labels)) for c in crops[:POOR_SAMPLES]]
            ),
            people[:POOR_SAMPLES],
        )
        for crops, _, people in sets
    ]
    return _with_shift(np.concatenate(own), [*own, np.concatenate(poor)], PICTURES_AT)


def gait_calibration(
    embed: Embedder, strangers: Walks, known: Walks, unmended: Embedder | None = None
) -> Calibration:
    """Gait sets can spare few people, so those held back also meet the trained ones.

    `unmended` is the model without its restorer. That has learnt the flaws of these poor cameras,
    and would hide what the flaws of a real one do.
    """

    def scores(embed: Embedder, count: int | None, camera: Callable[[Walk], Walk]) -> Vectors:
        walks, first = [*strangers[:count], *known[:count]], len(strangers[:count])
        vectors = np.stack([embed.embed_walk(camera(walk)) for _, walk in walks])
        people = np.array([recording.person for recording, _ in walks])
        return np.asarray((vectors[:first] @ vectors.T)[people[:first, None] != people])

    def poor(seed: int) -> Callable[[Walk], Walk]:
        return lambda walk: Walk(through_poor_camera(seed, walk.silhouettes))

    others = (scores(unmended or embed, POOR_SAMPLES, poor(n + 1)) for n in range(POOR_CAMERAS))
    return _with_shift(scores(embed, None, lambda walk: walk), others, WALKS_AT)
