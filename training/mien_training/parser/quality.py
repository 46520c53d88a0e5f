"""The parser's IoU on CCP photos that neither it nor its teacher saw."""

from pathlib import Path

import numpy as np

from mien.core.parsing import Part
from mien.vision.parser import Parser
from mien_training.parser.ccp import read_ccp
from mien_training.parser.photos import surveillance_crop

GROUPS = {
    "person": list(Part)[1:],
    "clothes": [Part.UPPER_CLOTHES, Part.LOWER_CLOTHES],
    "hair": [Part.HAIR],
    "skin": [Part.SKIN],
    "shoes": [Part.SHOES],
}


def parser_figures(parser: Parser, ccp: Path) -> dict[str, float]:
    random = np.random.default_rng(0)
    crops = [surveillance_crop(random, photo) for photo in read_ccp(ccp)[1] * 3]
    truth = np.stack([crop.parts for crop in crops])
    likeliest = np.stack([parser(crop.pixels).chances.argmax(0) for crop in crops])
    figures = {}
    for name, parts in GROUPS.items():
        wanted, found = np.isin(truth, parts), np.isin(likeliest, parts)
        figures[f"{name} IoU, held-back CCP"] = float(
            (wanted & found).sum() / max(int((wanted | found).sum()), 1)
        )
    return figures
