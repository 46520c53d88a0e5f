"""The shipped picture models on Market-1501, plain and re-dressed: each cue, and all of them."""

from pathlib import Path

import typer

from benchmarks.common import cached_vectors, calibrations, print_row
from mien.core.spaces import PICTURE_SPACES
from mien.evaluation.image_sets import market1501
from mien.evaluation.inputs import CropReader
from mien.evaluation.measure import labelled
from mien.evaluation.models import bundle_model
from mien.evaluation.open_set import open_set
from mien.models.bundle import SHIPPED

PROTOCOL = "same clothes"
EVERYONE = 750


def embedded(shots, read=None, condition=""):
    """`condition` names what `read` does to a picture."""

    def vectors(space):
        model = bundle_model(SHIPPED / space, read or CropReader(Path()))
        return cached_vectors(space, (shots, condition), lambda: model.embed_shots(shots))

    return labelled(shots, {space: vectors(space) for space in PICTURE_SPACES["auto"]})


def sides(market, queries_from):
    """The gallery and the queries."""
    plain, other = (market1501(root).protocols[PROTOCOL] for root in (market, queries_from))
    return embedded(plain.gallery), embedded(other.queries)


def main(market: Path, redressed: Path):
    for name, root in (("same clothes", market), ("re-dressed (synthetic)", redressed)):
        gallery, queries = sides(market, root)
        for space, vectors in queries.vectors.items():
            ranking = market1501(root).protocols[PROTOCOL].score(vectors, gallery.vectors[space])
            print_row(name, space, "rank-1, mAP", ranking.rank1, ranking.mean_ap)
        for clothes, spaces in PICTURE_SPACES.items():
            result = open_set(gallery, queries, EVERYONE, calibrations(spaces), 0.01, draws=1)
            print_row(name, f"clothes={clothes}", "rank-1 of the answer", result.rank1)


if __name__ == "__main__":
    typer.run(main)
