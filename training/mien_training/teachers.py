"""A bundle or a finished run, as a function from crops to the vectors to learn."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from mien.core.errors import BadInput
from mien.core.pixels import Pixels
from mien.core.vectors import Vectors
from mien.embedding.embedder import Embedder
from mien.media.resizing import resize
from mien.models.bundle import Bundle, Manifest
from mien_training.export.reference import TorchEmbedder
from mien_training.recipe import ImageRecipe
from mien_training.run import Run, is_run

Teacher = Callable[[Sequence[Pixels]], Vectors]
MASKING = ("kept_classes", "blank", "background", "clothes_chance")


def load_teacher(folder: Path, student: ImageRecipe) -> Teacher:
    """It is shown what the student sees, so its network runs without its own CDM."""
    if not is_run(folder):
        embedder = Embedder.checked(Bundle.load(folder), torch.get_num_threads())
        manifest, run_network = embedder.manifest, embedder.session.run
        if manifest.role not in ("same", "changed"):
            raise BadInput(f"The teacher {folder} does not embed pictures.")
        if manifest.kept_classes is not None:
            _require_same_mask(folder, manifest, student)
        return lambda crops: np.concatenate(
            [run_network(pixels=resize(crop, *manifest.input_size)[None]) for crop in crops]
        )
    run = Run.load(folder)
    if not isinstance(run.recipe, ImageRecipe):
        raise BadInput(f"The teacher {folder} does not embed pictures.")
    if not run.finished:
        raise BadInput(f"The teacher {folder} is not fully trained. Run its `mien train` again.")
    if run.recipe.cdm:
        _require_same_mask(folder, run.recipe, student)
    return TorchEmbedder(run, run.recipe).of_inputs


def _require_same_mask(folder: Path, teacher: Manifest | ImageRecipe, student: ImageRecipe) -> None:
    if not student.cdm or any(getattr(teacher, name) != getattr(student, name) for name in MASKING):
        raise BadInput(
            f"The teacher {folder} uses CDM, so this recipe needs its cdm, {', '.join(MASKING)}."
        )
