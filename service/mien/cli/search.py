"""Commands that ask a running service who someone is."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import common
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

if TYPE_CHECKING:
    from mien.schemas import Answer

app = typer.Typer()
Mask = Annotated[Path | None, typer.Option(exists=True, help="A LIP label PNG.")]
WHY = {
    "below_threshold": "",
    "nothing_to_compare": ": no enrolled sample is of this kind and passes the filters",
    "poor_input": ": it does not show a whole person clearly",
    "ambiguous": ": two people score almost alike",
}


def print_answer(answer: "Answer") -> None:
    verdict = f"match: {answer.matches[0].person_id}" if answer.decision == "match" else "unknown"
    verdict += WHY[answer.reason] if answer.reason else f", by {' and '.join(answer.cues)}"
    if answer.damaged:
        print(f"The video is damaged; {answer.seconds:g} seconds of it were used.")
    print(f"{verdict} (threshold {answer.threshold:.3f}, model {answer.model_version})")
    rows = ((match.person_id, f"{match.score:.3f}", match.sample_id) for match in answer.matches)
    common.print_table(("person_id", "score", "sample_id"), rows)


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
        print(f"{result.decision} (score {result.score:.3f}, threshold {result.threshold:.3f})")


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
