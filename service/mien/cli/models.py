"""`mien models`: the model versions of a running service."""

from typing import Annotated

import typer

from mien.cli.common import ApiKey, AsJson, Data, ExistingPath, Url, connect, print_records
from mien.cli.folders import packed
from mien.core.errors import Conflict

app, models = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(models, name="models", help="List, install and roll back model versions.")


@models.command("list")
def list_versions(
    as_json: AsJson = False, data: Data = None, url: Url = None, key: ApiKey = None
) -> None:
    """Every version, and which are active."""
    print_records(
        connect(data, url, key).versions(),
        ("version", "active", "origin", "replaced", "created_at"),
        as_json,
    )


@models.command()
def install(bundle: ExistingPath, data: Data = None, url: Url = None, key: ApiKey = None) -> None:
    """Switch to a bundle made by `mien export`."""
    with packed(bundle) as archive:
        print(f"{connect(data, url, key).install(archive).version} is active.")


@models.command()
def rollback(
    version: Annotated[
        str, typer.Argument(help="A version such as gait-3, or a model's name for one step back.")
    ],
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Make another version active."""
    client = connect(data, url, key)
    for active in (known for known in client.versions() if known.active and known.model == version):
        if active.replaced is None:
            raise Conflict(f"{active.version} is the first version, so there is none to return to.")
        version = active.replaced
    print(f"{client.activate(version).version} is active.")
