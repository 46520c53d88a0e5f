"""Commands that manage people, keys, jobs and model versions, through a running service."""

from typing import Annotated, Literal

import typer

from mien.cli.common import ApiKey, AsJson, Data, ExistingPath, Url, connect, print_records
from mien.cli.folders import packed
from mien.errors import Conflict

app = typer.Typer()
people, keys, jobs, models = (typer.Typer(no_args_is_help=True) for _ in range(4))
app.add_typer(people, name="people", help="List, rename, merge and erase people.")
app.add_typer(keys, name="keys", help="Create, list and revoke API keys.")
app.add_typer(jobs, name="jobs", help="List and cancel update jobs.")
app.add_typer(models, name="models", help="List, install and roll back model versions.")


@people.command("list")
def list_people(
    as_json: AsJson = False, data: Data = None, url: Url = None, key: ApiKey = None
) -> None:
    """Everyone, with their sample counts."""
    print_records(connect(data, url, key).people(), ("person_id", "sample_count"), as_json)


@people.command()
def rename(
    person_id: str, new_id: str, data: Data = None, url: Url = None, key: ApiKey = None
) -> None:
    """Give a person another id."""
    connect(data, url, key).rename(person_id, new_id)


@people.command()
def merge(
    person_id: str, into: str, data: Data = None, url: Url = None, key: ApiKey = None
) -> None:
    """Move a person's samples to another person."""
    connect(data, url, key).merge(person_id, into)


@people.command()
def delete(person_id: str, data: Data = None, url: Url = None, key: ApiKey = None) -> None:
    """Erase a person for good."""
    connect(data, url, key).delete_person(person_id)


@keys.command("list")
def list_keys(
    as_json: AsJson = False, data: Data = None, url: Url = None, key: ApiKey = None
) -> None:
    """Every key, live or revoked."""
    print_records(
        connect(data, url, key).list_keys(), ("name", "role", "created_at", "revoked_at"), as_json
    )


@keys.command()
def create(
    name: str,
    role: Literal["query", "enrol", "admin"] = "query",
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Print a new key. It is not shown again."""
    print(connect(data, url, key).create_key(name, role).key)


@keys.command()
def revoke(name: str, data: Data = None, url: Url = None, key: ApiKey = None) -> None:
    """Stop a key from working."""
    connect(data, url, key).revoke_key(name)


@jobs.command("list")
def list_jobs(
    as_json: AsJson = False, data: Data = None, url: Url = None, key: ApiKey = None
) -> None:
    """The newest jobs."""
    print_records(
        connect(data, url, key).jobs(),
        ("job_id", "covariate", "method", "status", "promoted"),
        as_json,
    )


@jobs.command()
def cancel(job_id: str, data: Data = None, url: Url = None, key: ApiKey = None) -> None:
    """Stop a job. Its samples are still enrolled."""
    connect(data, url, key).cancel(job_id)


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
