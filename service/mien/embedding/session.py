"""ONNX Runtime sessions."""

import hashlib
import os
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

onnxruntime.disable_telemetry_events()


class Session:
    def __init__(self, model: bytes, threads: int) -> None:
        self.sha256 = hashlib.sha256(model).hexdigest()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Idle threads of one model must not spin on the cores that the next one needs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_mem_pattern = False  # it keeps a plan for every input shape
        # An installed model must not make the service read files that it names.
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
        wanted = ("CUDAExecutionProvider", "CPUExecutionProvider")
        providers = [name for name in wanted if name in onnxruntime.get_available_providers()]
        self._session = onnxruntime.InferenceSession(model, options, providers)

    def run(self, **inputs: NDArray[Any]) -> NDArray[np.float32]:
        return self.outputs(**inputs)[0]

    def outputs(self, **inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        return list(self._session.run(None, inputs))
