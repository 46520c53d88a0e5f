"""The teacher: a small head on frozen DINOv2 features."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional as F

from mien.embedding.parsing import PARSER_SIZE, Part
from mien.media.images import Pixels
from mien_training.checkpoints import load_section
from mien_training.engine import device, fit, low_precision, place
from mien_training.networks.layers import conv_bn_relu, upsample
from mien_training.networks.resnet import Normalise
from mien_training.parser.ccp import Photo, surveillance_crop
from mien_training.recipe import Optimiser

TEACHER = "teacher.safetensors"
PATCHES = (18, 9)
CROPS_PER_PHOTO = 3


def dinov2_features() -> Callable[[Tensor], Tensor]:
    """Pixels to [batch, 768, 18, 9]: a middle layer keeps the edges that the last one loses."""
    from transformers import AutoModel  # slow to import, and only the parser's recipe needs it

    model = AutoModel.from_pretrained("facebook/dinov2-small").to(device()).eval()
    normalise = Normalise().to(device())

    @torch.no_grad()
    def features(pixels: Tensor) -> Tensor:
        scaled = F.interpolate(normalise(pixels), [14 * n for n in PATCHES], mode="bicubic")
        with low_precision():
            layers = model(scaled, output_hidden_states=True).hidden_states
        tokens = torch.cat([model.layernorm(layers[n].float())[:, 1:] for n in (8, 12)], 2)
        return tokens.view(len(tokens), *PATCHES, -1).permute(0, 3, 1, 2).half()

    return features


class TeacherHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Sequential(
            nn.Dropout2d(0.1), conv_bn_relu(768, 128, 1), nn.Conv2d(128, 512, 1), nn.PixelShuffle(4)
        )
        self.edges = nn.Sequential(Normalise(), conv_bn_relu(3, 16, 4, 2))
        self.refine = nn.Sequential(conv_bn_relu(48, 32), nn.Conv2d(32, len(Part), 3, padding=1))

    def logits(self, features: Tensor, pixels: Tensor) -> Tensor:
        edges = self.edges(pixels)
        tokens = upsample(self.tokens(features.float()), edges.shape[2:])
        return upsample(self.refine(torch.cat([tokens, edges], 1)).float(), PARSER_SIZE)

    def forward(self, progress: float, features: Tensor, pixels: Tensor, parts: Tensor) -> Tensor:
        return F.cross_entropy(self.logits(features, pixels), parts.long())


def _in_batches(
    pixels: Pixels, work: Callable[[Tensor], Tensor], label: str
) -> NDArray[np.float16]:
    batches = track(torch.split(torch.from_numpy(pixels), 32), label)
    return np.concatenate([work(batch.to(device())).half().cpu().numpy() for batch in batches])


def train_teacher(photos: list[Photo], steps: int, seed: int, run: Path) -> None:
    random = np.random.default_rng(seed)
    crops = [surveillance_crop(random, photo) for photo in photos * CROPS_PER_PHOTO]
    pixels, parts = np.stack([c.pixels for c in crops]), np.stack([c.parts for c in crops])
    features = _in_batches(pixels, dinov2_features(), "DINOv2 features")

    def draw(random: np.random.Generator, progress: float) -> list[np.ndarray]:
        chosen = random.integers(len(pixels), size=24)
        return [features[chosen], pixels[chosen], parts[chosen]]

    fit(TeacherHead(), draw, steps, Optimiser(rate=6e-3), seed, run / TEACHER)


def teacher_chances(run: Path, pixels: Pixels) -> NDArray[np.float16]:
    """[crops, parts, 128, 64]."""
    head, features = TeacherHead().eval(), dinov2_features()
    head.load_state_dict(load_section(run / TEACHER, "model"))
    place(head)
    with torch.no_grad(), low_precision():
        return _in_batches(pixels, lambda x: head.logits(features(x), x).softmax(1), "Teacher")
