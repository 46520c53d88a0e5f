"""Finding people in real photos, beside Intel's detector, and judging crops."""

import contextlib
import io
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from benchmarks import intel
from benchmarks.common import print_row
from mien.core.box import Box
from mien.core.errors import BadInput
from mien.core.limits import Limits
from mien.media.folders import children
from mien.vision.intake import Intake
from mien_training.detector.photos import inria_files, voc_boxes

CROPS = 1000  # of each folder
intake = Intake(Limits())


def pixels_of(path):
    return np.asarray(Image.open(path).convert("RGB"))


def penn_fudan(root):
    for path in children(root / "PNGImages"):
        mask = np.asarray(Image.open(root / "PedMasks" / f"{path.stem}_mask.png"))
        yield path, [Box(*cv2.boundingRect(np.uint8(mask == n))) for n in np.unique(mask)[1:]]


def inria(root, part="TEST"):
    for path, annotation in inria_files(root, part):
        yield path, [Box.around(edges) for edges in np.vstack(voc_boxes(annotation))]


def ap50(truths, finds):
    """For each photo: its true boxes; and the boxes that were found, each with its chance."""

    def annotations(photos):
        rows = (
            {"image_id": n, "bbox": list(box), "area": box.area, "score": float(chance)}
            for n, own in enumerate(photos)
            for box, chance in own
        )
        coco = COCO()
        coco.dataset = {
            "images": [{"id": n} for n in range(len(photos))],
            "categories": [{"id": 1}],
            "annotations": [
                row | {"id": n, "category_id": 1, "iscrowd": 0} for n, row in enumerate(rows, 1)
            ],
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):
        truth = annotations([[(box, 1) for box in own] for own in truths])
        scorer = COCOeval(truth, annotations(finds), "bbox")
        scorer.evaluate()
        scorer.accumulate()
        scorer.summarize()
    return 100 * float(scorer.stats[1])


def boxed(edges, chances, *_):
    return list(zip(map(Box.around, edges), chances, strict=True))


def answered(path):
    """What POST /identify lists."""
    with path.open("rb") as file:
        return [seen.box for seen in intake.people_in_photo(file)[0]]


def outcome(path, part=None):
    """What POST /query makes of a crop, or of the upper `part` of it as a `box`."""
    width, height = Image.open(path).size
    try:
        seen = intake.read_path(path, part and Box(0, 0, width, round(part * height)))
    except BadInput:
        return "refused"
    if seen.poor:
        return "poor"
    return "taken" if part or seen.box == (0, 0, width, height) else "cut again"


def main(pennfudan: Path, inria_root: Path, detector: Path, crops: list[Path]):
    """DETECTOR is Intel's .xml file. CROPS are folders with a person in each picture."""
    peer = intel.Detector(detector)
    print_row("", "AP50: Mien", "Intel", "Listed by /identify (%)", "Others listed, a photo")
    for name, photos in (("Penn-Fudan", penn_fudan(pennfudan)), ("INRIA", inria(inria_root))):
        paths, truths = zip(*photos, strict=True)
        ours = [boxed(*intake.detector(pixels_of(path))) for path in paths]
        theirs = [boxed(*peer(pixels_of(path)[..., ::-1])) for path in paths]
        listed = list(map(answered, paths))
        hits = [
            any(box.iou(other) >= 0.5 for other in found)
            for truth, found in zip(truths, listed, strict=True)
            for box in truth
        ]
        others = f"{(sum(map(len, listed)) - sum(hits)) / len(paths):.2f}"
        print_row(name, ap50(truths, ours), ap50(truths, theirs), 100 * np.mean(hits), others)
    for folder in crops:
        paths = sorted(path for path in children(folder) if path.suffix in (".jpg", ".bmp", ".png"))
        paths = paths[:: max(1, len(paths) // CROPS)][:CROPS]
        for name, part in (("whole", None), ("upper half", 0.5), ("head and shoulders", 0.25)):
            counts = Counter(outcome(path, part) for path in paths)
            shares = (f"{kind}: {100 * n / len(paths):.1f}%" for kind, n in counts.most_common())
            print_row(folder, name, len(paths), *shares)


if __name__ == "__main__":
    typer.run(main)
