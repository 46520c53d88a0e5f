"""`mien models import`: someone else's network as the `same` model."""

import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from mien.cli.common import ApiKey, Data, Force, Url
from mien.cli.models import install
from mien.core.errors import BadInput, naming

Channels = Annotated[
    tuple[float, float, float] | None,
    typer.Option(help="For each channel, on a scale of 0 to 255.", show_default="the preset's"),
]


def import_model(
    network: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="An ONNX file, or OpenVINO's .xml.")
    ],
    preset: Annotated[
        Literal["torchreid", "fastreid", "openvino"],
        typer.Option(help="What exported it, which says how its input is prepared."),
    ],
    size: Annotated[
        tuple[int, int] | None,
        typer.Option(help="Height and width.", show_default="the graph's, or 256 128"),
    ] = None,
    channels: Annotated[
        Literal["rgb", "bgr"] | None, typer.Option(show_default="the preset's")
    ] = None,
    mean: Channels = None,
    std: Channels = None,
    calibrate_on: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="A folder per person.", show_default="the gallery"
        ),
    ] = None,
    trained_on: Annotated[str, typer.Option(help="For the model's card.")] = "",
    terms: Annotated[str, typer.Option(help="For the model's card.")] = "Not stated.",
    out: Annotated[
        Path | None, typer.Option(help="Write the bundle here, and do not install it.")
    ] = None,
    force: Force = False,
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Switch `clothes=same` to your own re-identification network."""
    from mien.evaluation.models import calibrate_on_folder
    from mien.models.card import write_bundle
    from mien.models.importing import PRESETS, import_network

    if min(*std or (1,), *size or (1,)) <= 0:
        raise BadInput("--std and --size take numbers above zero.")
    given: dict[str, Any] = {"channels": channels, "mean": mean, "std": std}
    preprocessing = PRESETS[preset].model_copy(update={k: v for k, v in given.items() if v})
    trained_on = trained_on or f"the data of the imported network {network.stem}"
    with naming(str(network)):
        bundle = import_network(network, preprocessing, size, trained_on, terms)
    if calibrate_on:
        bundle.manifest.calibration = calibrate_on_folder(bundle, calibrate_on)
    if out:
        write_bundle(bundle, out)
        print(f"Wrote {out}.")
        return
    with tempfile.TemporaryDirectory() as folder:
        write_bundle(bundle, Path(folder))
        install(Path(folder), force, data=data, url=url, key=key)
