"""Commands that train, export, evaluate and explain models. They need no running service."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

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
from mien.core.errors import BadInput

app = typer.Typer()
Layout = Literal[
    "folder", "market1501", "prcc", "vc-clothes", "ltcc", "casia-b",
    "cuhk03", "cuhk01", "peta", "ccp", "pa100k", "unlabelled",
]  # fmt: skip
Dataset = Annotated[Layout, typer.Option(help="The layout.")]
Masks = Annotated[
    Path | None, typer.Option(exists=True, help="SCHP's PNGs, in a tree that mirrors the data.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", help="A TOML line that overrides the recipe: gca=false."),
]


def _folder(help: str, *names: str) -> Any:
    return typer.Option(*names, exists=True, file_okay=False, resolve_path=True, help=help)


def _source(text: str, usual_layout: str) -> tuple[str, Path]:
    layout, _, rest = text.partition("=")
    layout, folder = (layout, rest) if rest and layout in get_args(Layout) else (usual_layout, text)
    if not (path := Path(folder).expanduser()).is_dir():
        raise BadInput(f"{path} is not a folder. Give data as FOLDER, or as LAYOUT=FOLDER.")
    return layout, path.resolve()


@app.command()
def train(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[RECIPE] [LAYOUT=]DATA...",
            help="A TOML file or a built-in name such as paper, same or gait, then the data sets.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="The run's folder. The same command resumes it.")],
    start_from: Annotated[
        str | None,
        typer.Option(
            "--from",
            help="A bundle, a run, or a shipped model's name. Without a recipe, it is fine-tuned.",
        ),
    ] = None,
    teacher: Annotated[Path | None, _folder("A bundle or a run, whose vectors to learn.")] = None,
    dataset: Dataset = "folder",
    masks: Masks = None,
    parser: Annotated[Path | None, _folder("A parser bundle of your own.")] = None,
    ccp: Annotated[Path | None, _folder("CCP, for the parser and the detector.")] = None,
    pascal: Annotated[Path | None, _folder("Pascal's parts and boxes, for those two.")] = None,
    inria: Annotated[Path | None, _folder("INRIA Person, for the detector.")] = None,
    backgrounds: Annotated[Path | None, _folder("Pictures of places to paste people on.")] = None,
    overrides: Overrides = None,
) -> None:
    """Train a model, or fine-tune one."""
    from mien_training.fine_tuning import fine_tuning_fields, model_folder
    from mien_training.recipe import build_recipe, is_recipe, recipe_fields
    from mien_training.run import Run, Source
    from mien_training.train import train

    model = model_folder(start_from) if start_from else None
    if model and not (words[1:] and is_recipe(words[0])):
        fields = fine_tuning_fields(model)
    else:
        fields, words = recipe_fields(words[0]), words[1:]
    if not words:
        raise BadInput("Give a folder of data after the recipe.")
    fields |= {key: path for key, path in (("start_from", model), ("teacher", teacher)) if path}
    (layout, data), *more = (_source(word, dataset) for word in words)
    train(
        Run(
            folder=out,
            recipe=build_recipe(fields, overrides or ()),
            dataset=layout,
            data=data,
            more_data=[Source(layout=layout, folder=folder) for layout, folder in more],
            masks=masks and masks.resolve(),
            parser=parser,
            ccp=ccp,
            pascal=pascal,
            inria=inria,
            backgrounds=backgrounds,
        )
    )


@app.command()
def export(
    run: ExistingFolder,
    out: Annotated[Path, typer.Option(help="The bundle's folder.")],
    int8: Annotated[bool, typer.Option("--int8/--float32", help="int8 is faster on a CPU.")] = True,
) -> None:
    """Write a run's model as a bundle, checked against PyTorch."""
    from mien.models.card import write_bundle
    from mien_training.export.bundles import export
    from mien_training.run import Run

    write_bundle(export(Run.load(run), int8), out)
    print(f"Wrote {out}.")


@app.command()
def evaluate(
    data: ExistingFolder,
    dataset: Dataset = "folder",
    models: Annotated[
        list[Path] | None,
        typer.Option(
            "--model",
            exists=True,
            help="A bundle, or a run to evaluate in PyTorch. Several are set side by side.",
            show_default="shipped",
        ),
    ] = None,
    clothes: Clothes = "auto",
    masks: Masks = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the plots.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure each cue's CMC and mAP on labelled data, and the service's answer from all."""
    from mien.evaluation.measure import measure, side_by_side
    from mien.evaluation.models import Model

    def loaded(model: Path) -> Model | Path:
        if not (model / "run.json").exists():
            return model
        from mien_training.evaluate import torch_model

        return torch_model(model, data, masks)

    chosen = [(str(model), loaded(model)) for model in models] if models else [("", None)]
    results = side_by_side(
        {name: measure(data, dataset, model, clothes, masks) for name, model in chosen}
    )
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
        Bundle.load(model or SHIPPED / observation.spaces(clothes)[0]), settings.threads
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
