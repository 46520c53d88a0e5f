"""Commands that train, export, evaluate and explain models. They need no running service."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mien.cli.common import (
    AsJson,
    BoxText,
    Clothes,
    ExistingFolder,
    ExistingPath,
    print_json,
    print_table,
)

app = typer.Typer()
Dataset = Annotated[
    Literal["folder", "market1501", "prcc", "vc-clothes", "ltcc", "casia-b"],
    typer.Option(help="The layout."),
]
Masks = Annotated[
    Path | None, typer.Option(exists=True, help="SCHP's PNGs, in a tree that mirrors the data.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", help="A TOML line that overrides the recipe: gca=false."),
]


@app.command()
def train(
    recipe: Annotated[
        str, typer.Argument(help="A TOML file, or a built-in name such as paper, changed or gait.")
    ],
    data: ExistingFolder,
    out: Annotated[Path, typer.Option(help="The run's folder. The same command resumes it.")],
    dataset: Dataset = "folder",
    masks: Masks = None,
    parser: Annotated[
        Path | None, typer.Option(exists=True, help="A parser bundle of your own.")
    ] = None,
    ccp: Annotated[
        Path | None, typer.Option(exists=True, help="CCP's folder, for the parser recipe.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Train a model."""
    from mien_training.recipe import load_recipe
    from mien_training.run import Run
    from mien_training.train import train

    paths = {"data": data, "masks": masks, "parser": parser, "ccp": ccp}
    resolved: dict[str, Any] = {name: path.resolve() for name, path in paths.items() if path}
    train(Run(folder=out, recipe=load_recipe(recipe, overrides or ()), dataset=dataset, **resolved))


@app.command()
def export(
    run: ExistingFolder,
    out: Annotated[Path, typer.Option(help="The bundle's folder.")],
    int8: Annotated[bool, typer.Option("--int8/--float32", help="int8 is faster on a CPU.")] = True,
) -> None:
    """Write a run's model as a bundle, checked against PyTorch."""
    from mien_training.export.bundles import export
    from mien_training.export.card import write_bundle
    from mien_training.run import Run

    write_bundle(export(Run.load(run), int8), out)
    print(f"Wrote {out}.")


@app.command()
def evaluate(
    data: ExistingFolder,
    dataset: Dataset = "folder",
    model: Annotated[
        Path | None,
        typer.Option(
            exists=True, help="A bundle, or a run to evaluate in PyTorch.", show_default="shipped"
        ),
    ] = None,
    clothes: Clothes = "changed",
    masks: Masks = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the plots.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure CMC, mAP and the open-set curve on labelled data."""
    from mien.evaluation.measure import measure
    from mien.evaluation.models import Model

    if model and (model / "run.json").exists():
        from mien_training.evaluate import torch_model

        chosen: Model | Path | None = torch_model(model, data, masks)
    else:
        chosen = model
    results = measure(data, dataset, chosen, clothes, masks)
    if out:
        from mien.evaluation.plots import save_plots

        save_plots(results, out)
    if as_json:
        print_json(results)
        return
    for headings, rows in results.tables():
        print_table(headings, rows)
        print()


@app.command()
def explain(
    file: ExistingPath,
    out: Annotated[Path, typer.Option(help="The folder for the pictures.")] = Path(),
    model: Annotated[
        Path | None, typer.Option(exists=True, help="A bundle.", show_default="shipped")
    ] = None,
    clothes: Clothes = "changed",
    box: BoxText = None,
) -> None:
    """Save what the model sees: the mask and an activation heat map, or a walk's silhouettes."""
    from mien.core.box import Box
    from mien.embedding.embedder import Embedder
    from mien.embedding.explanation import explain
    from mien.media.png import png
    from mien.models.bundle import SHIPPED, Bundle
    from mien.settings import load_settings
    from mien.vision.intake import Intake

    settings = load_settings()
    observation = Intake(settings).read_path(file, Box.parse(box) if box else None)
    embedder = Embedder(
        Bundle.load(model or SHIPPED / observation.space(clothes)), settings.threads
    )
    out.mkdir(parents=True, exist_ok=True)
    for name, pixels in explain(embedder, observation).items():
        (path := out / f"{file.stem}.{name}.png").write_bytes(png(pixels))
        print(path)


@app.command()
def experiment(
    name: Literal["views", "conditions"],
    data: ExistingFolder,
    out: Annotated[Path, typer.Option(help="Where results go. The same command resumes it.")],
    overrides: Overrides = None,
) -> None:
    """Run one of iLGaCo's two experiments on CASIA-B."""
    from mien_training.incremental.experiments import run_experiment

    print_table(*run_experiment(name, data, out, overrides or ()))
