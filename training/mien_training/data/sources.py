"""A run's data, split into training and validation people."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from mien.embedding.bundle import MODEL, Bundle
from mien.embedding.parsing import Parser, Part
from mien.embedding.session import Session
from mien.errors import BadInput
from mien.evaluation.gait_sets import GAIT_SETS, Recording
from mien.evaluation.image_sets import IMAGE_SETS, Shot
from mien.evaluation.inputs import CropReader
from mien.media.images import Pixels
from mien_training.data.image_batches import ParsedCrop
from mien_training.data.people import held_back
from mien_training.recipe import ImageRecipe
from mien_training.run import Run

Item = TypeVar("Item", Shot, Recording)
Found = TypeVar("Found")


@dataclass(frozen=True)
class Split(Generic[Item]):
    train: list[Item]
    validation: list[Item]


def _split(items: Sequence[Item], validation_people: int) -> Split[Item]:
    aside = held_back([item.person for item in items], validation_people)
    return Split(
        [i for i in items if i.person not in aside], [i for i in items if i.person in aside]
    )


def _read(readers: Mapping[str, Callable[[Path], Found]], run: Run) -> Found:
    if run.dataset not in readers:
        raise BadInput(f"A {run.recipe.kind} recipe takes --dataset {', '.join(readers)}.")
    return readers[run.dataset](run.data)


def training_shots(run: Run) -> list[Shot]:
    return _read(IMAGE_SETS, run).train


def shots(run: Run, validation_people: int) -> Split[Shot]:
    return _split(training_shots(run), validation_people)


def recordings(run: Run, validation_people: int) -> Split[Recording]:
    return _split(_read(GAIT_SETS, run).train, validation_people)


def parser_of(run: Run) -> Parser:
    return Parser(Session(Bundle.load(run.parser_bundle).files[MODEL], threads=1))


def parsed_crops(run: Run, recipe: ImageRecipe) -> Callable[[Shot], ParsedCrop]:
    """Crops with SCHP's labels if the run has them, and otherwise with our parser's."""
    read = CropReader(run.data, run.masks)

    parser = cache(lambda: parser_of(run))

    @cache
    def parse(path: Path) -> tuple[Pixels, Pixels]:
        parsing = parser()(read(path).pixels)
        garments = parsing.chances[Part.UPPER_CLOTHES : Part.CARRIED]
        return parsing.lip_labels(recipe.clothes_chance), (garments * 255).round().astype(np.uint8)

    def load(shot: Shot) -> ParsedCrop:
        crop = read(shot.path)
        if crop.labels is not None or not (recipe.cdm or recipe.recolour):
            return ParsedCrop(crop.pixels, crop.labels)
        return ParsedCrop(crop.pixels, *parse(shot.path))

    return load
