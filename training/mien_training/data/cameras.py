"""What another camera, and the files that it writes, do to a picture."""

import cv2
import numpy as np
from numpy.random import Generator

from mien.core.pixels import Pixels
from mien.media.resizing import resize


def relight(random: Generator, pixels: Pixels, strength: float = 1) -> Pixels:
    """Another exposure, gamma and white balance."""
    gain = np.exp(strength * (random.normal(0, 0.12) + random.normal(0, 0.03, 3)))
    levels = (np.arange(256)[:, None] / 255) ** np.exp(strength * random.normal(0, 0.12))
    return np.asarray(cv2.LUT(pixels, (255 * levels * gain).clip(0, 255).astype(np.uint8)[:, None]))


def grey(pixels: Pixels) -> Pixels:
    """As a night camera sees."""
    return np.asarray(cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB))


def fade(random: Generator, pixels: Pixels) -> Pixels:
    """Other saturation, and the haze of glare or a dirty lens."""
    saturation, haze = random.uniform(0.45, 1.35), max(random.uniform(-0.2, 0.3), 0)
    colour, luma = saturation * (1 - haze), (1 - saturation) * (1 - haze)
    return np.asarray(cv2.addWeighted(pixels, colour, grey(pixels), luma, 180 * haze))


def darken(random: Generator, pixels: Pixels) -> Pixels:
    """Too little light, and the sensor's noise with it."""
    noise = random.integers(0, 9, pixels.shape, np.uint8)
    strength = random.uniform(0, 1)
    return np.asarray(
        cv2.addWeighted(pixels, random.uniform(0.15, 0.55), noise, strength, -4 * strength)
    )


def palette(random: Generator, pixels: Pixels) -> Pixels:
    """As few colours as a GIF has."""
    step = random.integers(24, 56)
    levels = (np.arange(256) / step).round() * step
    return np.asarray(cv2.LUT(pixels, levels.clip(0, 255).astype(np.uint8)))


def jpeg(pixels: Pixels, quality: int) -> Pixels:
    _, content = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_COLOR))


def from_afar(random: Generator, pixels: Pixels) -> Pixels:
    """Fewer pixels, compressed, and enlarged again."""
    rows = round(np.exp(random.uniform(np.log(40), np.log(140))))
    small = resize(pixels, rows, round(rows * random.uniform(0.36, 0.5)))
    return resize(jpeg(small, int(random.integers(40, 96))), *pixels.shape[:2])


def through_another_camera(random: Generator, pixels: Pixels, grey_share: float) -> Pixels:
    if random.random() < 0.7:
        pixels = relight(random, pixels, 1.5)
    if random.random() < 0.35:
        pixels = fade(random, pixels)
    if random.random() < grey_share:
        pixels = grey(pixels)
    if random.random() < 0.03:
        pixels = palette(random, pixels)
    if random.random() < 0.1:
        pixels = darken(random, pixels)
    return from_afar(random, pixels) if random.random() < 0.45 else pixels
