"""Short codes that stand in for the vectors of a large gallery."""

from typing import Any

import faiss
import numpy as np

from mien.embedding.embedder import Vectors

TRAINING_VECTORS = 5000
KEPT_VARIANCE = 0.85


def coded_index(vectors: Vectors) -> Any:
    """An empty FAISS index that keeps two bits for each of these vectors' main axes."""
    sample, dimensions = vectors[:: max(1, len(vectors) // TRAINING_VECTORS)], vectors.shape[1]
    energies, axes = np.linalg.eigh(sample.T @ sample)  # rising; the last may be only the mean
    needless = np.cumsum(energies[:-1]) < (1 - KEPT_VARIANCE) * energies[:-1].sum()
    # People who are enrolled later vary along other axes too, so half always stay.
    axes = axes[:, min(int(needless.sum()), dimensions // 2) :]
    kept = axes.shape[1]
    groups = (kept + 1) // 2
    # A random rotation evens out the axes' variance.
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(2 * groups, kept))).Q
    turn = faiss.LinearTransform(dimensions, 2 * groups, False)
    faiss.copy_array_to_vector((rotation @ axes.T).astype(np.float32).ravel(), turn.A)
    turn.is_trained = True
    codes = faiss.index_factory(2 * groups, f"PQ{groups}x4fs", faiss.METRIC_INNER_PRODUCT)
    # This kernel takes half the default's time for one query. So would blocks of 64, but
    # `remove_ids` corrupts those.
    codes.implem = 15
    index = faiss.IndexPreTransform(turn, codes)
    index.train(sample)
    return index
