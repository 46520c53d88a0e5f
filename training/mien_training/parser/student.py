"""Trains the served parser on CCP's labels and on the teacher's labels for unlabelled crops."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from mien.embedding.fusion import resize
from mien.embedding.parsing import PARSER_SIZE, Part
from mien.media.images import Pixels
from mien_training.checkpoints import CHECKPOINT
from mien_training.data.image_augmentation import grey, relight
from mien_training.engine import fit
from mien_training.networks.parser import ParserNetwork
from mien_training.parser.ccp import Photo, nobody, surveillance_crop
from mien_training.parser.teacher import teacher_chances, train_teacher
from mien_training.recipe import ParserRecipe

SHARE_OF_NOBODY, SHARE_OF_CCP = 0.06, 0.3
Example = tuple[Pixels, NDArray[np.float32]]  # pixels, and each part's chance at each of them


class Distillation(nn.Module):
    def __init__(self, network: ParserNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, progress: float, pixels: Tensor, chances: Tensor) -> Tensor:
        targets = F.avg_pool2d(chances.permute(0, 3, 1, 2), 2)
        return F.cross_entropy(self.network(pixels).float(), targets)


def train_parser(recipe: ParserRecipe, photos: list[Photo], crops: list[Pixels], run: Path) -> None:
    unlabelled = np.stack([resize(crop, *PARSER_SIZE) for crop in crops])
    taught_file = run / "taught.npz"
    if not taught_file.exists():
        train_teacher(photos, recipe.teacher_steps, recipe.seed, run)
        partial = run / "partial.npz"
        np.savez(partial, teacher_chances(run, unlabelled).transpose(0, 2, 3, 1))
        partial.replace(taught_file)
    taught = np.ascontiguousarray(np.load(taught_file)["arr_0"])
    one_hot = np.eye(len(Part), dtype=np.float32)

    def example(random: np.random.Generator) -> Example:
        kind, photo = random.random(), photos[random.integers(len(photos))]
        if kind < SHARE_OF_NOBODY:
            return nobody(random, photo), one_hot[np.zeros(PARSER_SIZE, int)]
        if kind < SHARE_OF_NOBODY + SHARE_OF_CCP:
            crop = surveillance_crop(random, photo)
            return crop.pixels, one_hot[crop.parts]
        number = random.integers(len(taught))
        return _varied(random, unlabelled[number], taught[number].astype(np.float32))

    def draw(random: np.random.Generator, progress: float) -> list[np.ndarray]:
        return [
            np.stack(x) for x in zip(*(example(random) for _ in range(recipe.batch)), strict=True)
        ]

    steps = round(recipe.epochs * (len(photos) + len(taught)) / recipe.batch)
    torch.manual_seed(recipe.seed)
    objective = Distillation(ParserNetwork(recipe.pretrained))
    fit(objective, draw, steps, recipe.optimiser, recipe.seed, run / CHECKPOINT)


def _varied(random: np.random.Generator, pixels: Pixels, chances: NDArray[np.float32]) -> Example:
    if random.random() < 0.25:
        clothes = chances[..., Part.UPPER_CLOTHES] + chances[..., Part.LOWER_CLOTHES]
        pixels = _tinted(random, pixels, clothes * random.uniform(0.4, 1))
    flip, (down, across) = random.choice([-1, 1]), random.integers(0, 9, 2)
    rows = np.clip(np.arange(PARSER_SIZE[0]) + down - 4, 0, PARSER_SIZE[0] - 1)
    columns = np.clip(np.arange(PARSER_SIZE[1]) + across - 4, 0, PARSER_SIZE[1] - 1)[::flip]
    pixels, chances = (x.take(rows, 0).take(columns, 1) for x in (pixels, chances))
    if random.random() < 0.05:
        pixels = grey(pixels)
    return relight(random, pixels), chances


def _tinted(random: np.random.Generator, pixels: Pixels, region: np.ndarray) -> Pixels:
    """Tint `region` (0..1 per pixel), above and below the waist, keeping some of its shading."""
    shading = pixels.mean(2, keepdims=True, dtype=np.float32)
    shading = (shading - shading.mean()) * random.uniform(-0.3, 0.6)
    upper, lower = random.uniform(10, 230, (2, 1)) + random.normal(0, 35, (2, 3))
    above = np.arange(len(pixels))[:, None, None] < len(pixels) * random.uniform(0.45, 0.6)
    tinted = shading + np.where(above, upper, lower).astype(np.float32)
    blended = pixels + region[..., None] * (tinted - pixels)
    return np.asarray(blended.clip(0, 255), np.uint8)
