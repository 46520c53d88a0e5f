"""Commands that ask a running service who someone is."""

from pathlib import Path
from typing import Annotated

import typer

from mien.cli import common
from mien.cli.answers import print_answer, verdict
from mien.cli.common import (
    ApiKey,
    AsJson,
    BoxText,
    Clothes,
    Data,
    ExistingPath,
    StrangerRate,
    Time,
    Url,
)
from mien.cli.folders import packed

app = typer.Typer()
Mask = Annotated[Path | None, typer.Option(exists=True, help="A LIP label PNG.")]


@app.command()
def query(
    file: ExistingPath,
    top_k: int = 10,
    clothes: Clothes = "auto",
    stranger_rate: StrangerRate = None,
    box: BoxText = None,
    time: Time = None,
    mask: Mask = None,
    camera: str | None = None,
    covariate: str | None = None,
    as_json: AsJson = False,
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Who is in this picture, video, or archive, array or folder of silhouettes?"""
    with common.connect(data, url, key) as client, packed(file) as upload:
        answer = client.query(
            upload,
            top_k=top_k,
            clothes=clothes,
            stranger_rate=stranger_rate,
            box=box,
            time=time,
            mask=mask,
            camera=camera,
            covariate=covariate,
        )
    (common.print_json if as_json else print_answer)(answer)


@app.command()
def verify(
    first: ExistingPath,
    second: ExistingPath,
    clothes: Clothes = "auto",
    stranger_rate: StrangerRate = None,
    as_json: AsJson = False,
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Do two files show the same person?"""
    with common.connect(data, url, key) as client, packed(first) as one, packed(second) as other:
        result = client.verify(one, other, clothes=clothes, stranger_rate=stranger_rate)
    if as_json:
        common.print_json(result)
    else:
        print(f"{verdict(result)} (score {result.score:.3f}, threshold {result.threshold:.3f})")


@app.command()
def embed(
    file: ExistingPath,
    box: BoxText = None,
    mask: Mask = None,
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Print a picture's or a walk's vectors, as JSON."""
    with common.connect(data, url, key) as client, packed(file) as upload:
        common.print_json(client.embed(upload, box=box, mask=mask))
