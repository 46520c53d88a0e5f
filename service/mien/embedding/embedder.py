"""Runs a bundle: a normalised input goes in, a unit vector comes out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.embedding.bundle import MODEL, PARSER, Bundle, Space
from mien.embedding.crops import Crop
from mien.embedding.fusion import cdm, resize
from mien.embedding.parsing import Parser
from mien.embedding.session import Session
from mien.embedding.silhouettes import Walk
from mien.embedding.windows import WINDOW, windows
from mien.errors import BadInput
from mien.media.images import Pixels
from mien.schemas import Clothes

Vectors = NDArray[np.float32]
Sample = Crop | Walk

WINDOWS_PER_RUN = 12  # bounds a long walk's memory; even, so that every run starts on an even frame
REFERENCE_LENGTH = 128
REFERENCE_COSINE = 0.98


def unit(vectors: NDArray[Any]) -> Vectors:
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


def space_for(sample: Sample, clothes: Clothes) -> Space:
    return "gait" if isinstance(sample, Walk) else clothes


class Embedder:
    def __init__(self, bundle: Bundle, threads: int) -> None:
        self.manifest, self.fingerprint = bundle.manifest, bundle.fingerprint
        self.session = Session(bundle.files[MODEL], threads)
        parser = bundle.files.get(PARSER)
        self.parser = Parser(Session(parser, threads)) if parser else None

    def __call__(self, sample: Sample) -> Vectors:
        if isinstance(sample, Walk):
            return unit(self.window_vectors(sample).mean(0))
        return unit(self.session.run(pixels=self.network_input(sample)[None])[0])

    def labels(self, crop: Crop) -> Pixels:
        if crop.labels is not None:
            return crop.labels
        assert self.parser, "a bundle with CDM always holds its parser"
        parsing = crop.parsing
        if not parsing or parsing.made_by != self.parser.session.sha256:
            parsing = self.parser(crop.pixels)
        return parsing.lip_labels(self.manifest.clothes_chance)

    def network_input(self, crop: Crop) -> Pixels:
        pixels, manifest = crop.pixels, self.manifest
        if manifest.kept_classes is not None:
            pixels = cdm(pixels, self.labels(crop), manifest.kept_classes, manifest.blank)
        return resize(pixels, *manifest.input_size)

    def window_vectors(self, walk: Walk) -> Vectors:
        numbers, vectors = windows(len(walk.silhouettes)), []
        for start in range(0, len(numbers), WINDOWS_PER_RUN):
            some = numbers[start : start + WINDOWS_PER_RUN]
            frames = walk.silhouettes[some.min() : some.max() + 1]
            vectors.append(self.session.run(frames=frames, windows=some - some.min()))
        return np.concatenate(vectors)

    def reference_output(self) -> Vectors:
        """The output for fixed rings, bright enough to saturate faulty int8 kernels."""
        rows, columns = np.indices(self.manifest.input_size)
        layers = WINDOW if self.manifest.role == "gait" else 3
        rings = [(rows - 40) ** 2 + 5 * (columns - 20) ** 2 + 40 * n for n in range(layers)]
        pattern = (np.stack(rings) // 4 % 256).astype(np.uint8)
        sample = Walk(pattern) if layers == WINDOW else Crop(np.dstack(list(pattern)))
        output = self(sample).ravel()
        if self.manifest.dimensions not in (0, len(output)):
            raise ValueError(f"it gives {len(output)} dimensions, unlike its manifest")
        return output[:: max(1, len(output) // REFERENCE_LENGTH) | 1][:REFERENCE_LENGTH]

    @classmethod
    def checked(cls, bundle: Bundle, threads: int) -> "Embedder":
        """Only if it computes here what it computed where it was exported."""
        role, expected = bundle.manifest.role, unit(np.array(bundle.manifest.reference))
        try:
            embedder = cls(bundle, threads)
            agreement = float(unit(embedder.reference_output()) @ expected)
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise BadInput(f"The {role} model does not run ({error}). Export it again.") from error
        if not agreement >= REFERENCE_COSINE:
            raise BadInput(
                f"The {role} model computes another result here than where it was exported "
                f"(cosine {agreement:.3f}). Update onnxruntime, or export it with --float32."
            )
        return embedder
