"""What `mien evaluate` measures: a bundle run by the service's own code, or a stand-in for one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien.core.errors import BadInput
from mien.core.observation import Crop, Walk
from mien.core.spaces import Space
from mien.core.vectors import Vectors
from mien.embedding.calibration import CALIBRATION_SAMPLES, calibrate
from mien.embedding.embedder import Embedder
from mien.evaluation.image_sets import Shot, folder_per_person
from mien.evaluation.inputs import CropReader, in_parallel, usable
from mien.models.bundle import Bundle, Calibration
from mien.settings import load_settings
from mien.vision.intake import Intake


@dataclass(frozen=True, eq=False)
class Model:
    space: Space
    embed_shots: Callable[[Sequence[Shot]], Vectors] | None = None
    embed_walk: Callable[[Walk], Vectors] | None = None
    calibration: Calibration | None = None


def bundle_model(folder: Path, read: Callable[[Path], Crop]) -> Model:
    bundle = Bundle.load(folder)
    if (role := bundle.manifest.role) == "parser" or role == "detector":
        raise BadInput(f"A {role} embeds nobody, so it has no rank-1.")
    embedder, calibration = Embedder.checked(bundle, threads=1), bundle.manifest.calibration
    if role == "gait":
        return Model(role, embed_walk=embedder.embed_walk, calibration=calibration)

    def embed_shots(shots: Sequence[Shot]) -> Vectors:
        vectors = in_parallel(lambda shot: embedder.embed_crop(read(shot.path)), shots, "Pictures")
        return np.stack(list(vectors))

    return Model(role, embed_shots=embed_shots, calibration=calibration)


def calibrate_on_folder(bundle: Bundle, folder: Path) -> Calibration:
    embedder = Embedder.checked(bundle, threads=1)
    read = CropReader(folder, intake=Intake(load_settings()))
    shots = folder_per_person(folder).train
    shots = usable(shots[:: 1 + len(shots) // CALIBRATION_SAMPLES], read, [])
    vectors = in_parallel(lambda shot: embedder.embed_crop(read(shot.path)), shots, "Pictures")
    return calibrate(np.array(list(vectors)), [shot.person for shot in shots], str(folder))
