"""The sliding windows that a walk is embedded in."""

import numpy as np
from numpy.typing import NDArray

WINDOW = 28
STRIDE = 11


def windows(frames: int) -> NDArray[np.int64]:
    """Frame numbers, [windows, 28]. A shorter walk repeats; a last window covers a long tail."""
    last = max(frames - WINDOW, 0)
    starts = list(range(0, last + 1, STRIDE))
    if last - starts[-1] > STRIDE // 2:
        starts.append(last)
    return (np.array(starts, np.int64)[:, None] + np.arange(WINDOW)) % frames
