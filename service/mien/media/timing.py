"""Resampling by time, to the frame rate that the gait model was trained at."""

FRAME_RATE = 25  # CASIA-B's
LONGEST_HOLD = 12  # ticks; a frame that stands for longer is a pause, not a slow camera


def tick_at(seconds: float) -> int:
    return int(seconds * FRAME_RATE + 0.51)  # the hundredth keeps 50 a second off the rounding edge


def repeats(tick: int, previous_tick: int) -> int:
    """How often a frame is used: never if the video is faster, several times if it is slower."""
    return min(max(tick - previous_tick, 0), LONGEST_HOLD)
