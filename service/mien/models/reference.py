"""Checks that a model computes here what it computed where it was exported."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from mien.core.errors import BadInput
from mien.core.pixels import Pixels
from mien.core.vectors import Vectors, unit
from mien.models.bundle import MODEL, Bundle, Manifest
from mien.models.session import Session

REFERENCE_LENGTH = 128
REFERENCE_COSINE = 0.98


def reference_input(manifest: Manifest, layers: int) -> Pixels:
    """Fixed rings, bright enough to saturate faulty int8 kernels: [layers, height, width]."""
    rows, columns = np.indices(manifest.input_size)
    rings = [(rows - 40) ** 2 + 5 * (columns - 20) ** 2 + 40 * n for n in range(layers)]
    return np.asarray(np.stack(rings) // 4 % 256, np.uint8)


def reference_picture(manifest: Manifest) -> Pixels:
    return np.dstack(list(reference_input(manifest, 3)))


def reference_values(manifest: Manifest, output: Vectors) -> Vectors:
    """The part of an output that a manifest keeps."""
    values = output.ravel()
    if manifest.dimensions not in (0, len(values)):
        raise ValueError(f"it gives {len(values)} dimensions, unlike its manifest")
    return values[:: max(1, len(values) // REFERENCE_LENGTH) | 1][:REFERENCE_LENGTH]


@contextmanager
def trial_run(manifest: Manifest) -> Iterator[None]:
    """Whatever fails inside is the bundle's fault."""
    try:
        yield
    except BadInput:
        raise
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise BadInput(
            f"The {manifest.role} model does not run ({error}). Export it again."
        ) from error


def check_reference(manifest: Manifest, values: Vectors) -> None:
    agreement = float(unit(values) @ unit(np.array(manifest.reference)))
    if not agreement >= REFERENCE_COSINE:
        raise BadInput(
            f"The {manifest.role} model computes another result here than where it was exported "
            f"(cosine {agreement:.3f}). Update onnxruntime, or export it with --float32."
        )


def checked_session(bundle: Bundle, threads: int) -> Session:
    """For a model that takes a plain picture, as the parser and the detector do."""
    manifest = bundle.manifest
    with trial_run(manifest):
        session = Session(bundle.files[MODEL], threads)
        output = unit(session.run(pixels=reference_picture(manifest)[None])[0])
        check_reference(manifest, reference_values(manifest, output))
    return session
