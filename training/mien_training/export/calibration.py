"""How high strangers score under a gait model, from good cameras and from poor ones."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from mien.core.observation import Walk
from mien.embedding.calibration import fit_tail, score_exceeded_at
from mien.embedding.embedder import Embedder
from mien.evaluation.gait_sets import Recording
from mien.models.bundle import Calibration
from mien_training.data.gait_augmentation import through_poor_camera

POOR_CAMERAS, POOR_WALKS = 4, 150
COMPARED_AT = 1e-3

Walks = Sequence[tuple[Recording, Walk]]


def gait_calibration(embed: Embedder, strangers: Walks, known: Walks) -> Calibration:
    """Gait sets can spare few people, so those held back also meet the trained ones."""

    def tail(count: int | None, camera: Callable[[Walk], Walk]) -> Calibration:
        walks, first = [*strangers[:count], *known[:count]], len(strangers[:count])
        vectors = np.stack([embed.embed_walk(camera(walk)) for _, walk in walks])
        people = np.array([recording.person for recording, _ in walks])
        return fit_tail((vectors[:first] @ vectors.T)[people[:first, None] != people])

    def height(fitted: Calibration) -> float:
        return math.atanh(score_exceeded_at(COMPARED_AT, fitted))

    def poor(seed: int) -> Callable[[Walk], Walk]:
        return lambda walk: Walk(through_poor_camera(seed, walk.silhouettes))

    clean = tail(None, lambda walk: walk)
    worst = max(height(tail(POOR_WALKS, poor(seed))) for seed in range(1, 1 + POOR_CAMERAS))
    return clean.model_copy(update={"shift": max(0, worst - height(clean))})
