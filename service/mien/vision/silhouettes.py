"""Silhouette frames of any size and value range to an aligned walk, [frames, 64, 44]."""

from collections import Counter
from collections.abc import Iterable
from enum import Enum
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mien.core.errors import BadInput
from mien.core.observation import Walk
from mien.core.pixels import Pixels, white_level

HEIGHT, WIDTH = 64, 44
MIN_FRAMES = 8
MIN_BODY_HEIGHT = 16
PACE_FRAMES, LEAST_PACE = 8, 0.005  # a stroll covers 0.025 body heights a frame
SIDE_STRIDE = 20  # pixels between the feet: 12 from the front, 23 at 36 degrees, 34 from the side
SPECK_SHARE = 0.02  # of the largest blob's area


class Skip(Enum):
    EMPTY = "empty"
    CUT = "cut by the edge"
    PARTIAL = "showing part of the body"
    PHOTO = "not silhouettes"


class Cutout(NamedTuple):
    pixels: Pixels  # aligned
    x: float = 0  # where the body was in its frame, and how tall; aligned input no longer says
    height: int = HEIGHT
    repeats: int = 1  # the frames that it stands for, at 25 a second


def levels(values: NDArray[Any]) -> Pixels:
    """Boolean, 0/1, 0..1, 0..255 or 16-bit values as 0..255."""
    peak = values.max(initial=0)
    if values.dtype.kind in "iu" and 1 < peak < 128 and np.isin(values, (0, peak)).all():
        return np.asarray((values > 0) * np.uint8(255))  # a segmenter's class number
    if values.dtype == np.uint8 and peak > 1:
        return values
    if values.dtype in (np.uint8, np.bool_):
        return np.asarray((values != 0) * np.uint8(255))
    if values.dtype.kind == "f":
        values = np.nan_to_num(values.astype(np.float32), posinf=0)
        peak = values.max(initial=0)
    white = 1 if peak < 2 else white_level(peak)
    return np.asarray((values * np.float32(255 / white) + 0.5).clip(0, 255), np.uint8)


def body_of(mask: Pixels) -> tuple[Pixels, int, int]:
    """The largest blob and the sizeable ones near it, cropped tight, with the crop's x and y."""
    x, y, width, height = cv2.boundingRect(mask)
    mask = mask[y : y + height, x : x + width]
    count, blobs = cv2.connectedComponents(mask, ltype=cv2.CV_32S)
    if count <= 2:
        return mask, x, y
    _, blobs, stats, _ = cv2.connectedComponentsWithStats(mask)
    left, top, widths, heights, areas = stats[1:].T
    main = areas.argmax()
    gap_x = np.maximum(left - left[main] - widths[main], left[main] - left - widths)
    gap_y = np.maximum(top - top[main] - heights[main], top[main] - top - heights)
    near = np.maximum(gap_x, gap_y) <= 0.2 * heights[main]
    kept = np.append(False, near & (areas >= SPECK_SHARE * areas[main]))
    mask = (kept * np.uint8(255))[blobs]
    dx, dy, width, height = cv2.boundingRect(mask)
    return mask[dy : dy + height, dx : dx + width], x + dx, y + dy


def align(body: Pixels) -> Pixels:
    """Scale a tight crop to height 64, and centre it."""
    width = max(1, int(HEIGHT * body.shape[1] / body.shape[0]))
    return centred(np.asarray(cv2.resize(body, (width, HEIGHT), interpolation=cv2.INTER_CUBIC)))


def centred(scaled: Pixels) -> Pixels:
    """The 44 columns around the one that halves the mass. The model notices a shift of one."""
    mass = scaled.sum(0, dtype=np.int32).cumsum()
    start = int(mass.searchsorted(mass[-1] / 2)) - WIDTH // 2
    piece = scaled[:, max(start, 0) : start + WIDTH]
    aligned = np.zeros((HEIGHT, WIDTH), np.uint8)
    aligned[:, max(-start, 0) :][:, : piece.shape[1]] = piece
    return aligned


def silhouette(frame: Pixels) -> Cutout | Skip:
    """One frame of levels, aligned, or the reason to skip it."""
    height, width = frame.shape
    solid = cv2.threshold(frame, 127, 255, cv2.THRESH_BINARY)[1]
    solid_area = cv2.countNonZero(solid)
    if solid_area > frame.size / 2 and solid[0, 0] & solid[0, -1] & solid[-1, 0] & solid[-1, -1]:
        return silhouette(255 - frame)  # black on white
    faint_area = cv2.countNonZero(cv2.threshold(frame, 40, 255, cv2.THRESH_BINARY)[1])
    if faint_area > min(0.8 * frame.size, 2.5 * solid_area + 0.02 * frame.size):
        return Skip.PHOTO
    if not solid_area:
        return Skip.EMPTY
    if height == HEIGHT and width in (WIDTH, HEIGHT) and _is_aligned(frame):
        return Cutout(centred(frame))
    body, x, y = body_of(np.asarray(solid))
    if len(body) < MIN_BODY_HEIGHT:
        return Skip.EMPTY
    already_cropped = width <= height and len(body) >= 0.85 * height
    at_edge = min(x, y, width - x - body.shape[1], height - y - body.shape[0]) == 0
    if already_cropped:
        return Cutout(align(body))
    return Skip.CUT if at_edge else Cutout(align(body), x + body.shape[1] / 2, len(body))


def _is_aligned(frame: Pixels) -> bool:
    """The body fills the height and its mass is about centred."""
    if not all(cv2.countNonZero(frame[row]) for row in (0, 2, -3, -1)):
        return False
    middle = frame.shape[1] // 2
    left, right = cv2.sumElems(frame[:, :middle])[0], cv2.sumElems(frame[:, middle:])[0]
    return abs(left - right) <= 3 * 255 * HEIGHT


def gather(frames: Iterable[Cutout | Skip]) -> Walk:
    """Keep the usable frames, or say why there are too few."""
    usable, skipped = [], Counter[Skip]()
    for frame in frames:
        if isinstance(frame, Skip):
            skipped[frame] += 1
        else:
            usable.append(frame)
        if skipped[Skip.PHOTO] > len(usable) + MIN_FRAMES:
            break
    if skipped[Skip.PHOTO] > len(usable):
        raise BadInput(
            "these frames are ordinary photos, not silhouettes. Send white-on-black masks of the "
            "walker, a video, or each photo as a file of its own."
        )
    if len(usable) < MIN_FRAMES:
        reasons = ", ".join(f"{count} {skip.value}" for skip, count in skipped.items())
        raise BadInput(
            f"the walk has {len(usable)} usable frames{f' (skipped: {reasons})' if reasons else ''}"
            f" and needs at least {MIN_FRAMES}. Send a longer walk with the whole body in view.",
            usable_frames=len(usable),
        )
    return Walk(np.repeat(_heading_left(usable), [frame.repeats for frame in usable], 0))


def _heading_left(cutouts: list[Cutout]) -> list[Pixels]:
    """As people walk in CASIA-B. The model knows one heading, which it learns better than two."""
    frames, xs, heights, _ = zip(*cutouts, strict=True)
    steps = np.pad(np.diff(xs) / heights[1:], (PACE_FRAMES, PACE_FRAMES), "symmetric")
    paces = np.median(np.lib.stride_tricks.sliding_window_view(steps, 2 * PACE_FRAMES), 1)
    turned = zip(frames, paces > LEAST_PACE, strict=True)
    return [centred(frame[:, ::-1]) if rightward else frame for frame, rightward in turned]


def view_of(silhouettes: Pixels) -> Literal["side", "front"]:
    """By how far the feet part. From behind counts as from the front."""
    shins = (silhouettes[:, HEIGHT * 3 // 4 :] > 127).any(1)
    spreads = WIDTH - shins.argmax(1) - shins[:, ::-1].argmax(1)
    return "side" if np.percentile(spreads * shins.any(1), 90) > SIDE_STRIDE else "front"
