"""What a detector run learns from."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from mien.core.errors import BadInput
from mien.core.parsing import Part
from mien.core.pixels import Pixels
from mien.evaluation.image_sets import ccp
from mien.vision.parser import Parser
from mien_training.checkpoints import remembered
from mien_training.data.backgrounds import Backgrounds
from mien_training.data.people import subset
from mien_training.detector.photos import BoxedPhoto, inria_files, pascal_files, read_photo
from mien_training.detector.scenes import Cutout
from mien_training.detector.teacher import completed, teacher_finds
from mien_training.recipe import DetectorRecipe
from mien_training.run import Run

WEIGHTS = {"pascal": 0.52, "inria": 0.23, "ccp": 0.08, "backgrounds": 0.17}
CCP_SIDE, BACKGROUND_SIDE = 384, 320


def pascal_photos(run: Run) -> list[BoxedPhoto]:
    if not (files := pascal_files(run.pascal) if run.pascal else []):
        raise BadInput(
            "The detector learns from boxes. Give --pascal a folder with PASCAL VOC's "
            "JPEGImages and Annotations."
        )
    return [read_photo(*pair) for pair in files]


def completed_photos(run: Run, recipe: DetectorRecipe) -> dict[str, list[BoxedPhoto]]:
    """The sets in which some people or all have no box, with the teacher's."""
    streets = [shot.path for shot in ccp(run.ccp).train] if run.ccp else []
    places = Backgrounds(run.backgrounds).paths
    sets = {
        "inria": [read_photo(*pair) for pair in (inria_files(run.inria) if run.inria else [])],
        "ccp": [read_photo(p, side=CCP_SIDE) for p in subset(streets, recipe.ccp_photos)],
        "backgrounds": [
            read_photo(p, side=BACKGROUND_SIDE) for p in subset(places, recipe.background_photos)
        ],
    }
    return {
        name: _completed(photos, run.folder / f"taught-{name}.npz")
        for name, photos in sets.items()
        if photos
    }


def _completed(photos: Sequence[BoxedPhoto], cache: Path) -> list[BoxedPhoto]:
    return list(
        map(completed, photos, remembered(cache, partial(teacher_finds, photos)), strict=True)
    )


def cutouts(crops: Iterable[Pixels], parser: Parser) -> list[Cutout]:
    """Of the crops in which the parser finds a whole person."""
    parsed = ((pixels, parser(pixels)) for pixels in crops)
    return [
        Cutout(pixels, np.asarray(1 - parsing.chances[Part.BACKGROUND]))
        for pixels, parsing in parsed
        if parsing.shows_a_person and parsing.body_height > 0.75
    ]
