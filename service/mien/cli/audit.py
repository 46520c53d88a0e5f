"""`mien audit`: the log of every search and change."""

import json
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from mien.cli import common
from mien.cli.common import ApiKey, AsCsv, AsJson, Data, Url
from mien.core.errors import BadInput

if TYPE_CHECKING:
    from mien.schemas import Action, AuditEntry

app = typer.Typer()
TABLE_ROWS = 50


def _time(help: str) -> Any:
    return typer.Option(parser=datetime.fromisoformat, metavar="TIME", help=help)


def _table_row(entry: AuditEntry) -> tuple[object, ...]:
    when = f"{entry.at.astimezone():%Y-%m-%d %H:%M:%S}"
    return when, entry.key_name, entry.action, entry.person_id, entry.details.get("decision")


@app.command()
def audit(
    person_id: Annotated[str | None, typer.Option(help="With those merged into them.")] = None,
    key_name: Annotated[str | None, typer.Option(help="The key that acted.")] = None,
    action: Annotated[str | None, typer.Option(help="Such as query, confirm or enrol.")] = None,
    decision: Literal["match", "unknown"] | None = None,
    since: Annotated[datetime | None, _time("Such as 2027-01-31 or 2027-01-31T09:00Z.")] = None,
    until: Annotated[datetime | None, _time("Before this. Local time without a zone.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, show_default=f"{TABLE_ROWS} in a table, or else all")
    ] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Searches and changes, newest first."""
    from mien.schemas import AuditEntry

    if as_json and as_csv:
        raise BadInput("Give --json or --csv, and not both.")
    with common.connect(data, url, key) as client:
        found = client.audit(
            person_id,
            key_name=key_name,
            action=cast("Action | None", action),  # the service names the valid ones
            decision=decision,
            since=since,
            until=until,
        )
        entries = islice(found, limit or (None if as_json or as_csv else TABLE_ROWS))
        if as_json:
            common.print_json(list(entries))
        elif as_csv:
            records = (entry.model_dump(mode="json") for entry in entries)
            rows = (r | {"details": json.dumps(r["details"], ensure_ascii=False)} for r in records)
            common.print_csv(list(AuditEntry.model_fields), (list(row.values()) for row in rows))
        else:
            headings = "at", "key_name", "action", "person_id", "decision"
            common.print_table(headings, map(_table_row, entries))
            if next(found, None):
                typer.echo("There are older entries. Raise --limit, or filter.", err=True)
