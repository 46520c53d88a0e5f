"""The shipped image models on Market-1501, plain and re-dressed: ranking, and "unknown"."""

from pathlib import Path

import typer

from benchmarks.common import cached_vectors, print_row
from mien.evaluation.image_sets import market1501
from mien.evaluation.inputs import CropReader
from mien.evaluation.measure import labelled
from mien.evaluation.models import bundle_model
from mien.evaluation.open_set import open_set
from mien.models.bundle import SHIPPED, Bundle


def embedded(space, shots, root):
    def compute():
        return bundle_model(SHIPPED / space, CropReader(root)).embed_shots(shots)

    return labelled(shots, cached_vectors(space, shots, compute))


def scored(space, market, queries_from):
    """The ranking, the gallery and the queries."""
    plain, protocol = (market1501(r).protocols["same clothes"] for r in (market, queries_from))
    gallery = embedded(space, plain.gallery, market)
    queries = embedded(space, protocol.queries, queries_from)
    return protocol.score(queries.vectors, gallery.vectors), gallery, queries


def main(market: Path, redressed: Path, model: list[str] = ("same", "changed")):
    for space in model:
        calibration = Bundle.load(SHIPPED / space).manifest.calibration
        for name, root in (("same clothes", market), ("re-dressed (synthetic)", redressed)):
            ranking, gallery, queries = scored(space, market, root)
            print_row(space, name, "rank-1, mAP", ranking.rank1, ranking.mean_ap)
            for people, draws in ((1, 300), (10, 40), (100, 6), (375, 3)):
                result = open_set(gallery, queries, people, calibration, 0.01, draws)
                accepted = result.strangers_accepted, result.enrolled_accepted
                print_row(space, name, people, "strangers, enrolled accepted", *accepted)


if __name__ == "__main__":
    typer.run(main)
