"""Drawn videos in which people come and go."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mien.core.box import Box
from mien.core.pixels import Pixels
from mien.demo.drawing import draw_walker, street
from mien.media.mp4 import write_mp4
from mien.media.timing import FRAME_RATE

SIZE = (360, 640)
PACE = 0.8  # body heights a second
HORIZON = 0.2  # of the frame's height


@dataclass(frozen=True)
class Passage:
    """One walk across the view, from beyond one edge to beyond the other."""

    person: int
    start: float = 0  # seconds
    rightward: bool = False
    outfit: int = 0
    height: float = 0.55  # of the frame's; the taller are nearer

    def seconds(self, size: tuple[int, int]) -> float:
        return (size[1] / (self.height * size[0]) + 0.5) / PACE

    def draw(self, scene: Pixels, time: float) -> Box | None:
        rows, columns = scene.shape[:2]
        if not 0 <= (walked := time - self.start) <= self.seconds((rows, columns)):
            return None
        height = self.height * rows
        x = (PACE * walked - 0.25) * height
        crown = x if self.rightward else columns - x, HORIZON * rows - 0.05 * height
        frame = walked * FRAME_RATE
        return draw_walker(scene, self.person, self.outfit, crown, height, frame, self.rightward)


# Two who cross, a stranger, and then the second again in other clothes.
COMING_AND_GOING = (
    Passage(1, 0.5, rightward=True, height=0.6),
    Passage(2, 1.5, height=0.52),
    Passage(8, 7, height=0.58),
    Passage(2, 11, rightward=True, outfit=1),
)


def scenes(
    passages: Sequence[Passage], size: tuple[int, int] = SIZE
) -> Iterator[tuple[Pixels, dict[Passage, Box]]]:
    """Each frame, with where its people are."""
    empty, end = street(*size), max(p.start + p.seconds(size) for p in passages)
    farthest_first = sorted(passages, key=lambda passage: passage.height)
    for number in range(round(end * FRAME_RATE)):
        pixels = empty.copy()
        drawn = {passage: passage.draw(pixels, number / FRAME_RATE) for passage in farthest_first}
        yield pixels, {passage: box for passage, box in drawn.items() if box}


def film(passages: Sequence[Passage] = COMING_AND_GOING, size: tuple[int, int] = SIZE) -> bytes:
    """An MP4 file."""
    frames = enumerate(pixels for pixels, _ in scenes(passages, size))
    write_mp4(((number / FRAME_RATE, pixels) for number, pixels in frames), file := io.BytesIO())
    return file.getvalue()
