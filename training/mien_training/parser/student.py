"""Trains the served parser on CCP's labels, and on its teacher's for Pascal and for plain crops."""

from pathlib import Path

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F

from mien.core.parsing import Part
from mien.core.pixels import Pixels
from mien_training.checkpoints import remembered
from mien_training.data.backgrounds import Backgrounds
from mien_training.networks.layers import upsample
from mien_training.networks.parser import ParserNetwork
from mien_training.parser.examples import nobody, varied
from mien_training.parser.photos import Photo, surveillance_crop
from mien_training.parser.teacher import TEACHER, label, train_teacher
from mien_training.recipe import ParserRecipe

SHARES = {"nobody": 0.04, "distant ccp": 0.32, "ccp": 0.3, "pascal": 0.07, "crops": 0.27}
DICE_WEIGHTS = [0.6 if part in (Part.HAIR, Part.SKIN) else 0.15 for part in Part]
LEAST_HEIGHT = 0.5  # of a crop; where the teacher finds less of a person, it has failed


class ParserObjective(nn.Module):
    def __init__(self, network: ParserNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, progress: float, pixels: Tensor, parts: Tensor) -> Tensor:
        """Cross-entropy, and a Dice loss that favours the small parts which CDM keeps."""
        logits: Tensor = self.network(pixels).float().contiguous()
        wanted = F.one_hot(parts.long(), len(Part)).movedim(-1, 1).float()
        wanted = upsample(wanted, logits.shape[2:]).contiguous()
        log_chances = logits.log_softmax(1)
        chances = log_chances.exp()
        dice = 2 * (chances * wanted).sum((0, 2, 3)) / ((chances + wanted).sum((0, 2, 3)) + 1)
        cross_entropy = -(wanted * log_chances).sum(1).mean()
        return ((1 - dice) * dice.new_tensor(DICE_WEIGHTS)).sum() + cross_entropy


def taught_photos(
    recipe: ParserRecipe, ccp: list[Photo], pascal: list[Photo], crops: list[Pixels], run: Path
) -> tuple[list[Photo], list[Photo]]:
    """Pascal's people and the crops, with the teacher's labels."""
    pictures = [photo.pixels for photo in pascal] + crops

    def teach() -> list[Pixels]:
        train_teacher(ccp, pascal, recipe.teacher_steps, recipe.seed, run / TEACHER)
        return list(label(run / TEACHER, pictures, [photo.parts for photo in pascal]))

    photos = list(map(Photo, pictures, remembered(run / "taught.npz", teach), strict=True))
    found = [p for p in photos[len(pascal) :] if p.box[3] > LEAST_HEIGHT * len(p.parts)]
    return photos[: len(pascal)], found


class ParserBatches:
    def __init__(
        self,
        ccp: list[Photo],
        pascal: list[Photo],
        crops: list[Photo],
        backgrounds: Backgrounds,
        size: int,
    ) -> None:
        self.photos = {"ccp": ccp, "pascal": pascal, "crops": crops}
        self.backgrounds, self.size = backgrounds, size

    def __call__(self, random: np.random.Generator, progress: float) -> list[np.ndarray]:
        kinds = random.choice(list(SHARES), self.size, p=list(SHARES.values()))
        examples = [self._example(random, kind) for kind in kinds]
        return [np.stack([e.pixels for e in examples]), np.stack([e.parts for e in examples])]

    def _example(self, random: np.random.Generator, kind: str) -> Photo:
        photos = self.photos.get(kind) or self.photos["ccp"]
        photo, neighbour = (photos[number] for number in random.integers(len(photos), size=2))
        if kind == "nobody":
            return nobody(random, photo, self.backgrounds)
        if kind == "distant ccp":
            return surveillance_crop(random, photo)
        return varied(random, photo, neighbour, self.backgrounds)
