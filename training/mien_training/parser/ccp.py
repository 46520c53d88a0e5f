"""CCP's labelled street photos, cut and degraded to look like a surveillance camera's crops."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat

from mien.embedding.fusion import resize, resize_labels
from mien.embedding.parsing import PARSER_SIZE, Part
from mien.media.folders import children
from mien.media.images import Pixels, decode_image
from mien.media.limits import Limits
from mien_training.data.image_augmentation import relight

HELD_BACK_EVERY = 10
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


@dataclass(frozen=True)
class Photo:
    pixels: Pixels
    parts: Pixels

    @property
    def box(self) -> tuple[int, ...]:
        return tuple(cv2.boundingRect(self.parts))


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
        (train if int(path.stem) % HELD_BACK_EVERY else held_back).append(photo)
    return train, held_back


def surveillance_crop(random: np.random.Generator, photo: Photo) -> Photo:
    x, y, width, height = photo.box
    rows = height * random.uniform(0.9, 1.25)
    columns = rows * random.uniform(0.36, 0.52)
    middle = x + width / 2 + random.normal(0, 0.07) * columns, y + height * random.normal(0.5, 0.03)
    size = 2 * PARSER_SIZE[1], 2 * PARSER_SIZE[0]
    across = columns / size[0] * random.choice([-1, 1])
    matrix = np.array(
        [[across, 0, middle[0] - across * size[0] / 2], [0, rows / size[1], middle[1] - rows / 2]]
    )
    pixels, parts = (
        cv2.warpAffine(
            layer,
            matrix,
            size,
            flags=method | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for layer, method in ((photo.pixels, cv2.INTER_LINEAR), (photo.parts, cv2.INTER_NEAREST))
    )
    return Photo(
        degrade(random, np.asarray(pixels)), resize_labels(np.asarray(parts), *PARSER_SIZE)
    )


def degrade(random: np.random.Generator, pixels: Pixels) -> Pixels:
    rows = int(random.integers(56, 150))
    small = relight(random, resize(pixels, rows, rows // 2), 1.5)
    _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 96))])
    return resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), *PARSER_SIZE)


def nobody(random: np.random.Generator, photo: Photo) -> Pixels:
    """Street beside the person, or a blank or mottled surface."""
    x, _, width, _ = photo.box
    street = max(photo.pixels[:, :x], photo.pixels[:, x + width :], key=lambda side: side.shape[1])
    if street.shape[1] >= 24 and random.random() < 0.75:
        rows = random.integers(40, PHOTO_HEIGHT // 2)
        top = random.integers(PHOTO_HEIGHT - rows)
        patch = np.rot90(street[top : top + rows], random.choice([0, 0, 1, 2]))
        return degrade(random, np.ascontiguousarray(patch))
    cells = (*random.choice([1, 2, 4, 16, 64], 2), random.choice([1, 3]))
    surface = random.uniform(0, 255, 3) + random.normal(0, random.uniform(0, 60), cells)
    return resize(surface.clip(0, 255).astype(np.uint8), *PARSER_SIZE)
