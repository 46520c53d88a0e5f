"""Commands that send folders of people to a running service: to enrol, or to teach."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from mien.cli import common
from mien.cli.common import (
    ApiKey,
    AsJson,
    BoxText,
    Data,
    ExistingPath,
    Time,
    Url,
)
from mien.cli.folders import is_utf8, packed, samples_in
from mien.core.errors import BadInput
from mien.media.folders import children, is_note, is_system_litter, subfolders

if TYPE_CHECKING:
    from mien.client import Client
    from mien.schemas import EnrolledSample

app = typer.Typer()
FILES_PER_REQUEST, BYTES_PER_REQUEST, REQUESTS_AT_ONCE = 32, 2**26, 3


@app.command()
def enroll(
    path: ExistingPath,
    person_id: Annotated[
        str | None, typer.Option(help="Enrol one file, or one person's folder, under this id.")
    ] = None,
    covariate: str | None = None,
    camera: str | None = None,
    box: BoxText = None,
    time: Time = None,
    as_json: AsJson = False,
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Enrol a folder that holds one folder per person. Running it again adds only what is new."""
    from concurrent.futures import ThreadPoolExecutor

    if (box or time is not None) and path.is_dir():
        raise BadInput("--box and --time choose a person in one file. Give it, with --person-id.")
    people, refused = ({person_id: path}, []) if person_id else _people_in(path)
    options = {"covariate": covariate, "camera": camera, "box": box, "time": time}
    with common.connect(data, url, key) as client, common.progress_bar() as bar:

        def enrol_person(name: str) -> list[EnrolledSample]:
            own = people[name]
            if not is_utf8(name):
                refused.append(f"{own}: its name is not UTF-8. Rename it.")
            elif paths := list(samples_in(own)) if own.is_dir() else [own]:
                return _enrol(client, name, paths, options, refused)
            else:
                refused.append(f"{own}: it holds no samples.")
            return []

        pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
        try:
            samples = list(
                bar.track(pool.map(enrol_person, people), len(people), description="Enrolling")
            )
        finally:
            pool.shutdown(cancel_futures=True)
    enrolled = [{"person_id": p, "samples": s} for p, s in zip(people, samples, strict=True) if s]
    if as_json:
        common.print_json({"people": enrolled, "refused": refused})
    else:
        new = [sample.new for own in samples for sample in own]
        print(
            f"Enrolled {sum(new)} new samples of {len(enrolled)} people; "
            f"{len(new) - sum(new)} were there already."
        )
        for person, own in zip(people, samples, strict=True):
            _warn_of_copies(person, [name for s in own for name in s.also_enrolled_as])
        for message in refused:
            print(f"Refused {message}", file=sys.stderr)
    raise typer.Exit(bool(refused))


def _people_in(folder: Path) -> tuple[dict[str, Path], list[str]]:
    """Each person's folder, and a message for each file that is nobody's."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is one file. Say whose it is, with --person-id.")
    if not (people := subfolders(folder, is_system_litter)):
        raise BadInput(
            f"{folder} has no folders in it. Lay it out as {folder}/<person_id>/<sample>, "
            "or give --person-id."
        )
    loose = [path for path in children(folder) if path.is_file() and not is_note(path)]
    refused = [f"{path}: it is not in a person's folder." for path in loose]
    return {person.name: person for person in people}, refused


def _warn_of_copies(person_id: str, others: list[str]) -> None:
    if names := ", ".join(sorted(set(others))):
        print(f"A file of {person_id} is also enrolled as {names}.", file=sys.stderr)


def _enrol(
    client: Client,
    person_id: str,
    paths: list[Path],
    options: dict[str, Any],
    refused: list[str],
) -> list[EnrolledSample]:
    """Many files a request is faster. Halving a refused batch finds the files at fault."""
    from mien.client import Refused

    small = (
        len(paths) <= FILES_PER_REQUEST
        and sum(path.stat().st_size for path in paths) <= BYTES_PER_REQUEST
    )
    if small or len(paths) == 1:
        try:
            with ExitStack() as stack:
                files = [stack.enter_context(packed(path)) for path in paths]
                return client.enrol(person_id, *files, **options).samples
        except Refused as error:
            if error.status not in (413, 415, 422):
                raise
            if len(paths) == 1:
                refused.append(f"{paths[0]}: {error.detail.removeprefix(f'{paths[0].name}: ')}")
                return []
    halves = paths[: len(paths) // 2], paths[len(paths) // 2 :]
    return [
        sample for half in halves for sample in _enrol(client, person_id, half, options, refused)
    ]


@app.command()
def update(
    folder: ExistingPath,
    covariate: Annotated[
        str, typer.Option(help="What is new in these samples: coat, bag, a view.")
    ],
    method: Literal["metric", "ilgaco"] = "metric",
    as_json: AsJson = False,
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Teach the model a covariate, from a folder or archive of <person_id>/<sample>."""
    with common.connect(data, url, key) as client, packed(folder, is_system_litter) as archive:
        job = common.watch(client, lambda: client.start_update(archive, covariate, method))
    if as_json:
        common.print_json(job)
    else:
        print(f"{job.status}, {'promoted' if job.promoted else 'not promoted'}. {job.reason}")
        for person in job.people:
            print(f"{person.person_id} received {len(person.sample_ids)} of the samples.")
            _warn_of_copies(person.person_id, person.also_enrolled_as)
        if job.report and job.report.covariates:
            common.print_records(
                job.report.covariates, ("model", "covariate", "probes", "before", "after"), False
            )
    raise typer.Exit(job.status != "succeeded")
