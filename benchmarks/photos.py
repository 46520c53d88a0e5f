"""Finding the person in real photos: Penn-Fudan, held-back CCP, and Market-1501's query crops."""

import io
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image

from benchmarks.common import print_row
from mien.core.box import Box
from mien.core.errors import BadInput
from mien.core.limits import Limits
from mien.media.folders import children
from mien.vision.intake import Intake
from mien_training.parser.ccp import read_ccp
from tests.support.files import picture

intake = Intake(Limits())


def boxes_in(content):
    try:
        return [intake.read(io.BytesIO(content), "photo").box]
    except BadInput as refusal:
        return refusal.members.get("boxes", [])


def outcome(found, truth):
    if len(found) != 1:
        return "several listed" if found else "nobody"
    return (
        "one, right box"
        if max((found[0].iou(box) for box in truth), default=0) >= 0.5
        else "one, wrong box"
    )


def empty_side(pixels, truth):
    """The wider strip that no labelled person reaches into. Unlabelled ones may."""
    left, right = min(box.x for box in truth), max(box.x + box.width for box in truth)
    return max(pixels[:, :left], pixels[:, right:], key=lambda strip: strip.shape[1])


def main(pennfudan: Path, ccp: Path, market: Path):
    tallies, hits = {}, []

    def tally(name, content, truth):
        found = boxes_in(content)
        tallies.setdefault(name, Counter())[outcome(found, truth)] += 1
        return found

    for path in children(pennfudan / "PNGImages"):
        mask = np.asarray(Image.open(pennfudan / "PedMasks" / f"{path.stem}_mask.png"))
        truth = [Box(*cv2.boundingRect((mask == n).astype(np.uint8))) for n in np.unique(mask)[1:]]
        found = tally(
            f"Penn-Fudan, {'one person' if len(truth) == 1 else 'several people'}",
            path.read_bytes(),
            truth,
        )
        hits += [any(box.iou(other) >= 0.5 for other in found) for box in truth]
        if (strip := empty_side(np.asarray(Image.open(path).convert("RGB")), truth)).shape[
            1
        ] >= 128:
            tally("Penn-Fudan, strips beside the people", picture(strip), [])
    for photo in read_ccp(ccp)[1]:
        tally("CCP, held back", picture(photo.pixels), [Box(*photo.box)])
    for name, counts in tallies.items():
        print_row(
            name, counts.total(), *(f"{kind}: {count}" for kind, count in counts.most_common())
        )
    print_row("Penn-Fudan people found (%)", 100 * float(np.mean(hits)))
    refused = [len(boxes_in(path.read_bytes())) != 1 for path in children(market / "query")]
    print_row("Market-1501 queries refused", sum(refused), len(refused))


if __name__ == "__main__":
    typer.run(main)
