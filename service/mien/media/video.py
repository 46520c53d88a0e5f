"""A video as a stream of timed frames, which become upright RGB only if they are looked at."""

import threading
from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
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
_MAX_FRAME_RATE = 250
_CLOCK_JUMP_SECONDS = 10
_STREAMS = ("mpegts", "mpeg", "dhav", "h264", "hevc", "m4v", "mpegvideo")  # state no duration
# For each pixel, the decoder's frames and those of the searches under way; and the networks' work.
_BYTES_PER_PIXEL, _BYTES_OF_NETWORKS = 88, 60 * 10**6


Matrix = tuple[int, int, int, int]  # a, b, c and d: the pixel at x, y is shown at ax + cy, bx + dy


class _Display:
    """How a stream's frames are shown. The first sets it, though a stream may change its size."""

    def __init__(self, first: av.VideoFrame, aspect: float) -> None:
        a, b, _, _ = self._matrix = _display_matrix(first)
        self._turned = abs(b) > abs(a)
        stored = first.height, max(1, round(first.width * aspect))
        self.size = (stored[1], stored[0]) if self._turned else stored
        self._reformatters = defaultdict[tuple[int, ...], VideoReformatter](VideoReformatter)

    def __call__(self, frame: av.VideoFrame, height: int, width: int) -> Pixels:
        size = (height, width) if self._turned else (width, height)
        reformatter = self._reformatters[threading.get_ident(), *size]  # each serves one thread
        rgb = reformatter.reformat(frame, *size, "rgb24", interpolation="AREA")
        return _as_displayed(np.asarray(rgb.to_ndarray()), *self._matrix)


@dataclass(frozen=True)
class Frame:
    seconds: float  # since the first frame
    repeats: int  # the frames that it stands for, at 25 a second
    _decoded: av.VideoFrame
    _display: _Display

    @property
    def size(self) -> tuple[int, int]:
        """Upright: height and width."""
        return self._display.size

    @cached_property
    def pixels(self) -> Pixels:
        return self.resized(*self.size)

    def resized(self, height: int, width: int) -> Pixels:
        return self._display(self._decoded, height, width)


class Video:
    """Once its frames are read, it knows how much of the file played."""

    def __init__(self, file: IO[bytes], limits: Limits, limit: str = "max_video_seconds") -> None:
        """`limit` names the setting that bounds its length."""
        self._file, self._limits, self._limit = file, limits, limit
        self._source = _Source(file)
        self.seconds, self.stated_seconds, self.damaged = 0.0, 0.0, False

    def frames(self) -> Generator[Frame]:
        heavy_if(True)
        with self._open() as container:
            self._source.check()
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.cctx is None:
                raise BadInput("the file has no video track that can be read. Send a video.")
            self.stated_seconds = _stated_seconds(container, stream)
            self._check_duration(self.stated_seconds)
            check_frame_size(stream.cctx.width, stream.cctx.height, self._limits)
            stream.cctx.thread_type = "AUTO"
            pixels = stream.cctx.width * stream.cctx.height
            stream.cctx.thread_count = 2 if pixels > 2**22 else 4  # each holds frames of its own
            with decoding(0, pixels * _BYTES_PER_PIXEL + _BYTES_OF_NETWORKS):
                timed = self._timed(self._decoded(container, stream), stream)
                yield from self._resampled(timed, float(stream.sample_aspect_ratio or 1))
        if not self.seconds:
            raise BadInput("the video is truncated or damaged: no frame plays. Save it again.")
        self.damaged |= self.seconds < 0.9 * self.stated_seconds - 0.5

    def _open(self) -> InputContainer:
        known = kind_of(self._file) == "video"
        options = {
            "format_whitelist": FORMATS,
            "protocol_whitelist": "none",
            "max_pixels": str(int(self._limits.max_image_megapixels * 1e6)),
        }
        try:
            return av.open(self._source, "r", options=options)
        except av.FFmpegError as error:
            self._source.check()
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
        self._source.check()
        yield from self._decode(stream, None)

    def _decode(
        self, stream: av.VideoStream, packet: av.Packet[av.VideoStream] | None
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
        # AVI stamps reordered frames out of order, so the time of decoding is the clock there.
        avi = stream.container.format.name == "avi"
        start, seconds = None, -period
        for number, frame in enumerate(frames):
            if (ticks := frame.dts if avi else frame.pts) is None:
                seconds += period
            else:
                stamp = float(ticks * (stream.time_base or 0))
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
        display, last_tick = None, -1
        for seconds, frame in timed:
            if display is None:
                display = _Display(frame, aspect)
                check_frame_size(*display.size[::-1], self._limits)
            if count := repeats(tick := tick_at(seconds), last_tick):
                yield Frame(seconds, count, frame, display)
                last_tick = tick

    def _check_duration(self, seconds: float) -> None:
        if seconds > (most := getattr(self._limits, self._limit)):
            raise TooLarge(
                f"the video is over the limit of {most:g} seconds. "
                f"Trim it, or raise MIEN_{self._limit.upper()}."
            )


class _Source:
    """A file as FFmpeg reads it: without the name, from which it would guess the format."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.seek, self.tell = file, file.seek, file.tell
        self._failure: Exception | None = None

    def read(self, size: int) -> bytes:
        try:
            return b"" if self._failure else self._file.read(size)
        except Exception as error:
            self._failure = error
            return b""

    def check(self) -> None:
        """FFmpeg would take a failed read for damage, so it is raised here."""
        if self._failure:
            raise self._failure


def _stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """At least this long. Some containers state where their clock ends, wherever it starts."""
    if container.format.name in _STREAMS:
        return 0
    if stream.duration and stream.time_base:
        seconds = float(stream.duration * stream.time_base)
    else:
        seconds = (container.duration or 0) / av.time_base
    return seconds - max(container.start_time or 0, 0) / av.time_base


def _display_matrix(frame: av.VideoFrame) -> Matrix:
    if (stored := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1, 0, 0, 1
    a, b, _, c, d, *_ = np.frombuffer(bytes(stored), np.int32).tolist()
    return a, b, c, d


def _as_displayed(pixels: Pixels, a: int, b: int, c: int, d: int) -> Pixels:
    """Turned and mirrored, to the nearest quarter turn."""
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1], np.uint8)
