"""Writing videos."""

from collections.abc import Iterable
from fractions import Fraction
from typing import IO

import av

from mien.core.pixels import Pixels

MILLISECOND = Fraction(1, 1000)


def write_mp4(timed_frames: Iterable[tuple[float, Pixels]], file: IO[bytes]) -> None:
    """H.264. Each frame comes with its time, in seconds."""
    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", 25, {"preset": "veryfast"})
        stream.cctx.time_base = MILLISECOND
        for number, (seconds, pixels) in enumerate(timed_frames):
            if not number:
                stream.cctx.height, stream.cctx.width = (n + n % 2 for n in pixels.shape[:2])
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = round(seconds / MILLISECOND), MILLISECOND
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
