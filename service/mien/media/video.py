"""A video as a stream of small upright RGB frames."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import IO

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mien.core.errors import BadInput, TooLarge, Unsupported
from mien.core.limits import Limits, check_frame_size
from mien.core.pixels import Pixels
from mien.core.workload import decoding, heavy_if, stop_if_abandoned
from mien.media.kinds import UNREADABLE, kind_of
from mien.media.timing import FRAME_RATE, repeats, tick_at

# FFmpeg's demuxers that open nothing but the file itself. A playlist would name other files.
FORMATS = "mov,avi,matroska,mpegts,mpeg,asf,flv,dhav,h264,hevc,m4v,mpegvideo"
LONG_SIDE = 480
_MAX_FRAME_RATE = 250
_CLOCK_JUMP_SECONDS = 10
_STREAMS = ("mpegts", "mpeg", "dhav", "h264", "hevc", "m4v", "mpegvideo")  # state no duration
# The decoder's reference frames, for each pixel; and the frames that share a background.
_BYTES_PER_PIXEL, _BYTES_OF_SMALL_FRAMES = 40, 180 * 10**6


@dataclass(frozen=True)
class Frame:
    pixels: Pixels
    scale: float  # of these pixels against the upright original
    tick: int  # since the first frame, at 25 a second
    repeats: int  # the ticks that it stands for


class Video:
    """Once its frames are read, it knows how much of the file played."""

    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        self._file, self._limits = file, limits
        self.seconds, self.damaged = 0.0, False

    def frames(self) -> Generator[Frame]:
        heavy_if(True)
        with self._open() as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.cctx is None:
                raise BadInput("the file has no video track that can be read. Send a video.")
            self._check_duration(stated := _stated_seconds(container, stream))
            check_frame_size(stream.cctx.width, stream.cctx.height, self._limits)
            stream.cctx.thread_type = "AUTO"
            pixels = stream.cctx.width * stream.cctx.height
            stream.cctx.thread_count = 2 if pixels > 2**22 else 4  # each holds frames of its own
            with decoding(0, pixels * _BYTES_PER_PIXEL + _BYTES_OF_SMALL_FRAMES):
                timed = self._timed(self._decoded(container, stream), stream)
                yield from self._resampled(timed, float(stream.sample_aspect_ratio or 1))
        if not self.seconds:
            raise BadInput("the video is truncated or damaged: no frame plays. Save it again.")
        self.damaged |= self.seconds < 0.9 * stated - 0.5

    def _open(self) -> InputContainer:
        known = kind_of(self._file) == "video"
        options = {
            "format_whitelist": FORMATS,
            "protocol_whitelist": "none",
            "max_pixels": str(int(self._limits.max_image_megapixels * 1e6)),
        }
        try:
            return av.open(_Nameless(self._file), "r", options=options)
        except av.FFmpegError as error:
            if not known:
                raise Unsupported(UNREADABLE) from None
            raise BadInput(
                f"the video is truncated or damaged ({error.strerror}). Save it again."
            ) from error

    def _decoded(
        self, container: InputContainer, stream: av.VideoStream
    ) -> Iterator[av.VideoFrame]:
        """All that plays, as a player would go on after damage."""
        try:
            for packet in container.demux(stream):
                stop_if_abandoned()
                self.damaged |= packet.is_corrupt
                if packet.size:
                    yield from self._decode(stream, packet)
        except av.FFmpegError:
            self.damaged = True
        yield from self._decode(stream, None)

    def _decode(
        self, stream: av.VideoStream, packet: "av.Packet[av.VideoStream] | None"
    ) -> list[av.VideoFrame]:
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []
        self.damaged |= any(frame.is_corrupt for frame in frames)
        return frames

    def _timed(
        self, frames: Iterator[av.VideoFrame], stream: av.VideoStream
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """Seconds since the first frame. A recorder's clock starts anywhere, and may jump."""
        period = 1 / float(stream.guessed_rate or FRAME_RATE)
        # AVI stamps reordered frames out of order; their count is the clock there.
        counted = stream.container.format.name == "avi"
        start, seconds = None, -period
        for number, frame in enumerate(frames):
            if counted or frame.pts is None:
                seconds += period
            else:
                stamp = float(frame.pts * (stream.time_base or 0))
                if start is None or not -1 < stamp - start - seconds < _CLOCK_JUMP_SECONDS + period:
                    start = stamp - seconds - period
                seconds = max(seconds, stamp - start)
            self._check_duration(max(seconds, number / _MAX_FRAME_RATE))
            check_frame_size(frame.width, frame.height, self._limits)
            self.seconds = seconds + period
            yield seconds, frame

    def _resampled(
        self, timed: Iterator[tuple[float, av.VideoFrame]], aspect: float
    ) -> Iterator[Frame]:
        reformatter, last_tick = VideoReformatter(), -1
        for seconds, frame in timed:
            if last_tick < 0:  # a stream may change its size later
                scale = min(1, LONG_SIDE / max(frame.width * aspect, frame.height))
                width, height = (
                    max(1, round(n * scale)) for n in (frame.width * aspect, frame.height)
                )
                matrix = _display_matrix(frame)
            if count := repeats(tick := tick_at(seconds), last_tick):
                small = reformatter.reformat(frame, width, height, "rgb24", interpolation="AREA")
                yield Frame(
                    _as_displayed(np.asarray(small.to_ndarray()), *matrix), scale, tick, count
                )
                last_tick = tick

    def _check_duration(self, seconds: float) -> None:
        if seconds > self._limits.max_video_seconds:
            raise TooLarge(
                f"the video is over the limit of {self._limits.max_video_seconds:g} seconds. "
                "Trim it, or raise MIEN_MAX_VIDEO_SECONDS."
            )


class _Nameless:
    """A file without the name, from which FFmpeg would guess its format."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.seek, self.tell = file.read, file.seek, file.tell


def _stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """At least this long. Some containers state where their clock ends, wherever it starts."""
    if container.format.name in _STREAMS:
        return 0
    if stream.duration and stream.time_base:
        seconds = float(stream.duration * stream.time_base)
    else:
        seconds = (container.duration or 0) / av.time_base
    return seconds - max(container.start_time or 0, 0) / av.time_base


def _display_matrix(frame: av.VideoFrame) -> tuple[int, int, int, int]:
    """a, b, c and d: the pixel at x, y is shown at ax + cy, bx + dy."""
    if (stored := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1, 0, 0, 1
    a, b, _, c, d, *_ = np.frombuffer(bytes(stored), np.int32).tolist()
    return a, b, c, d


def _as_displayed(pixels: Pixels, a: int, b: int, c: int, d: int) -> Pixels:
    """Turned and mirrored, to the nearest quarter turn."""
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1], np.uint8)
