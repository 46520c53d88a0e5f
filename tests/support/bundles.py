"""Small real bundles: the mean colours of a picture's cells, through a random matrix."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from mien.core.parsing import PAPER_KEPT_CLASSES
from mien.embedding.embedder import Embedder
from mien.models.bundle import MODEL, PARSER, SHIPPED, Bundle, Calibration, Manifest, sha256

DIMENSIONS = 24


def _network(blind):
    weights = np.random.default_rng(0).normal(size=(3 * 8 * 4, DIMENSIONS)).astype(np.float32)
    constants = {
        "cells": np.array([1, 3, 8, 4]),
        "grey": np.float32(128),
        "weights": weights * (1e4 if blind else 1),
    }
    node = helper.make_node
    nodes = [
        node("Cast", ["pixels"], ["floats"], to=TensorProto.FLOAT),
        node("Transpose", ["floats"], ["planes"], perm=[0, 3, 1, 2]),
        node("Resize", ["planes", "", "", "cells"], ["small"], mode="linear", antialias=1),
        node("Sub", ["small", "grey"], ["centred"]),
        node("Flatten", ["centred"], ["flat"]),
        node("MatMul", ["flat", "weights"], ["mixed"]),
        node("Sin" if blind else "Identity", ["mixed"], ["vector"]),
    ]
    graph = helper.make_graph(
        nodes,
        "cells",
        [helper.make_tensor_value_info("pixels", TensorProto.UINT8, [1, None, None, 3])],
        [helper.make_tensor_value_info("vector", TensorProto.FLOAT, [1, DIMENSIONS])],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    return model.SerializeToString()


def cell_bundle(role="same", cdm=False, blind=False, **settings):
    """A `blind` one gives each picture a vector that says nothing of who it shows."""
    files = {MODEL: _network(blind)}
    if cdm:
        files[PARSER] = (SHIPPED / "parser" / MODEL).read_bytes()
    manifest = Manifest(
        **{"input_size": (64, 32)} | settings,
        role=role,
        dimensions=DIMENSIONS,
        kept_classes=PAPER_KEPT_CLASSES if cdm else None,
        sha256={name: sha256(content) for name, content in files.items()},
        reference=[],
        calibration=Calibration(mean=0.5, std=0.3),
        trained_on="Nothing.",
        terms="None.",
        recipe={},
    )
    manifest.reference = Embedder(Bundle(manifest, files), 1).reference_output().tolist()
    return Bundle(manifest, files)
