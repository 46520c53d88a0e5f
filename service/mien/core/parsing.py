"""A parser's result: which pixels are hair, skin, shoes, clothes or carried things."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mien.core.pixels import Pixels

PARSER_SIZE = (128, 64)


class Part(IntEnum):
    BACKGROUND = 0
    HAIR = 1
    SKIN = 2
    SHOES = 3
    UPPER_CLOTHES = 4
    LOWER_CLOTHES = 5
    CARRIED = 6


# Skin stands as LIP's face. LIP has no class for carried things; they are background there.
LIP_BACKGROUND, LIP_FACE, LIP_UPPER_CLOTHES = 0, 13, 5
LIP_CLASS_OF_PART = np.array([0, 2, 13, 18, 5, 9, 0], np.uint8)
# LIP's background, hair, face, arms, legs and shoes.
PAPER_KEPT_CLASSES = (0, 2, 13, 14, 15, 16, 17, 18, 19)
CLOTHES_THRESHOLD = 0.35  # the chance above which a pixel counts as clothing
FILLS = 0.5  # of the height
LEAST_CLOTHES, LEAST_HEAD_PIXELS = 0.04, 20


@dataclass(frozen=True)
class Parsing:
    chances: NDArray[np.float32]  # [parts, 128, 64]
    made_by: str  # the parser's hash

    @cached_property
    def clothes(self) -> NDArray[np.float32]:
        return np.asarray(self.chances[Part.UPPER_CLOTHES] + self.chances[Part.LOWER_CLOTHES])

    @cached_property
    def body_height(self) -> float:
        """The share of the rows that a clothed body covers."""
        clothed = np.mean(self.clothes > CLOTHES_THRESHOLD) >= LEAST_CLOTHES
        return float(np.mean(self.chances[Part.BACKGROUND].min(1) < 0.5)) if clothed else 0

    @property
    def shows_a_person(self) -> bool:
        head = self.chances[Part.HAIR : Part.SHOES, : PARSER_SIZE[0] // 2].sum(0)
        return self.body_height > FILLS and bool(np.sum(head > 0.3) >= LEAST_HEAD_PIXELS)

    def lip_labels(self, least_chance: float = CLOTHES_THRESHOLD) -> Pixels:
        """Clothing where its chance is this high, and elsewhere the likeliest other part."""
        weighted = self.chances.copy()
        weighted[Part.UPPER_CLOTHES : Part.CARRIED] += np.sign(self.clothes - least_chance)
        return np.asarray(LIP_CLASS_OF_PART[weighted.argmax(0)])
