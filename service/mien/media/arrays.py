"""A .npy file of frames."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from mien.core.errors import BadInput, TooLarge
from mien.core.limits import Limits, check_frame_count, check_frame_size
from mien.core.workload import FRAME_BYTES_PER_PIXEL, LIGHT_FRAMES, decoding, heavy_if


class NotFrames(BadInput):
    """A sound array of something else."""


@contextmanager
def array_frames(file: IO[bytes], limits: Limits) -> Iterator[NDArray[Any]]:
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
        raise NotFrames(
            f"the array holds {dtype} in the shape {list(stored_shape)}; "
            "a walk is numbers in the shape [frames, height, width]."
        )
    check_frame_count(shape[0], limits)
    check_frame_size(shape[2], shape[1], limits)
    size = math.prod(shape) * dtype.itemsize
    if size > limits.max_request_bytes:
        raise TooLarge(f"the array says it holds {size} bytes, over MIEN_MAX_REQUEST_BYTES.")
    heavy_if(shape[0] > LIGHT_FRAMES)
    with decoding(math.prod(shape[:3]), size + FRAME_BYTES_PER_PIXEL * shape[1] * shape[2]):
        content = file.read(size)
        if len(content) < size:
            raise BadInput("the array is truncated. Save it again.")
        yield np.frombuffer(content, dtype).reshape(shape, order="F" if fortran_order else "C")
