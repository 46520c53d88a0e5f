"""Pictures and videos as Mien sees them, in formats that every browser shows."""

import io
from contextlib import closing
from fractions import Fraction
from typing import IO

import av
from PIL import Image

from mien.core.errors import BadInput
from mien.core.limits import Limits
from mien.core.pixels import Pixels
from mien.media.images import open_image, upright_rgb, upright_size
from mien.media.resizing import resize
from mien.media.video import Video

Size = tuple[int, int]  # height and width
PICTURE_SIDE, VIDEO_SIDE = 2048, 960  # the longest
VIDEO_RATE, VIDEO_BITS_PER_SECOND = 12.5, 800_000
_MILLISECOND = Fraction(1, 1000)
_LIMIT = "max_identify_seconds"


def _within(size: Size, side: int) -> Size:
    scale = min(1, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def jpeg(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def photo_preview(file: IO[bytes], limits: Limits) -> tuple[Pixels, Size]:
    """With the upright original's size."""
    with open_image(file, limits) as image:
        size = upright_size(image)[::-1]
        pixels = upright_rgb(image, max(size) / PICTURE_SIDE)
        return resize(pixels, *_within(size, PICTURE_SIDE)), size


def frame_preview(file: IO[bytes], limits: Limits, time: float) -> tuple[Pixels, Size]:
    """The frame that shows at this second."""
    video, shown = Video(file, limits, _LIMIT), None
    with closing(video.frames()) as frames:
        for frame in frames:
            if shown and round(frame.seconds, 3) > time:  # as answers round their times
                break
            shown = frame
        if shown is None or time > video.seconds:
            raise BadInput(f"it ends after {video.seconds:.2f} seconds. Give an earlier `time`.")
        return shown.resized(*_within(shown.size, PICTURE_SIDE)), shown.size


def write_playable(file: IO[bytes], limits: Limits, out: IO[bytes]) -> None:
    """WebM without sound, on the clock that answers use. Not every browser has H.264."""
    with (
        av.open(out, "w", "webm") as container,
        closing(Video(file, limits, _LIMIT).frames()) as frames,
    ):
        options = {"deadline": "realtime", "cpu-used": "8", "g": "25"}
        stream = container.add_stream("libvpx", Fraction(VIDEO_RATE), options)
        stream.codec_context.time_base, stream.bit_rate = _MILLISECOND, VIDEO_BITS_PER_SECOND
        stream.codec_context.thread_count = 1  # more would spin while they wait for a busy core
        last_tick = -1
        for frame in frames:
            if last_tick < 0:
                stream.height, stream.width = _within(frame.size, VIDEO_SIDE)
            if (tick := int(frame.seconds * VIDEO_RATE + 0.01)) > last_tick:
                small = av.VideoFrame.from_ndarray(frame.resized(stream.height, stream.width))
                small.pts, small.time_base = round(frame.seconds / _MILLISECOND), _MILLISECOND
                container.mux(stream.encode(small))
                last_tick = tick
        container.mux(stream.encode(None))
