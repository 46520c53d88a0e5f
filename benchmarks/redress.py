"""Builds the synthetic re-dressed Market-1501, in whose queries only hair and skin are left."""

from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image
from scipy.ndimage import distance_transform_edt

from mien.core.parsing import Part
from mien.evaluation.image_sets import market1501
from mien.evaluation.inputs import CropReader
from mien_training.data.backgrounds import Backgrounds
from mien_training.parser.teacher import TEACHER, label

# What is replaced, and the part of another person that takes its place.
REPLACEMENTS = {
    Part.UPPER_CLOTHES: Part.UPPER_CLOTHES,
    Part.LOWER_CLOTHES: Part.LOWER_CLOTHES,
    Part.SHOES: Part.SHOES,
    Part.CARRIED: Part.UPPER_CLOTHES,
}
LEAST_DONOR_PIXELS = {Part.UPPER_CLOTHES: 300, Part.LOWER_CLOTHES: 300, Part.SHOES: 30}
RIM = np.ones((5, 5), np.uint8)  # two pixels on every side


def inner(region):
    return cv2.erode(region.astype(np.uint8), np.ones((3, 3)))


def fabric(pixels, garment):
    """The garment's bounding box, with whatever else it holds replaced by the nearest cloth."""
    x, y, width, height = cv2.boundingRect(inner(garment))
    nearest = distance_transform_edt(
        inner(garment) == 0, return_distances=False, return_indices=True
    )
    return pixels[*nearest][y : y + height, x : x + width]


def main(market: Path, parser_run: Path, backgrounds: Path, out: Path):
    """Parts are cut by the parser's DINOv2 teacher, not by the parser that is served.

    Give `backgrounds` that no model was trained on.
    """
    queries, read = market1501(market).protocols["same clothes"].queries, CropReader(market)
    pixels = [read(shot.path).pixels for shot in queries]
    parts = list(label(parser_run / TEACHER, pixels))
    people = np.array([shot.person for shot in queries])
    donors = {
        part: np.array([inner(own == part).sum() >= least for own in parts])
        for part, least in LEAST_DONOR_PIXELS.items()
    }
    (out / "query").mkdir(parents=True)
    for folder in ("bounding_box_train", "bounding_box_test"):
        (out / folder).symlink_to((market / folder).resolve())
    random, places = np.random.default_rng(0), Backgrounds(backgrounds)
    for shot, crop, own in zip(queries, pixels, parts, strict=True):
        dressed = places(random, *own.shape).copy()
        for part, replacement in REPLACEMENTS.items():
            region = cv2.dilate((own == part).astype(np.uint8), RIM)
            x, y, width, height = cv2.boundingRect(region)
            donor = random.choice(np.flatnonzero(donors[replacement] & (people != shot.person)))
            if width:
                cloth = fabric(pixels[donor], parts[donor] == replacement)
                inside = region[y : y + height, x : x + width] > 0
                dressed[region > 0] = cv2.resize(cloth, (width, height))[inside]
        kept = np.isin(own, (Part.HAIR, Part.SKIN))
        dressed[kept] = crop[kept]
        Image.fromarray(dressed).save(out / "query" / f"{shot.path.name.split('.')[0]}.png")


if __name__ == "__main__":
    typer.run(main)
