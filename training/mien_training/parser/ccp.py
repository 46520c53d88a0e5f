"""CCP's street photos, with their 59 labels reduced to the parser's parts."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat

from mien.core.limits import Limits
from mien.core.parsing import Part
from mien.evaluation.image_sets import is_held_back_ccp
from mien.media.folders import children
from mien.media.images import decode_image
from mien.media.resizing import resize, resize_labels
from mien_training.parser.photos import Photo

PHOTO_HEIGHT = 320

# Any other label is upper clothing, as hats and scarves are clothing in LIP.
_LABELS_OF_PART = {
    Part.BACKGROUND: "null",
    Part.HAIR: "hair",
    Part.SKIN: "skin bracelet earrings glasses ring sunglasses watch",
    Part.SHOES: "boots clogs flats heels loafers pumps sandals shoes sneakers wedges",
    Part.LOWER_CLOTHES: "jeans leggings panties pants shorts skirt socks stockings tights",
    Part.CARRIED: "accessories bag purse wallet",
}


def read_ccp(root: Path) -> tuple[list[Photo], list[Photo]]:
    """The training photos and the held-back ones."""
    part_of = {name: part for part, names in _LABELS_OF_PART.items() for name in names.split()}
    annotations = children(root / "annotations" / "pixel-level")
    names = [name[0] for name in loadmat(root / "label_list.mat")["label_list"][0]]
    table = np.array([part_of.get(name, Part.UPPER_CLOTHES) for name in names], np.uint8)
    train: list[Photo] = []
    held_back: list[Photo] = []
    for path in annotations:
        parts = table[loadmat(path)["groundtruth"]]
        if not parts.any():
            continue
        with (root / "photos" / f"{path.stem}.jpg").open("rb") as file:
            pixels = decode_image(file, Limits())
        size = PHOTO_HEIGHT, parts.shape[1] * PHOTO_HEIGHT // parts.shape[0]
        photo = Photo(resize(pixels, *size), resize_labels(parts, *size))
        (held_back if is_held_back_ccp(path) else train).append(photo)
    return train, held_back
