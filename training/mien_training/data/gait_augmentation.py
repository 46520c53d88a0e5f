"""What other clothes, cameras and segmenters do to silhouettes.

Frames stand side by side in a strip, [64, frames, 64], so that one OpenCV call treats them all.
"""

from collections.abc import Callable, Mapping

import cv2
import numpy as np
from numpy.random import Generator

from mien.core.pixels import Pixels
from mien.vision.silhouettes import HEIGHT, WIDTH

CELL = 64
MARGIN = (CELL - WIDTH) // 2
MIDDLE = CELL // 2
_ROWS, _COLUMNS = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)


def to_strip(frames: Pixels) -> Pixels:
    strip = np.zeros((HEIGHT, len(frames), CELL), np.uint8)
    strip[:, :, MARGIN:-MARGIN] = frames.transpose(1, 0, 2)
    return strip


def from_strip(strip: Pixels) -> Pixels:
    return np.ascontiguousarray(strip[:, :, MARGIN:-MARGIN].swapaxes(0, 1))


def _flat(strip: Pixels) -> Pixels:
    return strip.reshape(len(strip), -1)


def _paint_ellipse(strip: Pixels, x: float, y: float, rx: float, ry: float, level: int) -> None:
    inside = ((np.arange(CELL) - x) / rx) ** 2 + ((np.arange(HEIGHT)[:, None] - y) / ry) ** 2 <= 1
    if level:
        strip |= (inside * np.uint8(255))[:, None]
    else:
        strip *= ~inside[:, None]


def coat(random: Generator, strip: Pixels) -> None:
    """Widen the trunk, and close the gaps between arms and legs down to a hem."""
    collar, hem = random.integers(9, 14), random.integers(32, 47)
    trunk = _flat(strip)[collar:hem]
    closed = cv2.morphologyEx(trunk, cv2.MORPH_CLOSE, np.ones((1, random.choice([3, 7, 11]))))
    for _ in range(random.integers(1, 3)):
        left, right = random.integers(0, 2, 2)
        top = random.integers(0, 8)
        closed[top:] = cv2.dilate(closed[top:], np.array([[left, 1, right]], np.uint8))
    trunk[:] = closed


def bag(random: Generator, strip: Pixels) -> None:
    x, y = MIDDLE + random.uniform(-9, 9), random.uniform(18, 42)
    _paint_ellipse(strip, x, y, random.uniform(3, 6), random.uniform(4, 8), 255)


def thicken_or_thin(random: Generator, strip: Pixels) -> None:
    """Dilation or erosion by up to a pixel and a half, with hard or soft edges."""
    blurred = cv2.GaussianBlur(_flat(strip), (5, 5), random.uniform(0.6, 1.3))
    edge, sharpness = random.uniform(35, 215), random.uniform(4, 16)
    table = ((np.arange(256) - edge) * sharpness + 127).clip(0, 255).astype(np.uint8)
    _flat(strip)[:] = cv2.LUT(blurred, table)


def holes(random: Generator, strip: Pixels) -> None:
    for _ in range(random.integers(1, 4)):
        start = random.integers(strip.shape[1])
        stretch = strip[:, start : start + random.integers(1, strip.shape[1] + 1)]
        x, y = MIDDLE + random.normal(0, 4), random.uniform(4, 60)
        _paint_ellipse(stretch, x, y, random.uniform(1, 6), random.uniform(1, 5), 0)


def shadow(random: Generator, strip: Pixels) -> None:
    x = MIDDLE + random.uniform(-10, 10)
    _paint_ellipse(strip, x, 63, random.uniform(6, 18), random.uniform(1.5, 4), 255)


def ragged_edges(random: Generator, strip: Pixels) -> None:
    flat = _flat(strip)
    coarse = random.integers(-110, 111, (HEIGHT // 2, flat.shape[1] // 2), np.int16)
    noisy = cv2.blur(flat, (3, 3)) + cv2.resize(coarse, flat.shape[::-1])
    flat[:] = (noisy > 127) * np.uint8(255)


def blotches(random: Generator, strip: Pixels) -> None:
    """Patches that come and go, where the clothes are as bright as what is behind them."""
    flat, cell = _flat(strip), random.integers(3, 9)
    coarse = random.integers(0, 256, (HEIGHT // cell, flat.shape[1] // cell), np.uint8)
    flat *= cv2.resize(coarse, flat.shape[::-1]) > random.uniform(15, 60)


Flaw = Callable[[Generator, Pixels], None]
FLAWS: tuple[Flaw, ...] = (thicken_or_thin, holes, shadow, ragged_edges)
# Of each flaw in a rough twin.
ROUGH_CHANCES: dict[Flaw, float] = {
    shadow: 0.15,
    thicken_or_thin: 0.8,
    ragged_edges: 0.5,
    holes: 0.15,
    blotches: 0.4,
}


def spoil(random: Generator, strip: Pixels, chances: Mapping[Flaw, float]) -> None:
    for flaw, chance in chances.items():
        if random.random() < chance:
            flaw(random, strip)


def viewed(random: Generator, strip: Pixels, mirror: bool, moved: bool) -> Pixels:
    """Back to [frames, 64, 44], through a slightly different camera."""
    depth = _ROWS / (HEIGHT - 1)
    across, down = _COLUMNS - (WIDTH - 1) / 2, _ROWS
    if moved:
        width, taper, lean, tilt = random.normal(0, (0.04, 0.08, 0.04, 0.025)).tolist()
        across = across * (1 + width + taper * (depth - 0.5)) + lean * (_ROWS - 32)
        across = across + random.uniform(-1, 1)
        down = down + tilt * HEIGHT * depth * (1 - depth) + lean * -0.5 * across
    columns = (-across if mirror else across) + (CELL - 1) / 2
    offsets = np.arange(strip.shape[1], dtype=np.float32)[:, None, None] * CELL
    if moved:  # a rough outline is centred a little differently in each frame
        offsets += random.normal(0, random.uniform(0, 0.5), offsets.shape).astype(np.float32)
    map_x = (columns + offsets).reshape(-1, WIDTH).astype(np.float32, copy=False)
    map_y = np.tile(down, (strip.shape[1], 1)).astype(np.float32, copy=False)
    stacked = cv2.remap(_flat(strip), map_x, map_y, cv2.INTER_LINEAR)
    return np.asarray(stacked, np.uint8).reshape(-1, HEIGHT, WIDTH)


def through_poor_camera(seed: int, frames: Pixels) -> Pixels:
    """Every flaw at once. One seed treats all walks alike, as one camera would."""
    strip = to_strip(frames)
    for number, flaw in enumerate(FLAWS):
        flaw(np.random.default_rng([seed, number]), strip)
    return from_strip(strip)
