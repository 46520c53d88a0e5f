"""The CDM + GCA paper's ablation, at one small budget."""

from pathlib import Path

import typer

from benchmarks.common import print_row
from mien.evaluation.image_sets import Protocol, market1501
from mien_training.engine import low_precision
from mien_training.export.reference import TorchEmbedder
from mien_training.recipe import load_recipe
from mien_training.run import Run
from mien_training.train import train

BUDGET = [
    "epochs=1",
    "size=[128,64]",
    "freeze_front=false",
    "blank=[0,0,0]",
    "clothes_chance=0.5",
    "recolour=0",
    "stripes=0",
    "mirror_average=false",
    "loss.identity_weight=0.1",
    "loss.triplet_weight=0.9",
]
VARIANTS = {
    "baseline": (False, False, 0),
    "CDM": (True, False, 0),
    "GCA": (False, True, 0),
    "CDM + GCA": (True, True, 0),
    "CDM + GCA, two stages": (True, True, 0.5),
}
PEOPLE_SHARE = 4  # every fourth test person, which keeps five evaluations affordable


def main(market: Path, redressed: Path, out: Path):
    protocols = [market1501(root).protocols["same clothes"] for root in (market, redressed)]
    people = set(sorted({shot.person for shot in protocols[0].queries})[::PEOPLE_SHARE])
    gallery, *queries = (
        [s for s in shots if s.person in people]
        for shots in (protocols[0].gallery, *(p.queries for p in protocols))
    )
    print_row("variant", "rank-1", "mAP", "re-dressed rank-1", "re-dressed mAP")
    for number, (name, (cdm, gca, first_stage)) in enumerate(VARIANTS.items()):
        switches = [f"cdm={cdm}".lower(), f"gca={gca}".lower(), f"loss.identity_only={first_stage}"]
        recipe = load_recipe("changed", BUDGET + switches).model_copy(
            update={"projection_shrinkage": None}
        )
        train(
            run := Run(folder=out / str(number), recipe=recipe, dataset="market1501", data=market)
        )
        with low_precision():
            embed = TorchEmbedder(run, recipe)
            vectors = embed(gallery)
            rankings = [Protocol(shots, gallery).score(embed(shots), vectors) for shots in queries]
        print_row(
            name, *(figure for ranking in rankings for figure in (ranking.rank1, ranking.mean_ap))
        )


if __name__ == "__main__":
    typer.run(main)
