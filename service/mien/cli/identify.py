"""`mien identify`: who appears in photos and videos, and when."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli import common
from mien.cli.answers import HEADINGS, matched_id, print_answer, rows
from mien.cli.common import ApiKey, AsCsv, AsJson, Clothes, Data, StrangerRate, Url
from mien.core.errors import BadInput, MienError, Unavailable
from mien.media.folders import files_under, is_note

if TYPE_CHECKING:
    from mien.client import Client
    from mien.schemas import Identification

app = typer.Typer()


def _files(paths: list[Path]) -> Iterator[tuple[Path, Path]]:
    """Each with its name under the folder that was given."""
    for path in paths:
        if path.is_dir():
            yield from ((f, f.relative_to(path)) for f in files_under(path) if not is_note(f))
        else:
            yield path, Path(path.name)


def _annotate(file: Path, result: Identification, stem: Path) -> None:
    import numpy as np

    from mien.media.annotation import Mark, annotate_photo, annotate_video
    from mien.settings import load_settings

    marks = [
        Mark(
            f"{number} {matched_id(seen) or 'unknown'}",
            seen.decision == "match",
            [point.time for point in seen.path] if seen.path else [0],
            np.array([point.box for point in seen.path] if seen.path else [seen.box], float),
        )
        for number, seen in enumerate(result.people, 1)
    ]
    annotate, suffix = (annotate_video, "mp4") if result.seconds else (annotate_photo, "jpg")
    stem.parent.mkdir(parents=True, exist_ok=True)
    with file.open("rb") as content:
        annotate(content, marks, Path(f"{stem}.annotated.{suffix}"), load_settings())


def _identified(client: Client, file: Path, **options: object) -> Identification:
    with common.progress_bar() as bar:
        task = bar.add_task("Identifying", total=None)
        return client.identify(
            file,
            on_progress=lambda job: bar.update(task, total=1, completed=job.progress),
            **options,  # type: ignore[arg-type]
        )


@app.command()
def identify(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Photos, videos or folders.")],
    top_k: int = 10,
    clothes: Clothes = "auto",
    stranger_rate: StrangerRate = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    annotate: Annotated[
        Path | None, typer.Option(file_okay=False, help="A folder for copies with boxes and names.")
    ] = None,
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Who appears in these photos and videos, and when?"""
    files, results = list(_files(paths)), {}
    if as_json and as_csv:
        raise BadInput("Give --json or --csv, and not both.")
    if not files:
        raise BadInput("There is no photo or video there.")
    if annotate and len({name for _, name in files}) < len(files):
        raise BadInput("Two files have one name. Give the folder that holds them both.")
    with common.connect(data, url, key) as client:
        for file, name in files:
            try:
                results[file] = result = _identified(
                    client, file, top_k=top_k, clothes=clothes, stranger_rate=stranger_rate
                )
            except MienError as error:
                print(f"Error: {error}", file=sys.stderr)
                if isinstance(error, Unavailable) or error.status in (401, 403):
                    break
                continue
            if not as_json and not as_csv:
                print(f"\n{file}" if len(results) > 1 else file)
                print_answer(result)
            elif result.damaged:
                print(f"{file} is damaged; {result.seconds:g} seconds played.", file=sys.stderr)
            if annotate:
                _annotate(file, result, annotate / name)
    if as_json:
        common.print_json([{"file": str(file), **dict(result)} for file, result in results.items()])
    elif as_csv:
        table = ((file, *row) for file, result in results.items() for row in rows(result))
        common.print_csv(("file", *HEADINGS), table)
    if len(results) < len(dict(files)):
        raise typer.Exit(1)
