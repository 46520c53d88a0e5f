"""Pictures as arrays."""

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Colour = tuple[int, int, int]
BLACK: Colour = (0, 0, 0)


def white_level(peak: float) -> int:
    """The top of the least range that holds it. Cameras put 10, 12 or 14 bits in 16-bit files."""
    return next((white for white in (1, 255, 1023, 4095, 16383) if peak <= white), 65535)
