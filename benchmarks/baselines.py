"""The peers' networks, from torchvision and our recipes. Weights do not affect their speed."""

import numpy as np
import onnxruntime
import torch
import torchvision
from platformdirs import user_cache_path
from torch import nn

from mien.models.bundle import OPENVINO_GRAPH, OPENVINO_WEIGHTS
from mien.models.foreign import open_network
from mien.settings import usable_cores
from mien_training.export.convert import to_onnx
from mien_training.networks.gait import GaitSet
from mien_training.networks.reid import ReidNetwork
from mien_training.recipe import load_recipe


class _OneSet(nn.Module):
    """GaitSet as its authors run it: all of a walk's frames in one set."""

    def __init__(self):
        super().__init__()
        self.network = GaitSet()

    def forward(self, frames):
        return self.network.head(
            [x.amax(0, keepdim=True) for x in self.network.element_maps(frames)]
        )


def onnx_runner(file):
    """Any float32 ONNX file, with ONNX Runtime's default options; free axes count as one."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    feed = {
        given.name: np.random.default_rng(0).random(
            [n if isinstance(n, int) else 1 for n in given.shape], np.float32
        )
        for given in session.get_inputs()
    }
    return lambda: session.run(None, feed)


def runner(file):
    if file.suffix != ".xml":
        return onnx_runner(file)
    files = {OPENVINO_GRAPH: file, OPENVINO_WEIGHTS: file.with_suffix(".bin")}
    network = open_network({n: path.read_bytes() for n, path in files.items()}, usable_cores())
    planes = np.random.default_rng(0).uniform(0, 255, network.shape).astype(np.float32)
    return lambda: network(planes)


def _exported(name, make, shape):
    file = user_cache_path("mien", ensure_exists=True) / f"baseline-{name}.onnx"
    if not file.exists():
        file.write_bytes(to_onnx(make(), {"x": np.zeros(shape, np.float32)}, ()))
    return onnx_runner(file)


def fastreid_resnet50():
    return _exported(
        "resnet50", lambda: ReidNetwork(load_recipe("paper", ["gca=false"])), (1, 256, 128, 3)
    )


def gaitset(frames):
    return _exported(f"gaitset-{frames}", _OneSet, (frames, 1, 64, 44))


def paper_pipeline():
    """A ResNet-101 dilated to stride 16 stands in for SCHP, without SCHP's decoder."""
    parser = torchvision.models.resnet101(replace_stride_with_dilation=[False, False, True]).eval()
    network = ReidNetwork(load_recipe("paper")).eval()
    return torch.no_grad()(
        lambda: (parser(torch.rand(1, 3, 473, 473)), network(torch.rand(1, 384, 192, 3)))
    )
