"""Runs other people's re-identification networks, which take floats and no bytes."""

import sys
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.core.errors import BadInput
from mien.core.pixels import Pixels
from mien.core.vectors import Vectors
from mien.models.bundle import MODEL, OPENVINO_GRAPH, OPENVINO_WEIGHTS, Preprocessing
from mien.models.session import Session

Shape = list[int | None]  # None where an axis is free


class _Onnx:
    def __init__(self, files: dict[str, bytes], threads: int) -> None:
        self._session = Session(files[MODEL], threads)
        self._name, self.shape = self._session.first_input

    def __call__(self, planes: NDArray[np.float32]) -> NDArray[Any]:
        return self._session.run(**{self._name: planes})


class _OpenVino:
    def __init__(self, files: dict[str, bytes], threads: int) -> None:
        # Importing its model converter reports to Intel, and Mien sends nothing anywhere.
        sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
        try:
            import openvino
        except ModuleNotFoundError:
            raise BadInput("An OpenVINO model needs Mien's `openvino` extra. Install it.") from None
        core, weights = openvino.Core(), np.frombuffer(files[OPENVINO_WEIGHTS], np.uint8).copy()
        model = core.read_model(files[OPENVINO_GRAPH].decode(), openvino.Tensor(weights))
        self.shape: Shape = [
            axis.get_length() if axis.is_static else None for axis in model.inputs[0].partial_shape
        ]
        options = {
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": "f32",  # the same vectors on every processor
            "ENABLE_CPU_PINNING": False,  # or every process takes the same cores
        }
        self._model, self._thread = core.compile_model(model, "CPU", options), threading.local()

    def __call__(self, planes: NDArray[np.float32]) -> NDArray[Any]:
        if not hasattr(self._thread, "request"):
            self._thread.request = self._model.create_infer_request()
        return np.asarray(self._thread.request.infer(planes)[0])


def open_network(files: dict[str, bytes], threads: int) -> _Onnx | _OpenVino:
    return (_Onnx if MODEL in files else _OpenVino)(files, threads)


class ForeignSession:
    """Takes RGB bytes, as a `Session` of one of Mien's own graphs does."""

    def __init__(self, files: dict[str, bytes], preprocessing: Preprocessing, threads: int) -> None:
        self._network = open_network(files, threads)
        self._channels = [0, 1, 2] if preprocessing.channels == "rgb" else [2, 1, 0]
        self._mean, self._std = (
            np.array(values, np.float32)[:, None, None]
            for values in (preprocessing.mean, preprocessing.std)
        )

    def run(self, pixels: Pixels) -> Vectors:
        """For one picture: [1, height, width, 3] to [1, dimensions]."""
        planes = (pixels.transpose(0, 3, 1, 2)[:, self._channels] - self._mean) / self._std
        batch = planes.repeat(self._network.shape[0] or 1, 0)  # an export may have fixed its batch
        return np.asarray(self._network(batch)[:1].reshape(1, -1), np.float32)
