"""The CDM + GCA paper's ablation, at one small budget."""

from pathlib import Path

import typer

from benchmarks.common import print_row
from mien.evaluation.image_sets import Protocol, market1501
from mien_training.engine import low_precision
from mien_training.export.reference import TorchEmbedder
from mien_training.recipe import build_recipe
from mien_training.run import Run
from mien_training.train import train

BUDGET = {
    "kind": "image",
    "epochs": 1,
    "validation_people": 40,
    "blocks": (2, 2, 2, 1),
    "clothes_chance": 0.5,
    "erase": 0.2,
    "relight": 0.3,
    "optimiser": {"name": "adamw", "rate": 1e-3, "weight_decay": 0.25},
}
LOSS = {
    "identity_weight": 0.1,
    "triplet_weight": 0.9,
    "label_smoothing": 0.1,
    "cosine_scale": 20,
    "cosine_margin": 0.05,
}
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
        loss = LOSS | {"identity_only": first_stage}
        recipe = build_recipe(BUDGET | {"cdm": cdm, "gca": gca, "loss": loss})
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
