"""The shipped image models on Market-1501, plain and re-dressed: ranking, and "unknown"."""

from pathlib import Path

import typer

from benchmarks.common import cached_vectors, print_row
from mien.embedding.bundle import SHIPPED
from mien.evaluation.image_sets import market1501
from mien.evaluation.inputs import CropReader
from mien.evaluation.measure import labelled
from mien.evaluation.models import bundle_model
from mien.evaluation.open_set import open_set


def measure(space, market, redressed):
    model = bundle_model(SHIPPED / space, CropReader(market))

    def embedded(shots):
        return labelled(shots, cached_vectors(space, shots, lambda: model.embed_shots(shots)))

    gallery = embedded(market1501(market).protocols["same clothes"].gallery)
    for name, root in (("same clothes", market), ("re-dressed (synthetic)", redressed)):
        protocol = market1501(root).protocols["same clothes"]
        queries = embedded(protocol.queries)
        ranking = protocol.score(queries.vectors, gallery.vectors)
        print_row(space, name, "rank-1, mAP", ranking.rank1, ranking.mean_ap)
        for people, draws in ((1, 300), (10, 40), (100, 6), (375, 3)):
            result = open_set(gallery, queries, people, model.calibration, 0.01, draws)
            print_row(
                space,
                name,
                people,
                "strangers, enrolled accepted",
                result.strangers_accepted,
                result.enrolled_accepted,
            )


def main(market: Path, redressed: Path, model: list[str] = ("same", "changed")):
    for space in model:
        measure(space, market, redressed)


if __name__ == "__main__":
    typer.run(main)
