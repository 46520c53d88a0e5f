"""A video as a stream of small upright RGB frames."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from mien.core.errors import BadInput, TooLarge
from mien.core.limits import Limits
from mien.core.pixels import Pixels
from mien.media.images import check_pixels

FRAME_RATE = 25  # CASIA-B's; faster videos are thinned to it
LONG_SIDE = 480
_MAX_FRAME_RATE = 250


@dataclass(frozen=True)
class Frame:
    pixels: Pixels
    scale: float  # of these pixels against the upright original


def video_frames(file: IO[bytes], container_format: str, limits: Limits) -> Iterator[Frame]:
    # The forced format and the empty protocol list keep a playlist from naming other files.
    options = {
        "protocol_whitelist": "none",
        "max_pixels": str(int(limits.max_image_megapixels * 1e6)),
    }
    try:
        with av.open(file, "r", container_format, options) as container:
            if not container.streams.video or container.streams.video[0].cctx is None:
                raise BadInput("the file has no video track that can be read. Send a video.")
            stream = container.streams.video[0]
            _check_duration((container.duration or 0) / av.time_base, limits)
            check_pixels(stream.cctx.width, stream.cctx.height, limits)
            stream.cctx.thread_type = "AUTO"
            yield from _thinned(container.decode(stream), stream, limits)
    except av.FFmpegError as error:
        raise BadInput(
            f"the video is truncated or damaged ({error.strerror}). Save it again."
        ) from error


def _check_duration(seconds: float, limits: Limits) -> None:
    if seconds > limits.max_video_seconds:
        raise TooLarge(
            f"the video is over the limit of {limits.max_video_seconds:g} seconds. "
            "Trim it, or raise MIEN_MAX_VIDEO_SECONDS."
        )


def _thinned(
    frames: Iterator[av.VideoFrame], stream: av.VideoStream, limits: Limits
) -> Iterator[Frame]:
    rate, reformatter = float(stream.guessed_rate or FRAME_RATE), VideoReformatter()
    shown_width = stream.cctx.width * float(stream.sample_aspect_ratio or 1)
    scale = min(1, LONG_SIDE / max(shown_width, stream.cctx.height, 1))
    width, height = max(1, round(shown_width * scale)), max(1, round(stream.cctx.height * scale))
    start, seconds, last_slot = None, 0.0, -1
    for number, frame in enumerate(frames):
        stamp = number / rate if frame.time is None else frame.time
        start = stamp if start is None else start
        # AVI stamps reordered frames out of order; their count is the clock there.
        seconds = number / rate if stream.container.format.name == "avi" else stamp - start
        _check_duration(max(seconds, number / _MAX_FRAME_RATE), limits)
        if (slot := round(seconds * FRAME_RATE)) == last_slot:
            continue
        last_slot = slot
        small = reformatter.reformat(frame, width, height, "rgb24", interpolation="AREA")
        upright = np.rot90(small.to_ndarray(), round(frame.rotation / 90))
        yield Frame(np.ascontiguousarray(upright, np.uint8), scale)
