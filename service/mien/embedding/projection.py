"""A linear map over embeddings, and its closed-form fit."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.core.vectors import Vectors, unit

MAX_DIMENSIONS = 512
WIDE = 2560  # more dimensions, as GaitSet has, make a covariance matrix too slow


@dataclass(frozen=True)
class Projection:
    mean: Vectors
    matrix: Vectors  # [inputs, outputs]

    def __call__(self, vectors: Vectors) -> Vectors:
        return unit((vectors - self.mean) @ self.matrix)

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        np.savez(file, mean=self.mean, matrix=self.matrix)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Projection:
        return cls(**np.load(io.BytesIO(content)))


def principal_axes(vectors: Vectors, count: int = MAX_DIMENSIONS) -> Vectors:
    centred = vectors - vectors.mean(0)
    if vectors.shape[1] > WIDE:
        axes = np.linalg.svd(centred[:: 1 + len(centred) // WIDE], full_matrices=False).Vh.T
    else:
        axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    return np.ascontiguousarray(axes[:, :count])


def within_person(vectors: Vectors, people: NDArray[Any]) -> Vectors:
    residuals = vectors.copy()
    for person in np.unique(people):
        residuals[people == person] -= vectors[people == person].mean(0)
    return residuals


class Scatter:
    """How vectors vary without changing person. Whitening it plays those directions down."""

    def __init__(self, residuals: Vectors) -> None:
        variances, self.axes = np.linalg.eigh(residuals.T @ residuals)
        self.variances = variances.clip(0) / max(variances.mean(), 1e-12)

    def scales(self, shrinkage: float) -> Vectors:
        """Shrinkage 1 changes no score; towards 0 the whitening becomes complete."""
        return np.asarray(((1 - shrinkage) * self.variances + shrinkage) ** -0.5, np.float32)

    def whitening(self, shrinkage: float) -> Vectors:
        return np.asarray(self.axes * self.scales(shrinkage))
