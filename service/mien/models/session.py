"""ONNX Runtime sessions."""

import hashlib
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

CROWDED_SECONDS = 0.25  # after two runs have overlapped

onnxruntime.disable_telemetry_events()


class Session:
    """A lone run uses every thread. Runs that overlap take one each, which gets more done."""

    def __init__(self, model: bytes, threads: int) -> None:
        self.sha256 = hashlib.sha256(model).hexdigest()
        self._model, self._threads, self._wide = model, threads, _open(model, threads)
        self._running, self._crowded_until = threading.Lock(), 0.0

    @cached_property
    def _narrow(self) -> onnxruntime.InferenceSession:
        return _open(self._model, 1)

    @property
    def first_input(self) -> tuple[str, list[int | None]]:
        """Its name and its shape, with None for a free axis."""
        first = self._wide.get_inputs()[0]
        return first.name, [axis if isinstance(axis, int) else None for axis in first.shape]

    def run(self, **inputs: NDArray[Any]) -> NDArray[np.float32]:
        return self.outputs(**inputs)[0]

    def outputs(self, **inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        first, now = self._running.acquire(blocking=False), time.monotonic()
        try:
            if not first:
                self._crowded_until = now + CROWDED_SECONDS
            if self._threads == 1 or now >= self._crowded_until:
                return list(self._wide.run(None, inputs))
            return list(_runners(self._threads).submit(self._narrow.run, None, inputs).result())
        finally:
            if first:
                self._running.release()


@cache
def _runners(threads: int) -> ThreadPoolExecutor:
    """One queue for all models. With more runs than cores, the cores stood idle between them."""
    return ThreadPoolExecutor(threads)


def _open(model: bytes, threads: int) -> onnxruntime.InferenceSession:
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
    return onnxruntime.InferenceSession(model, options, providers)
