"""One person, seen once: what `vision` makes of any file, and what everything above it takes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from mien.core.box import Box
from mien.core.errors import BadInput
from mien.core.parsing import Parsing
from mien.core.pixels import Pixels
from mien.core.spaces import PICTURE_SPACES, Space
from mien.schemas import Clothes, Modality

FURTHER = "+"  # in the digest of a file's further samples, after the file's own
TOGETHER_SECONDS = 0.5  # less may be one person, whose track broke


@dataclass(frozen=True)
class Crop:
    pixels: Pixels
    labels: Pixels | None = None  # the user's
    parsing: Parsing | None = None  # if a parser has seen these pixels already; never stored


@dataclass(frozen=True)
class Walk:
    silhouettes: Pixels  # aligned: [frames, 64, 44]


class Position(NamedTuple):
    time: float  # seconds since a video's first frame
    box: Box


@dataclass(frozen=True, kw_only=True)
class Observation:
    crops: tuple[Crop, ...] = ()  # the best first
    walk: Walk | None = None
    box: Box | None = None  # where the person is in the upright picture, or in a video's best frame
    path: tuple[Position, ...] = ()  # through a video
    poor: str | None = None  # why it cannot be judged
    seconds: float | None = None  # of a video that played
    damaged: bool = False  # whether more of that video did not
    digest: str = ""  # of the file, and of any box and mask; empty if there was no file

    @property
    def modality(self) -> Modality:
        return "gait" if self.walk else "image"

    @property
    def frames(self) -> int | None:
        return len(self.walk.silhouettes) if self.walk else None

    @property
    def samples(self) -> list[Observation]:
        """The walk, and each crop, alone: what is stored, embedded and compared."""
        parts = [Observation(walk=self.walk)] if self.walk else []
        parts += [Observation(crops=(crop,)) for crop in self.crops]
        return [
            replace(part, digest=f"{self.digest}{FURTHER}{number}" if number else self.digest)
            for number, part in enumerate(parts)
        ]

    def spaces(self, clothes: Clothes) -> list[Space]:
        """Those that it is compared in."""
        of_walk: list[Space] = ["gait"] if self.walk else []
        return [*of_walk, *(PICTURE_SPACES[clothes] if self.crops else [])]

    def refuse_if_poor(self) -> None:
        if self.poor:
            raise BadInput(self.poor)


def together(one: Observation, other: Observation) -> bool:
    """Of two appearances in a video."""
    start = max(one.path[0].time, other.path[0].time)
    return min(one.path[-1].time, other.path[-1].time) - start >= TOGETHER_SECONDS
