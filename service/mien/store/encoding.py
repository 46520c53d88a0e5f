"""How inputs and vectors are stored."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mien.core.observation import Crop, Observation, Walk
from mien.core.vectors import Vectors, unit
from mien.media.png import from_png, png
from mien.schemas import Modality
from mien.vision.silhouettes import HEIGHT, WIDTH


@dataclass(frozen=True)
class StoredInput:
    """Lossless, so that any later model sees what the first one saw."""

    modality: Modality
    content: bytes
    labels: bytes | None = None

    @classmethod
    def of(cls, observation: Observation) -> StoredInput:
        if observation.walk:
            return cls("gait", zlib.compress(observation.walk.silhouettes.tobytes(), 1))
        crop = observation.crops[0]
        return cls("image", png(crop.pixels), None if crop.labels is None else png(crop.labels))

    def observation(self) -> Observation:
        if self.modality == "gait":
            frames = np.frombuffer(zlib.decompress(self.content), np.uint8)
            return Observation(walk=Walk(frames.reshape(-1, HEIGHT, WIDTH)))
        labels = None if self.labels is None else from_png(self.labels, cv2.IMREAD_GRAYSCALE)
        return Observation(crops=(Crop(from_png(self.content, cv2.IMREAD_COLOR_RGB), labels),))


def pack_vector(vector: Vectors) -> bytes:
    return vector.astype("<f2").tobytes()


def unpack_vectors(packed: Sequence[bytes], dimensions: int) -> Vectors:
    halves = np.frombuffer(b"".join(packed), "<f2").reshape(-1, dimensions)
    # Adding zero in OpenCV widens them several times faster than NumPy does.
    return unit(np.asarray(cv2.add(halves, 0, dtype=cv2.CV_32F)) if len(halves) else halves)
