"""Commands that manage people, keys and jobs, through a running service."""

from typing import Annotated, Literal

import typer

from mien.cli.common import (
    ApiKey,
    AsJson,
    Data,
    Url,
    connect,
    print_json,
    print_records,
    print_table,
)

app = typer.Typer()
people, keys, jobs = (typer.Typer(no_args_is_help=True) for _ in range(3))
app.add_typer(people, name="people", help="List, rename, merge and erase people.")
app.add_typer(keys, name="keys", help="Create, list and revoke API keys.")
app.add_typer(jobs, name="jobs", help="List and cancel updates and switches of models.")


@app.command()
def duplicates(
    limit: Annotated[int, typer.Option(min=1, max=1000)] = 100,
    as_json: AsJson = False,
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Ids that are likely one person, for `mien people merge`."""
    pairs = connect(data, url, key).duplicates(limit)
    if as_json:
        print_json(pairs)
    elif pairs:
        rows = ((*pair.person_ids, pair.cue, pair.score) for pair in pairs)
        print_table(("person_id", "looks_like", "cue", "score"), rows)
    else:
        print("No two ids look like one person.")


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
        connect(data, url, key).jobs(None),
        ("job_id", "kind", "covariate", "method", "status", "progress", "promoted"),
        as_json,
    )


@jobs.command()
def cancel(job_id: str, data: Data = None, url: Url = None, key: ApiKey = None) -> None:
    """Stop a job. An update's samples are still enrolled."""
    connect(data, url, key).cancel(job_id)
