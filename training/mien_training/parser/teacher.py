"""The teacher: a small head on frozen DINOv2 features."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional as F

from mien.core.parsing import PARSER_SIZE, Part
from mien.core.pixels import Pixels
from mien.media.resizing import resize, resize_labels
from mien_training.checkpoints import load_section
from mien_training.data.cameras import from_afar, through_another_camera
from mien_training.engine import device, fit, low_precision, place
from mien_training.networks.dinov2 import PATCH, dinov2
from mien_training.networks.layers import conv_bn_relu, upsample
from mien_training.networks.resnet import Normalise
from mien_training.parser.pascal import POSSIBLE_PARTS
from mien_training.parser.photos import SHARP_SIZE, Photo, any_box
from mien_training.recipe import Optimiser

TEACHER = "teacher.safetensors"
PATCHES = (18, 9)
CROPS_PER_PHOTO = 3
BATCH = 16


def dinov2_features() -> Callable[[Tensor], Tensor]:
    """Pixels to [batch, 768, 18, 9]: a middle layer keeps the edges that the last one loses."""
    model = dinov2("dinov2-small").to(device()).eval()
    normalise = Normalise().to(device())

    @torch.no_grad()
    def features(pixels: Tensor) -> Tensor:
        scaled = F.interpolate(normalise(pixels), [PATCH * n for n in PATCHES], mode="bicubic")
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

    def forward(self, progress: float, features: Tensor, pixels: Tensor, labels: Tensor) -> Tensor:
        """Cross-entropy, where a label may allow several parts."""
        chances = self.logits(features, pixels).softmax(1)
        return -(chances * _possible(labels)).sum(1).clamp_min(1e-6).log().mean()


def _possible(labels: Tensor) -> Tensor:
    table = torch.from_numpy(POSSIBLE_PARTS).to(labels.device)
    return table[labels.long()].movedim(-1, -3)


def _batches(crops: Sequence[Pixels], size: tuple[int, int]) -> Iterator[Tensor]:
    for start in range(0, len(crops), BATCH):
        batch = np.stack([resize(crop, *size) for crop in crops[start : start + BATCH]])
        yield torch.from_numpy(batch).to(device())


def _features(crops: Sequence[Pixels]) -> Iterator[Tensor]:
    batches = track(_batches(crops, SHARP_SIZE), "DINOv2", math.ceil(len(crops) / BATCH))
    return map(dinov2_features(), batches)


def train_teacher(
    ccp: list[Photo], pascal: list[Photo], steps: int, seed: int, checkpoint: Path
) -> None:
    random = np.random.default_rng(seed)
    crops = [any_box(random, photo) for photo in ccp * CROPS_PER_PHOTO + pascal]
    # Most of what it will label was seen from afar.
    seen = [
        through_another_camera(random, from_afar(random, crop.pixels), 0.03)
        if random.random() < 0.5
        else crop.pixels
        for crop in crops
    ]
    features = np.concatenate([batch.cpu().numpy() for batch in _features(seen)])
    pixels = np.stack([resize(crop, *PARSER_SIZE) for crop in seen])
    labels = np.stack([resize_labels(crop.parts, *PARSER_SIZE) for crop in crops])

    def draw(random: np.random.Generator, progress: float) -> list[np.ndarray]:
        chosen = random.integers(len(pixels), size=24)
        return [features[chosen], pixels[chosen], labels[chosen]]

    fit(TeacherHead(), draw, steps, Optimiser(rate=6e-3), seed, checkpoint)


@torch.no_grad()
def label(
    checkpoint: Path, crops: Sequence[Pixels], known: Sequence[Pixels] = ()
) -> Iterator[Pixels]:
    """Each crop's parts, at its own size. `known` has Pascal's labels for the first crops."""
    head = TeacherHead().eval()
    head.load_state_dict(load_section(checkpoint, "model"))
    place(head)
    batches = zip(_features(crops), _batches(crops, PARSER_SIZE), strict=True)
    logits = (one for batch in batches for one in head.logits(*batch).cpu())
    for number, (crop, small) in enumerate(zip(crops, logits, strict=True)):
        scores = upsample(small[None], crop.shape[:2])[0]
        if number < len(known):
            scores[~_possible(torch.from_numpy(known[number]))] = -torch.inf
        yield scores.numpy().argmax(0).astype(np.uint8)
