"""Pictures of what a model sees."""

import cv2
import numpy as np

from mien.core.observation import Observation
from mien.core.pixels import Pixels
from mien.embedding.cdm import disentangled_map
from mien.embedding.embedder import Embedder
from mien.media.resizing import resize, resize_labels
from mien.models.session import Session

SHOWN_FRAMES = 12


def explain(embedder: Embedder, observation: Observation) -> dict[str, Pixels]:
    if embedder.manifest.role == "gait":
        assert observation.walk, "only a walk has a vector in the gait space"
        frames = observation.walk.silhouettes
        shown = np.linspace(0, len(frames) - 1, min(len(frames), SHOWN_FRAMES)).astype(int)
        return {"silhouettes": np.hstack(list(frames[shown]))}
    crop = observation.crops[0]
    size, seen = embedder.manifest.input_size, embedder.network_input(crop)
    pictures = {"crop": resize(crop.pixels, *size)}
    if (kept := embedder.manifest.kept_classes) is not None:
        pictures["mask"] = resize_labels(disentangled_map(embedder.labels(crop), kept), *size) * 255
        pictures["fused"] = seen
    if not isinstance(embedder.session, Session):
        return pictures  # an imported network gives no map of its activations
    activation = embedder.session.outputs(pixels=seen[None])[1][0]
    smooth = cv2.resize(activation, size[::-1], interpolation=cv2.INTER_CUBIC)
    levels = (255 * (smooth - smooth.min()) / max(np.ptp(smooth), 1e-9)).astype(np.uint8)
    heat = cv2.applyColorMap(levels, cv2.COLORMAP_JET)[..., ::-1]
    return pictures | {"heat": pictures["crop"] // 2 + heat // 2}
