"""What `mien evaluate` measures: a bundle run by the service's own code, or a stand-in for one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien.embedding.bundle import SPACES, Bundle, Calibration
from mien.embedding.crops import Crop
from mien.embedding.embedder import Embedder, Vectors
from mien.embedding.silhouettes import Walk
from mien.errors import BadInput
from mien.evaluation.image_sets import Shot
from mien.evaluation.inputs import in_parallel


@dataclass(frozen=True)
class Model:
    embed_shots: Callable[[Sequence[Shot]], Vectors] | None = None
    embed_walk: Callable[[Walk], Vectors] | None = None
    calibration: Calibration | None = None


def bundle_model(folder: Path, read: Callable[[Path], Crop]) -> Model:
    bundle = Bundle.load(folder)
    if bundle.manifest.role not in SPACES:
        raise BadInput(f"A {bundle.manifest.role} embeds nobody, so it has no rank-1.")
    embed, calibration = Embedder.checked(bundle, threads=1), bundle.manifest.calibration
    if bundle.manifest.role == "gait":
        return Model(embed_walk=embed, calibration=calibration)

    def embed_shots(shots: Sequence[Shot]) -> Vectors:
        return np.stack(list(in_parallel(lambda shot: embed(read(shot.path)), shots, "Pictures")))

    return Model(embed_shots=embed_shots, calibration=calibration)
