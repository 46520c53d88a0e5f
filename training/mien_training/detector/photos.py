"""Photos with boxes around their people."""

from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from mien.core.box import Corners, corners
from mien.core.limits import Limits
from mien.core.pixels import Pixels
from mien.media.folders import children
from mien.media.images import decode_image
from mien.media.resizing import resize

LONG_SIDE = 448
WHOLE, PART, UNTOLD = 1, 0, 0.5  # how much of a person shows
LOWER_LEG, HEAD, UPPER_LEG = 3, 4, 5  # Pascal-Person-Part's labels
Wholeness = NDArray[np.float64]


@dataclass(frozen=True)
class BoxedPhoto:
    pixels: Pixels
    people: Corners = field(default_factory=corners)
    wholeness: Wholeness = field(default_factory=lambda: np.zeros(0))  # of each of them
    unsure: Corners = field(default_factory=corners)  # neither to be found nor to be passed over


def voc_boxes(annotation: Path) -> tuple[Corners, Corners]:
    """The people in a PASCAL VOC file, and those that it calls difficult."""
    people: dict[bool, list[list[float]]] = {False: [], True: []}
    for thing in ElementTree.parse(annotation).iterfind("object[name='person']"):
        edges = (thing.findtext(f"bndbox/{edge}", "") for edge in ("xmin", "ymin", "xmax", "ymax"))
        people[thing.findtext("difficult") == "1"].append([float(edge) for edge in edges])
    return corners(people[False]), corners(people[True])


def _wholeness(people: Corners, parts_file: Path) -> Wholeness:
    """Whole if upright, with a head and lower legs; a part without a head or any leg."""
    if not parts_file.is_file():
        return np.full(len(people), UNTOLD)
    parts, told = np.load(parts_file), []
    for left, top, right, bottom in people.astype(int):
        own, aspect = parts[top:bottom, left:right], (bottom - top) / max(right - left, 1)
        shown = np.bincount(own.ravel(), minlength=UPPER_LEG + 1) > 0.01 * own.size
        if np.count_nonzero(own) < 0.1 * own.size:  # this person has no labels
            told.append(UNTOLD)
        elif shown[HEAD] and (shown[UPPER_LEG] or shown[LOWER_LEG]):
            told.append(WHOLE if shown[LOWER_LEG] and aspect > 1.3 else UNTOLD)
        else:  # legs under a skirt have no label
            told.append(PART if aspect < 2.2 else UNTOLD)
    return np.array(told, float)


def read_photo(path: Path, annotation: Path | None = None, side: int = LONG_SIDE) -> BoxedPhoto:
    with path.open("rb") as file:
        pixels = decode_image(file, Limits())
    scale = min(1, side / max(pixels.shape))
    pixels = resize(pixels, *(round(length * scale) for length in pixels.shape[:2]))
    if not annotation:
        return BoxedPhoto(pixels)
    people, difficult = voc_boxes(annotation)
    wholeness = _wholeness(people, path.parents[1] / "gt_masks" / f"{path.stem}.npy")
    return BoxedPhoto(pixels, people * scale, wholeness, difficult * scale)


def _annotated(pictures: Path, annotations: Path) -> list[tuple[Path, Path]]:
    pairs = ((path, annotations / f"{path.stem}.xml") for path in children(pictures))
    return [(path, annotation) for path, annotation in pairs if annotation.is_file()]


def pascal_files(root: Path) -> list[tuple[Path, Path]]:
    return _annotated(root / "JPEGImages", root / "Annotations")


def inria_files(root: Path, part: str = "TRAIN") -> list[tuple[Path, Path]]:
    """Not everyone in INRIA's photos has a box."""
    folder = root / f"PICTURES_LABELS_{part}"
    return _annotated(folder / "PICTURES", folder / "ANOTATION")
