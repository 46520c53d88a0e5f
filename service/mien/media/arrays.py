"""A .npy file of frames."""

import math
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from mien.core.errors import BadInput, TooLarge
from mien.core.limits import Limits
from mien.media.images import check_pixels


def check_frame_count(count: int, limits: Limits) -> None:
    if count > limits.max_walk_frames:
        raise TooLarge(
            f"the walk has over {limits.max_walk_frames} frames. "
            "Send a part of it, or raise MIEN_MAX_WALK_FRAMES."
        )


def array_frames(file: IO[bytes], limits: Limits) -> NDArray[Any]:
    """[frames, height, width], or with a last axis of colours. The header is checked first."""
    try:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        stored_shape, fortran_order, dtype = read_header(file)
    except (ValueError, TokenError, SyntaxError, TypeError) as error:
        raise BadInput(f"the array's header is damaged ({error}). Save it again.") from error
    shape = stored_shape
    if len(shape) == 4 and 1 in shape:
        lone = len(shape) - 1 - shape[::-1].index(1)
        shape = shape[:lone] + shape[lone + 1 :]
    in_colour = len(shape) == 4 and shape[3] == 3
    if dtype.kind not in "buif" or not (len(shape) == 3 or in_colour) or min(shape) < 1:
        raise BadInput(
            f"the array holds {dtype} in the shape {list(stored_shape)}; "
            "a walk is numbers in the shape [frames, height, width]."
        )
    check_frame_count(shape[0], limits)
    check_pixels(shape[2], shape[1], limits)
    size = math.prod(shape) * dtype.itemsize
    if size > limits.max_request_bytes:
        raise TooLarge(f"the array says it holds {size} bytes, over MIEN_MAX_REQUEST_BYTES.")
    content = file.read(size)
    if len(content) < size:
        raise BadInput("the array is truncated. Save it again.")
    return np.frombuffer(content, dtype).reshape(shape, order="F" if fortran_order else "C")
