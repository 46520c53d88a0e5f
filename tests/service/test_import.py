"""`mien models import`, with small networks made here."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from mien.demo.drawing import portrait
from tests.support.files import photo, write_tree
from tests.support.server import mien

WHOLE, CELL = (0, 0, 128, 256), 32
WEIGHTS = np.random.default_rng(0).normal(size=(3 * 8 * 4, 24)).astype(np.float32)


def network(path, batch=None, **saving):
    """The mean of each cell of the picture, through a matrix."""
    nodes = [
        helper.make_node(
            "AveragePool", ["x"], ["cells"], kernel_shape=[CELL] * 2, strides=[CELL] * 2
        ),
        helper.make_node("Flatten", ["cells"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["y"]),
    ]
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [batch, *shape])
        for name, shape in (("x", [3, 256, 128]), ("y", [24]))
    )
    graph = helper.make_graph(
        nodes, "cells", [x], [y], [numpy_helper.from_array(WEIGHTS, "weights")]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    onnx.save(model, path, **saving)
    return path


def as_openvino(path):
    convert = """import sys; sys.modules["openvino.tools.ovc"] = None; import openvino
openvino.save_model(openvino.Core().read_model(sys.argv[1]), sys.argv[2], False)"""
    subprocess.run([sys.executable, "-c", convert, path, path.with_suffix(".xml")], check=True)
    return path.with_suffix(".xml")


def expected(planes):
    vector = planes.reshape(8, CELL, 4, CELL, 3).mean((1, 3)).transpose(2, 0, 1).ravel() @ WEIGHTS
    return vector / np.linalg.norm(vector)


def test_each_kind_of_export_gives_its_own_vectors_over_http(start, tmp_path):
    server, pixels = start(), portrait(1).astype(float)
    plain = network(tmp_path / "plain.onnx")
    refusal = server.run("models", "import", plain, "--preset", "torchreid", check=False)
    assert "The gallery has pictures of 0 people" in refusal.stderr
    for person in range(10):
        server.client.enrol(str(person), photo(person), photo(person, shot=1), box=WHOLE)

    people = write_tree(tmp_path / "people", {f"{p}/a.png": photo(p) for p in range(20, 32)})
    split = network(tmp_path / "split.onnx", batch=4, save_as_external_data=True, location="w.data")
    imagenet = (pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    for arguments, planes in (
        ([plain, "--preset", "torchreid"], imagenet),
        ([split, "--preset", "fastreid", "--calibrate-on", people], pixels),
        ([plain, "--preset", "fastreid", "--mean", 90, 0, 0], pixels - (90, 0, 0)),
        ([as_openvino(plain), "--preset", "openvino"], pixels[..., ::-1]),
    ):
        version = server.run("models", "import", *arguments, "--force").stdout.split()[0]
        embedding = server.client.embed(photo(1), box=WHOLE)
        assert embedding.model_versions["clothes"] == version
        assert embedding.vectors["clothes"] == pytest.approx(expected(planes), abs=1e-3)
        best = server.client.query(photo(1), box=WHOLE, clothes="same").matches[0]
        assert (best.person_id, best.score) == ("1", pytest.approx(1, abs=0.05))
    explained = server.http.post("/explain", files={"file": photo(1)}, data={"clothes": "same"})
    assert list(explained.json()["pictures"]) == ["crop"]


def test_what_cannot_be_imported_is_named(tmp_path):
    (tmp_path / "weights.pth").write_bytes(b"PK not a graph")
    for arguments, cause in (
        ([tmp_path / "weights.pth"], "weights.pth: it is no ONNX or OpenVINO network"),
        ([network(tmp_path / "a.onnx"), "--size", 384, 128], "fixed at 256x128"),
    ):
        options = ["--preset", "torchreid", "--out", tmp_path / "bundle"]
        assert cause in mien("models", "import", *arguments, *options, check=False).stderr
    assert not (tmp_path / "bundle").exists()


def test_evaluate_sets_models_side_by_side_and_lists_what_it_skips(tmp_path):
    files = {f"{p}/{n}.png": photo(p, shot=n) for p in range(3) for n in range(2)}
    people = write_tree(tmp_path / "people", files | {"0/0-broken.jpg": b"no picture"})
    path, models = network(tmp_path / "a.onnx"), []
    for preset in ("torchreid", "openvino"):
        mien("models", "import", path, "--preset", preset, "--out", tmp_path / preset)
        models += ["--model", tmp_path / preset]
    results = json.loads(mien("evaluate", people, *models, "--json").stdout)
    assert {name: ranking["queries"] for name, ranking in results["rankings"].items()} == {
        f"{model}: leave one out": 6 for model in models[1::2]
    }
    assert ["0-broken.jpg" in reason for reason in results["skipped"]] == [True]


def test_openvino_is_kept_from_reporting_its_use(tmp_path):
    program = """import sys; from pathlib import Path
from mien.models.importing import PRESETS, import_network
import_network(Path(sys.argv[1]), PRESETS["openvino"], None, "", "")
assert "openvino" in sys.modules and "openvino_telemetry" not in sys.modules"""
    xml = as_openvino(network(tmp_path / "a.onnx"))
    assert subprocess.run([sys.executable, "-c", program, xml]).returncode == 0
