"""How inputs and vectors are stored."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mien.embedding.bundle import Space
from mien.embedding.crops import Crop
from mien.embedding.embedder import Sample, Vectors, unit
from mien.embedding.silhouettes import HEIGHT, WIDTH, Walk
from mien.media.images import Pixels
from mien.schemas import Modality

SPACES_OF: dict[Modality, tuple[Space, ...]] = {"image": ("changed", "same"), "gait": ("gait",)}


def modality_of(space: Space) -> Modality:
    return "gait" if space == "gait" else "image"


@dataclass(frozen=True)
class StoredInput:
    """Lossless, so that any later model sees what the first one saw."""

    modality: Modality
    content: bytes
    labels: bytes | None = None

    @classmethod
    def of(cls, sample: Sample) -> "StoredInput":
        if isinstance(sample, Walk):
            return cls("gait", zlib.compress(sample.silhouettes.tobytes(), 1))
        return cls(
            "image", png(sample.pixels), None if sample.labels is None else png(sample.labels)
        )

    def sample(self) -> Sample:
        if self.modality == "gait":
            return Walk(
                np.frombuffer(zlib.decompress(self.content), np.uint8).reshape(-1, HEIGHT, WIDTH)
            )
        labels = None if self.labels is None else _from_png(self.labels, cv2.IMREAD_GRAYSCALE)
        return Crop(_from_png(self.content, cv2.IMREAD_COLOR_RGB), labels)


def png(pixels: Pixels) -> bytes:
    in_opencv_order = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(".png", in_opencv_order)[1].tobytes()


def _from_png(content: bytes, mode: int) -> Pixels:
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), mode))


def pack_vector(vector: Vectors) -> bytes:
    return vector.astype("<f2").tobytes()


def unpack_vectors(packed: Sequence[bytes], dimensions: int) -> Vectors:
    halves = np.frombuffer(b"".join(packed), "<f2").reshape(-1, dimensions)
    # Adding zero in OpenCV widens them several times faster than NumPy does.
    return unit(np.asarray(cv2.add(halves, 0, dtype=cv2.CV_32F)) if len(halves) else halves)
