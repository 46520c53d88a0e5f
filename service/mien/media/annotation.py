"""Copies of photos and videos with labelled boxes drawn on them."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import IO, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from mien.core.limits import Limits
from mien.core.pixels import Pixels
from mien.media.images import decode_image
from mien.media.video import Video

NAMED, UNNAMED = "#2bd576", "#ffb020"
MILLISECOND = Fraction(1, 1000)


class Mark(NamedTuple):
    label: str
    named: bool
    times: Sequence[float]
    boxes: NDArray[np.float64]  # [times, 4]: x, y, width and height


def _marked(pixels: Pixels, marks: Sequence[Mark], time: float) -> Image.Image:
    image, unit = Image.fromarray(pixels), max(1, round(len(pixels) / 360))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(4 + 7 * unit)
    for mark in (mark for mark in marks if mark.times[0] <= round(time, 3) <= mark.times[-1]):
        x, y, width, height = (float(np.interp(time, mark.times, edge)) for edge in mark.boxes.T)
        colour, corner = NAMED if mark.named else UNNAMED, (x, max(0, y - 6 - 7 * unit))
        draw.rectangle((x, y, x + width, y + height), outline=colour, width=unit)
        draw.text(corner, mark.label, colour, font, stroke_width=unit, stroke_fill="black")
    return image


def annotate_photo(file: IO[bytes], marks: Sequence[Mark], out: Path, limits: Limits) -> None:
    _marked(decode_image(file, limits), marks, 0).save(out, quality=90)


def annotate_video(file: IO[bytes], marks: Sequence[Mark], out: Path, limits: Limits) -> None:
    """H.264 without sound, at up to 25 frames a second."""
    with out.open("wb") as target, av.open(target, "w", "mp4") as container:
        stream = container.add_stream("libx264", options={"preset": "veryfast"})
        stream.codec_context.time_base = MILLISECOND
        for number, frame in enumerate(Video(file, limits, "max_identify_seconds").frames()):
            if not number:
                stream.height, stream.width = (length + length % 2 for length in frame.size)
            drawn = av.VideoFrame.from_image(_marked(frame.pixels, marks, frame.seconds))
            drawn.pts, drawn.time_base = round(frame.seconds / MILLISECOND), MILLISECOND
            container.mux(stream.encode(drawn))
        container.mux(stream.encode(None))
