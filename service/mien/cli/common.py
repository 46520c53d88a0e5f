"""Options and output that commands share."""

import csv
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from mien.core.errors import BadInput

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.progress import Progress

    from mien.client import Client
    from mien.schemas import Job

Data = Annotated[Path | None, typer.Option(help="The data folder (MIEN_DATA).", show_default=False)]
Url = Annotated[
    str | None, typer.Option(help="The service (MIEN_URL).", show_default="http://127.0.0.1:8000")
]
ApiKey = Annotated[
    str | None,
    typer.Option("--key", help="MIEN_API_KEY is safer.", show_default="the data folder's"),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
Clothes = Annotated[
    Literal["auto", "changed", "same"],
    typer.Option(help="`auto` uses every cue; `changed` never the clothes."),
]
StrangerRate = Annotated[float | None, typer.Option(help="Stricter than the service's.")]
Time = Annotated[float | None, typer.Option(help="The second of a video at which --box applies.")]
BoxText = Annotated[str | None, typer.Option(help="x,y,width,height of the person.")]
Force = Annotated[bool, typer.Option("--force", help="Switch even if it is clearly worse.")]
ExistingPath = Annotated[Path, typer.Argument(exists=True)]
ExistingFolder = Annotated[Path, typer.Argument(exists=True, file_okay=False)]


def connect(data: Path | None, url: str | None, key: str | None) -> Client:
    from mien.client import Client
    from mien.settings import load_settings

    settings = load_settings(data=data, url=url, api_key=key)
    if not (key := settings.known_key()):
        raise BadInput(
            f"There is no key in {settings.key_file}. Set MIEN_API_KEY, or give its --data."
        )
    return Client(settings.service_url, key)


def progress_bar() -> Progress:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


def watch(client: Client, submit: Callable[[], str]) -> Job:
    """Starts a job, and shows its progress until it ends."""
    with progress_bar() as bar:
        task = bar.add_task("Uploading and checking", total=None)
        return client.wait(
            submit(),
            lambda job: bar.update(task, description=job.status, total=1, completed=job.progress),
        )


def print_json(value: Any) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2))


def _shown(cell: object) -> str:
    return "" if cell is None else str(round(cell, 2) if isinstance(cell, float) else cell)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(
        *(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False
    )
    for row in rows:
        table.add_row(*(Text(_shown(cell)) for cell in row))  # never markup
    Console(width=10_000).print(table)  # a folded cell could not be copied or piped


def print_csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def as_text(cell: object) -> object:
        """A spreadsheet would run a name that starts like a formula."""
        text = str(cell) if isinstance(cell, Path) else cell
        return f"'{text}" if isinstance(text, str) and text.startswith(tuple("=+-@\t\r")) else text

    csv.writer(sys.stdout, lineterminator="\n").writerows(
        map(as_text, r) for r in (headings, *rows)
    )


def print_records(records: Iterable[BaseModel], fields: Sequence[str], as_json: bool) -> None:
    if as_json:
        print_json(list(records))
    else:
        print_table(fields, ([getattr(record, field) for field in fields] for record in records))
