"""Pictures of what a model sees."""

import cv2
import numpy as np

from mien.embedding.embedder import Embedder, Sample
from mien.embedding.fusion import disentangled_map, resize, resize_labels
from mien.embedding.silhouettes import Walk
from mien.media.images import Pixels

THUMBNAIL_HEIGHT = 192
SHOWN_FRAMES = 12


def thumbnail(sample: Sample) -> Pixels:
    """A small crop, or a walk's mean silhouette."""
    if isinstance(sample, Walk):
        return np.asarray(sample.silhouettes.mean(0), np.uint8)
    height, width = sample.pixels.shape[:2]
    scale = min(1, THUMBNAIL_HEIGHT / height)
    return resize(sample.pixels, round(height * scale), max(1, round(width * scale)))


def explain(embedder: Embedder, sample: Sample) -> dict[str, Pixels]:
    if isinstance(sample, Walk):
        frames = sample.silhouettes
        shown = np.linspace(0, len(frames) - 1, min(len(frames), SHOWN_FRAMES)).astype(int)
        return {"silhouettes": np.hstack(list(frames[shown]))}
    size, seen = embedder.manifest.input_size, embedder.network_input(sample)
    pictures = {"crop": resize(sample.pixels, *size)}
    if (kept := embedder.manifest.kept_classes) is not None:
        pictures["mask"] = (
            resize_labels(disentangled_map(embedder.labels(sample), kept), *size) * 255
        )
        pictures["fused"] = seen
    activation = embedder.session.outputs(pixels=seen[None])[1][0]
    smooth = cv2.resize(activation, size[::-1], interpolation=cv2.INTER_CUBIC)
    levels = (255 * (smooth - smooth.min()) / max(np.ptp(smooth), 1e-9)).astype(np.uint8)
    heat = cv2.applyColorMap(levels, cv2.COLORMAP_JET)[..., ::-1]
    return pictures | {"heat": pictures["crop"] // 2 + heat // 2}
