"""What a file holds, read from its content and never from its name."""

import re
from typing import IO, Literal

from mien.core.errors import BadInput

Kind = Literal["image", "array", "zip", "tar", "mov", "avi", "matroska"]  # videos by FFmpeg's name

_SIGNATURES: list[tuple[bytes, Kind]] = [
    (rb"\xff\xd8\xff|\x89PNG|....ftyp(hei[cxms]|hev[cx]|mif1|msf1|avi[fs])", "image"),
    (rb"\x93NUMPY", "array"),
    (rb"PK\x03\x04|PK\x05\x06", "zip"),
    (rb"\x1f\x8b|BZh|\xfd7zXZ|.{257}ustar", "tar"),
    (rb"....(ftyp|moov|mdat|wide|free)", "mov"),
    (rb"RIFF....AVI ", "avi"),
    (rb"\x1a\x45\xdf\xa3", "matroska"),
]


def kind_of(file: IO[bytes]) -> Kind:
    file.seek(0)
    head = file.read(262)
    file.seek(0)
    if not head:
        raise BadInput("the file is empty. Send a picture, a video or silhouettes.")
    return next((kind for mark, kind in _SIGNATURES if re.match(mark, head, re.DOTALL)), "image")
