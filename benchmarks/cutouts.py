"""Penn-Fudan's people: how well the parser outlines them, and whether backgrounds sway a score."""

from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image

from benchmarks.common import print_row
from mien.core.box import Box
from mien.core.observation import Crop
from mien.core.parsing import Part
from mien.embedding.embedder import Embedder
from mien.media.folders import children
from mien.media.resizing import resize
from mien.models.bundle import MODEL, SHIPPED, Bundle
from mien.models.session import Session
from mien.vision.parser import Parser

SIZE = (256, 128)
VIEWS = {
    "as they are": lambda pixels: pixels,
    "grey": lambda pixels: np.dstack([cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)] * 3),
    "dark": lambda pixels: pixels // 4,
    "64 pixels high": lambda pixels: resize(pixels, 64, round(64 * pixels.shape[1] / len(pixels))),
}


def scenes(root):
    """Each photo, with a number for each person's pixels."""
    for path in children(root / "PNGImages"):
        mask = np.asarray(Image.open(root / "PedMasks" / f"{path.stem}_mask.png"))
        yield np.asarray(Image.open(path).convert("RGB")), mask


def people_in(pixels, mask):
    for number in np.unique(mask)[1:]:
        own = (mask == number).astype(np.uint8)
        box = Box(*cv2.boundingRect(own))
        yield np.ascontiguousarray(box.cut(pixels)), box.cut(own)


def empty_places(pixels, mask):
    """Upright strips in which nobody is labelled."""
    height = min(len(pixels), 300)
    for left in range(0, pixels.shape[1] - height // 2, height // 2):
        strip = np.s_[-height:, left : left + height // 2]
        if not mask[strip].any():
            yield resize(np.ascontiguousarray(pixels[strip]), *SIZE)


def person_iou(parser, pixels, truth):
    found = cv2.resize(parser(pixels).chances[Part.BACKGROUND], truth.shape[::-1]) < 0.5
    return (found & (truth > 0)).sum() / (found | (truth > 0)).sum()


def pasted(person, place):
    pixels, mask = person
    scale = min(0.92 * SIZE[0] / len(mask), SIZE[1] / mask.shape[1])
    height, width = (int(length * scale) for length in mask.shape)
    top, left = (SIZE[0] - height) // 2, (SIZE[1] - width) // 2
    opacity = cv2.resize(mask.astype(np.float32), (width, height))
    scene = place.copy()
    spot = scene[top : top + height, left : left + width]
    spot[:] = cv2.blendLinear(resize(pixels, height, width), spot.copy(), opacity, 1 - opacity)
    return Crop(scene)


def main(pennfudan: Path, models: Path = SHIPPED):
    photos = list(scenes(pennfudan))
    people = [person for photo in photos for person in people_in(*photo)]
    places = [place for photo in photos for place in empty_places(*photo)]
    print(f"{len(people)} people, {len(places)} places")
    parser = Parser(Session(Bundle.load(models / "parser").files[MODEL], 1))
    for name, view in VIEWS.items():
        mean = np.mean([person_iou(parser, view(pixels), mask) for pixels, mask in people])
        print_row("person IoU", name, f"{mean:.3f}")
    for space in ("same", "changed"):
        embed, random = (
            Embedder(Bundle.load(models / space), 1).embed_crop,
            np.random.default_rng(0),
        )
        scores = []
        for number, person in enumerate(people):
            other = people[(number + random.integers(1, len(people))) % len(people)]
            here, there = (places[n] for n in random.choice(len(places), 2, replace=False))
            own = embed(pasted(person, here))
            scores.append([own @ embed(pasted(*pair)) for pair in ((person, there), (other, here))])
        one_person, one_place = np.transpose(scores)
        wins = 100 * float(np.mean(one_person[:, None] > one_place))
        print_row(space, "one person outscores one place (%)", wins)
        print_row(space, "mean scores", f"{one_person.mean():.2f}", f"{one_place.mean():.2f}")


if __name__ == "__main__":
    typer.run(main)
