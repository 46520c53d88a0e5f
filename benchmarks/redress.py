"""Builds the synthetic re-dressed Market-1501: each query gets another person's clothes."""

from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image
from scipy.ndimage import distance_transform_edt

from mien.core.parsing import Part
from mien.evaluation.image_sets import market1501
from mien.evaluation.inputs import CropReader
from mien_training.parser.teacher import teacher_chances

GARMENTS = (Part.UPPER_CLOTHES, Part.LOWER_CLOTHES)
LEAST_DONOR_PIXELS = 300


def fabric(pixels, garment):
    """The garment's bounding box, with whatever else it holds replaced by the nearest cloth."""
    inner = cv2.erode(garment.astype(np.uint8), np.ones((3, 3)))
    x, y, width, height = cv2.boundingRect(inner)
    nearest = distance_transform_edt(inner == 0, return_distances=False, return_indices=True)
    return pixels[*nearest][y : y + height, x : x + width]


def main(market: Path, parser_run: Path, out: Path):
    """Clothes are cut by the parser's DINOv2 teacher, not by the parser that is served."""
    queries, read = market1501(market).protocols["same clothes"].queries, CropReader(market)
    pixels = np.stack([read(shot.path).pixels for shot in queries])
    parts = teacher_chances(parser_run, pixels).argmax(1)
    people = np.array([shot.person for shot in queries])
    dressed = np.all(
        [(parts == garment).sum((1, 2)) >= LEAST_DONOR_PIXELS for garment in GARMENTS], 0
    )
    (out / "query").mkdir(parents=True)
    for folder in ("bounding_box_train", "bounding_box_test"):
        (out / folder).symlink_to((market / folder).resolve())
    random = np.random.default_rng(0)
    for shot, crop, own in zip(queries, pixels.copy(), parts, strict=True):
        donor = random.choice(np.flatnonzero(dressed & (people != shot.person)))
        for garment in GARMENTS:
            x, y, width, height = cv2.boundingRect((own == garment).astype(np.uint8))
            if width:
                cloth = cv2.resize(fabric(pixels[donor], parts[donor] == garment), (width, height))
                crop[own == garment] = cloth[(own == garment)[y : y + height, x : x + width]]
        Image.fromarray(crop).save(out / "query" / f"{shot.path.name.split('.')[0]}.png")


if __name__ == "__main__":
    typer.run(main)
