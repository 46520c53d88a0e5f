"""One person, seen once: what `vision` makes of any file, and what everything above it takes."""

from dataclasses import dataclass

from mien.core.box import Box
from mien.core.parsing import Parsing
from mien.core.pixels import Pixels
from mien.core.spaces import Space
from mien.schemas import Clothes, Modality


@dataclass(frozen=True)
class Crop:
    pixels: Pixels
    labels: Pixels | None = None  # the user's
    parsing: Parsing | None = None  # if a parser has seen these pixels already; never stored


@dataclass(frozen=True)
class Walk:
    silhouettes: Pixels  # aligned: [frames, 64, 44]


@dataclass(frozen=True, kw_only=True)
class Observation:
    crops: tuple[Crop, ...] = ()  # the best first
    walk: Walk | None = None
    box: Box | None = None  # where the person is in the upright picture
    seconds: float | None = None  # of a video that played
    damaged: bool = False  # whether more of that video did not
    digest: str = ""  # of the file, and of any box and mask; empty if there was no file

    @property
    def modality(self) -> Modality:
        return "gait" if self.walk else "image"

    @property
    def frames(self) -> int | None:
        return len(self.walk.silhouettes) if self.walk else None

    def space(self, clothes: Clothes) -> Space:
        """The space that this is compared in."""
        return "gait" if self.walk else clothes
