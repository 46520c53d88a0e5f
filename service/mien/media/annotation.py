"""Copies of photos and videos with labelled boxes drawn on them."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from mien.core.limits import Limits
from mien.core.pixels import Pixels
from mien.media.images import decode_image
from mien.media.mp4 import write_mp4
from mien.media.video import Video

NAMED, UNNAMED = "#2bd576", "#ffb020"


class Mark(NamedTuple):
    label: str
    named: bool
    times: Sequence[float]
    boxes: NDArray[np.float64]  # [times, 4]: x, y, width and height


def _marked(pixels: Pixels, marks: Sequence[Mark], time: float) -> Pixels:
    image, unit = Image.fromarray(pixels), max(1, round(len(pixels) / 360))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(4 + 7 * unit)
    for mark in (mark for mark in marks if mark.times[0] <= round(time, 3) <= mark.times[-1]):
        x, y, width, height = (float(np.interp(time, mark.times, edge)) for edge in mark.boxes.T)
        colour, corner = NAMED if mark.named else UNNAMED, (x, max(0, y - 6 - 7 * unit))
        draw.rectangle((x, y, x + width, y + height), outline=colour, width=unit + 1)
        draw.text(corner, mark.label, colour, font, stroke_width=unit, stroke_fill="black")
    return np.asarray(image)


def annotate_photo(file: IO[bytes], marks: Sequence[Mark], out: Path, limits: Limits) -> None:
    Image.fromarray(_marked(decode_image(file, limits), marks, 0)).save(
        out, quality=90, subsampling=0
    )


def annotate_video(file: IO[bytes], marks: Sequence[Mark], out: Path, limits: Limits) -> None:
    """Without sound, at up to 25 frames a second."""
    frames = Video(file, limits, "max_identify_seconds").frames()
    with out.open("wb") as target:
        write_mp4(((f.seconds, _marked(f.pixels, marks, f.seconds)) for f in frames), target)
