"""The parser's IoU on CCP photos that neither it nor its teacher saw."""

from pathlib import Path

import numpy as np

from mien.embedding.parsing import LIP_CLASS_OF_PART, Parser, Part
from mien_training.parser.ccp import read_ccp, surveillance_crop

GROUPS = {
    "clothes": [Part.UPPER_CLOTHES, Part.LOWER_CLOTHES],
    "hair": [Part.HAIR],
    "skin": [Part.SKIN],
    "shoes": [Part.SHOES],
}


def parser_figures(parser: Parser, ccp: Path) -> dict[str, float]:
    random = np.random.default_rng(0)
    crops = [surveillance_crop(random, photo) for photo in read_ccp(ccp)[1] * 3]
    truth = np.stack([crop.parts for crop in crops])
    labels = np.stack([parser(crop.pixels).lip_labels() for crop in crops])
    figures = {}
    for name, parts in GROUPS.items():
        wanted, found = np.isin(truth, parts), np.isin(labels, LIP_CLASS_OF_PART[parts])
        figures[f"{name} IoU, held-back CCP"] = float(
            (wanted & found).sum() / max((wanted | found).sum(), 1)
        )
    return figures
