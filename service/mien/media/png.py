"""PNG files that Mien writes itself. Users' pictures go through `images`."""

import cv2
import numpy as np

from mien.core.pixels import Pixels


def png(pixels: Pixels) -> bytes:
    in_opencv_order = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(".png", in_opencv_order)[1].tobytes()


def from_png(content: bytes, mode: int) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), mode))
