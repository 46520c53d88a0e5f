"""What a file holds, read from its content and never from its name."""

import re
from typing import IO, Literal

from mien.core.errors import BadInput

# Recorders' streams start anywhere, so "other" may be a video too: FFmpeg probes it.
Kind = Literal["image", "array", "zip", "tar", "video", "other"]
UNREADABLE = (
    "this is not a readable picture, video or walk. Send JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP "
    "or GIF; a video such as MP4, MKV, AVI or MPEG-TS; or silhouettes in a zip, tar or .npy."
)

_SIGNATURES: list[tuple[bytes, Kind]] = [
    (rb"\xff\xd8\xff|\x89PNG|....ftyp(hei[cxms]|hev[cxms]|mif1|msf1|avi[fs])", "image"),
    (rb"\x93NUMPY", "array"),
    (rb"PK\x03\x04|PK\x05\x06", "zip"),
    (rb"\x1f\x8b|BZh|\xfd7zXZ|.{257}ustar", "tar"),
    (rb"RIFF....WEBP|GIF8|II[*+]\0|MM\0[*+]|BM|P[1-6f]\s", "image"),  # a tar's first name may be so
    (rb"....(ftyp|moov|mdat|wide|free)|RIFF....AVI |\x1a\x45\xdf\xa3", "video"),
]
_MAY_HOLD_FRAMES = rb"GIF8|II[*+]\0|MM\0[*+]|RIFF....WEBPVP8X|\x89PNG.*acTL"


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(262)
    file.seek(0)
    return head


def kind_of(file: IO[bytes]) -> Kind:
    if not (head := _head(file)):
        raise BadInput("the file is empty. Send a picture, a video or silhouettes.")
    return next((kind for mark, kind in _SIGNATURES if re.match(mark, head, re.DOTALL)), "other")


def is_video(file: IO[bytes]) -> bool:
    """Or else something that cannot be read at all."""
    return kind_of(file) in ("video", "other")


def may_hold_frames(picture: IO[bytes]) -> bool:
    return re.match(_MAY_HOLD_FRAMES, _head(picture), re.DOTALL) is not None
