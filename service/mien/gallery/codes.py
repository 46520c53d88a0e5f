"""Short codes that stand in for the vectors of a large gallery."""

from typing import Any

import faiss
import numpy as np

from mien.core.vectors import Vectors
from mien.gallery.slots import Numbers

TRAINING_VECTORS = 5000
KEPT_VARIANCE = 0.85


class CodedIndex:
    """Keeps two bits for each of the main axes of `vectors`. Its methods are a FAISS index's."""

    _codes: Any

    def __init__(self, vectors: Vectors) -> None:
        sample = vectors[:: max(1, len(vectors) // TRAINING_VECTORS)]
        axes = _main_axes(sample)
        along = sample @ axes
        # What all vectors share is large in a query and tells little, so it magnifies the codes'
        # error. This stretch, which the query undoes, makes that error least.
        stretch = ((np.mean(along**2, 0) + 1e-6) / (along.var(0) + 1e-6)) ** 0.25
        # A random rotation evens out the axes' variance.
        groups = (len(stretch) + 1) // 2
        rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(2 * groups, len(stretch)))).Q
        self._stored, self._asked = (
            (axes * scale @ rotation.T).astype(np.float32) for scale in (stretch, 1 / stretch)
        )
        self._codes = faiss.IndexPQFastScan(2 * groups, groups, 4, faiss.METRIC_INNER_PRODUCT)
        # This kernel takes half the default's time for one query. So would blocks of 64 codes, but
        # `remove_ids` corrupts those.
        self._codes.implem = 15
        self._codes.train(sample @ self._stored)

    @property
    def ntotal(self) -> int:
        return int(self._codes.ntotal)

    def add(self, vectors: Vectors) -> None:
        self._codes.add(vectors @ self._stored)

    def remove_ids(self, slots: Numbers) -> None:
        self._codes.remove_ids(slots)

    def search(self, queries: Vectors, depth: int, params: Any) -> Any:
        return self._codes.search(queries @ self._asked, depth, params=params)


def _main_axes(sample: Vectors) -> Vectors:
    energies, axes = np.linalg.eigh(sample.T @ sample)  # rising; the last may be only the mean
    needless = np.cumsum(energies[:-1]) < (1 - KEPT_VARIANCE) * energies[:-1].sum()
    # People who are enrolled later vary along other axes too, so half always stay.
    return axes[:, min(int(needless.sum()), len(axes) // 2) :]
