"""Rewrites the shipped bundles as float32, in place, for ONNX Runtime's CUDA provider.

The weights keep their rounded values, so each bundle's calibration still holds.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mien.models.bundle import SHIPPED, Bundle, sha256
from mien.models.card import write_bundle


def to_float32(content: bytes) -> bytes:
    model = onnx.load_from_string(content)
    graph, nodes = model.graph, []
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    sources = {n.output[0]: n.input[0] for n in graph.node if n.op_type == "QuantizeLinear"}
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            name, scale, zero = node.input[0], constants[node.input[1]], constants[node.input[2]]
            if name in constants:
                axis = next((a.i for a in node.attribute if a.name == "axis"), 1)
                steps = np.moveaxis(constants[name], axis if scale.size > 1 else 0, -1)
                weights = np.subtract(steps, zero, dtype=np.float32) * scale
                constants[node.output[0]] = np.moveaxis(weights, -1, axis if scale.size > 1 else 0)
            else:  # the quantiser drops each ReLU, and leaves its work to this range
                limits, ends = np.iinfo(zero.dtype), [f"{node.output[0]}_{e}" for e in ("a", "b")]
                for end, step in zip(ends, (limits.min, limits.max), strict=True):
                    constants[end] = np.array((step - zero.item()) * scale.item(), np.float32)
                nodes.append(helper.make_node("Clip", [sources[name], *ends], node.output))
        elif node.op_type != "QuantizeLinear":
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    tensors = [numpy_helper.from_array(v, name) for name, v in constants.items() if name in used]
    model.graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
    return bytes(model.SerializeToString())


def float32_bundle(bundle: Bundle) -> Bundle:
    """It keeps the int8 graphs' reference output, against which the service checks it."""
    files = {n: to_float32(c) if n.endswith(".onnx") else c for n, c in bundle.files.items()}
    hashes = {name: sha256(content) for name, content in files.items()}
    return Bundle(bundle.manifest.model_copy(update={"sha256": hashes}), files)


if __name__ == "__main__":
    for folder in SHIPPED.iterdir():
        write_bundle(float32_bundle(Bundle.load(folder)), folder)
