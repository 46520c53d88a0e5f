"""`mien models`: the model versions of a running service."""

from typing import TYPE_CHECKING, Annotated

import typer

from mien.cli.common import (
    ApiKey,
    AsJson,
    Data,
    ExistingPath,
    Force,
    Url,
    connect,
    print_records,
    watch,
)
from mien.cli.folders import packed
from mien.core.errors import Conflict

if TYPE_CHECKING:
    from mien.schemas import Job

app, models = typer.Typer(), typer.Typer(no_args_is_help=True)
app.add_typer(models, name="models", help="List, install and roll back model versions.")


@models.command("list")
def list_versions(
    as_json: AsJson = False, data: Data = None, url: Url = None, key: ApiKey = None
) -> None:
    """Every version, and which are active."""
    print_records(
        connect(data, url, key).versions(),
        ("version", "active", "origin", "covariate", "replaced", "created_at"),
        as_json,
    )


@models.command()
def install(
    bundle: ExistingPath,
    force: Force = False,
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Switch to a bundle made by `mien export`, unless it is clearly worse on the gallery."""
    with connect(data, url, key) as client, packed(bundle) as archive:
        _report(watch(client, lambda: client.start_install(archive, force=force)))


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
    _report(watch(client, lambda: client.start_activation(version)))


def _report(job: Job) -> None:
    if not job.promoted:
        raise Conflict(job.reason or job.status)
    print(job.reason)
