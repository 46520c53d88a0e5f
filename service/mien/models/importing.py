"""Wraps a user's own ONNX or OpenVINO re-identification network as a `same` bundle."""

from pathlib import Path

from mien.core.errors import BadInput
from mien.core.vectors import unit
from mien.models.bundle import (
    MODEL,
    OPENVINO_GRAPH,
    OPENVINO_WEIGHTS,
    Bundle,
    Manifest,
    Preprocessing,
    sha256,
)
from mien.models.foreign import ForeignSession, Shape, open_network
from mien.models.reference import reference_picture, reference_values

USUAL_SIZE = (256, 128)
MIN_DIMENSIONS, MAX_DIMENSIONS = 8, 16384
PRESETS = {
    "torchreid": Preprocessing(mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375)),
    "fastreid": Preprocessing(),  # its export scales the picture inside the graph
    "openvino": Preprocessing(channels="bgr"),
}


def _files(path: Path) -> dict[str, bytes]:
    if path.suffix.lower() == ".xml":
        weights = path.with_suffix(".bin")
        return {OPENVINO_GRAPH: path.read_bytes(), OPENVINO_WEIGHTS: weights.read_bytes()}
    import onnx  # slow to import

    # Loading takes in the weights that an export left in a file beside the graph.
    return {MODEL: onnx.load(path, "protobuf").SerializeToString()}


def _input_size(shape: Shape, asked: tuple[int, int] | None) -> tuple[int, int]:
    if len(shape) != 4 or shape[1] not in (3, None):
        raise BadInput(f"its input is {shape}, and [batch, 3, height, width] is needed.")
    height, width = asked or USUAL_SIZE
    size = shape[2] or height, shape[3] or width
    if asked and asked != size:
        raise BadInput(f"its input is fixed at {size[0]}x{size[1]}. Leave --size out.")
    return size


def import_network(
    path: Path,
    preprocessing: Preprocessing,
    size: tuple[int, int] | None,
    trained_on: str,
    terms: str,
) -> Bundle:
    """Still without a calibration."""
    try:
        files = _files(path)
        manifest = Manifest(
            role="same",
            input_size=_input_size(open_network(files, 1).shape, size),
            dimensions=0,
            preprocessing=preprocessing,
            sha256={name: sha256(content) for name, content in files.items()},  # type: ignore[misc]
            reference=[],
            trained_on=trained_on,
            terms=terms,
            recipe={},
        )
        session = ForeignSession(files, preprocessing, 1)
        vector = unit(session.run(reference_picture(manifest)[None])[0])
    except BadInput, OSError:
        raise
    except Exception as error:  # these libraries' errors share no base class
        raise BadInput(f"it is no ONNX or OpenVINO network that runs here ({error}).") from error
    if not MIN_DIMENSIONS <= len(vector) <= MAX_DIMENSIONS:
        raise BadInput(
            f"it gives {len(vector)} numbers for a picture, and a vector has "
            f"{MIN_DIMENSIONS} to {MAX_DIMENSIONS}. Export the network up to its embedding."
        )
    manifest.dimensions = len(vector)
    manifest.reference = reference_values(manifest, vector).tolist()
    return Bundle(manifest, files)
