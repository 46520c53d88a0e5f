"""How people and the camera move between the frames that are searched."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mien.core.box import Corners
from mien.core.pixels import Pixels

Values = NDArray[np.float64]
# In body heights and seconds, for a box's centre across, its centre down, and its height.
BOX_ERROR = np.array([0.06, 0.055, 0.09])
FIRST_SPEED = np.array([0.9, 0.35, 0.15])  # a walk covers 0.8 heights a second
SWERVE = np.array([0.45, 0.25, 0.15])
DEGREES_OF_FREEDOM = 5  # of Student's t: boxes jump more often than a normal law allows
STILL_LEVELS = 8
LEAST_CORNERS = 12


def _measured(boxes: Corners) -> Values:
    return np.array(np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 3] - boxes[:, 1]], float)


class Kalman:
    """Constant velocity, on each of the three axes alone. Variances are in body heights."""

    def __init__(self, box: Corners) -> None:
        self.place, self.velocity = _measured(box)[0], np.zeros(3)
        self._height, self._origin = self.place[2], self.place
        self.roamed = 0.0  # the farthest from where it began, in body heights
        self._place_variance, self._speed_variance = BOX_ERROR**2, FIRST_SPEED**2
        self._covariance = np.zeros(3)

    def predict(self, seconds: float, camera_shift: Values) -> None:
        self.place = self.place + seconds * self.velocity + np.append(camera_shift, 0)
        self._origin = self._origin + np.append(camera_shift, 0)
        noise = SWERVE**2 * seconds
        self._place_variance = self._place_variance + seconds * (
            2 * self._covariance + seconds * (self._speed_variance + noise / 3)
        )
        self._covariance = self._covariance + seconds * (self._speed_variance + noise / 2)
        self._speed_variance = self._speed_variance + noise

    def log_density(self, boxes: Corners, roughness: Values) -> Values:
        """`roughness` multiplies the error of each box."""
        variances = self._place_variance + (BOX_ERROR * roughness[:, None]) ** 2
        distances = (((_measured(boxes) - self.place) / self._height) ** 2 / variances).sum(1)
        tail = (DEGREES_OF_FREEDOM + 3) * np.log1p(distances / DEGREES_OF_FREEDOM)
        return np.asarray(-(tail + np.log(2 * np.pi * variances).sum(1)) / 2)

    def correct(self, box: Corners, roughness: float) -> None:
        total = self._place_variance + (BOX_ERROR * roughness) ** 2
        place_gain, speed_gain = self._place_variance / total, self._covariance / total
        error = _measured(box)[0] - self.place
        self.place, self.velocity = (
            self.place + place_gain * error,
            self.velocity + speed_gain * error,
        )
        self._speed_variance = self._speed_variance - speed_gain * self._covariance
        self._place_variance = (1 - place_gain) * self._place_variance
        self._covariance = (1 - place_gain) * self._covariance
        self._height = max(self.place[2], 1)
        away = float(np.linalg.norm(self.place - self._origin) / self._height)
        self.roamed = max(self.roamed, away)


def sketch(pixels: Pixels) -> Pixels:
    """Grey, and half the size."""
    return np.asarray(cv2.pyrDown(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)))


def changes(earlier: Pixels, later: Pixels) -> Pixels:
    """Of two sketches. The blur evens out noise, but not the smallest person who can be found."""
    difference = cv2.blur(cv2.absdiff(earlier, later), (5, 9))
    return np.asarray(cv2.threshold(difference, STILL_LEVELS, 255, cv2.THRESH_BINARY)[1])


def camera_shift(earlier: Pixels, later: Pixels, people: Corners) -> Values:
    """How far the scenery moved between two sketches. `people` are on the earlier one."""
    scenery = np.full_like(earlier, 255)
    for left, top, right, bottom in (people + np.array([-4, -4, 4, 4])).clip(0).astype(int):
        scenery[top:bottom, left:right] = 0
    starts = cv2.goodFeaturesToTrack(earlier, 60, 0.03, 12, mask=scenery)
    if starts is None or len(starts) < LEAST_CORNERS:
        return np.zeros(2)
    ends, followed, _ = cv2.calcOpticalFlowPyrLK(earlier, later, starts, starts.copy())
    shifts = (ends - starts).reshape(-1, 2)[followed.ravel() > 0]
    return np.median(shifts, 0).astype(float) if len(shifts) >= LEAST_CORNERS else np.zeros(2)
