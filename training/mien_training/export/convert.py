"""PyTorch to ONNX, optionally int8, with a check that both compute the same."""

import io
import logging
import math
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnxruntime import quantization
from torch import nn

from mien.core.errors import MienError
from mien.core.vectors import unit
from mien.models.session import Session

Feed = dict[str, NDArray[Any]]
FLOAT32_COSINE, INT8_COSINE = 0.9999, 0.97
LARGE = 2**19  # weights; a smaller projection costs little room or time in float32


class ExportMismatch(MienError):
    pass


def to_onnx(graph: nn.Module, example: Feed, free_axes: Sequence[int]) -> bytes:
    inputs = tuple(torch.tensor(array) for array in example.values())
    with warnings.catch_warnings(action="ignore"):
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        program = torch.onnx.export(
            graph.eval(),
            inputs,
            input_names=list(example),
            dynamic_shapes=[dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC) for _ in inputs],
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for part in (
        model.graph,
        *model.graph.node,
        *model.graph.value_info,
        *model.graph.initializer,
        *model.graph.input,
        *model.graph.output,
    ):
        del part.metadata_props[:]  # stack traces, with this machine's paths in them
    return bytes(model.SerializeToString())


class _Feeds(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, feeds: Sequence[Feed]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def to_int8(model: bytes, feeds: Sequence[Feed]) -> bytes:
    """Weights keep 7 bits: with 8, x86 processors without VNNI saturate their sums."""
    graph = onnx.load(io.BytesIO(model))
    logging.getLogger().setLevel(logging.ERROR)  # the quantiser advises on the root logger
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "int8.onnx"
        quantization.quantize_static(
            graph,
            target,
            _Feeds(feeds),
            nodes_to_quantize=_int8_nodes(graph.graph),
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
        return target.read_bytes()


def _int8_nodes(graph: onnx.GraphProto) -> list[str]:
    """The 2-D convolutions, what joins them, and a large projection. Gates and necks stay float."""
    weights = {
        weight.name
        for weight in graph.initializer
        if len(weight.dims) == 4 or (len(weight.dims) == 2 and math.prod(weight.dims) > LARGE)
    }
    chosen, quantised = [], set[str]()
    for node in graph.node:
        joins = node.op_type in ("Relu", "MaxPool", "Resize") and node.input[0] in quantised
        adds = node.op_type == "Add" and not quantised.isdisjoint(node.input)
        if (
            joins
            or adds
            or (node.op_type in ("Conv", "Gemm", "MatMul") and node.input[1] in weights)
        ):
            chosen.append(node.name)
            quantised.update(node.output)
    return chosen


@torch.no_grad()
def check(graph: nn.Module, model: bytes, feeds: Sequence[Feed], least_cosine: float) -> None:
    session = Session(model, torch.get_num_threads())
    for feed in feeds:
        expected = graph(*(torch.tensor(array) for array in feed.values()))[0].flatten(1).numpy()
        actual = session.run(**feed).reshape(len(expected), -1)
        cosine = float(np.sum(unit(expected) * unit(actual), 1).min())
        if not cosine >= least_cosine:
            shapes = ", ".join(f"{name} {list(array.shape)}" for name, array in feed.items())
            raise ExportMismatch(
                f"ONNX and PyTorch disagree on {shapes}: cosine {cosine:.4f}. "
                "No bundle was written. If this is an int8 export, try --float32."
            )


def convert(
    graph: nn.Module, feeds: Sequence[Feed], int8: bool, free_axes: Sequence[int] = (0,)
) -> bytes:
    """`feeds` are real inputs of several sizes, the first of them larger than one."""
    graph.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    model = to_onnx(graph, feeds[0], free_axes)
    check(graph, model, feeds[:4], FLOAT32_COSINE)
    if int8:
        model = to_int8(model, feeds)
        check(graph, model, feeds[:4], INT8_COSINE)
    return model
