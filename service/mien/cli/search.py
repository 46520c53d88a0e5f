"""Commands that enrol, search and teach, through a running service."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mien.cli import common
from mien.cli.common import (
    ApiKey,
    AsJson,
    BoxText,
    Clothes,
    Data,
    ExistingFolder,
    ExistingPath,
    Url,
)
from mien.cli.folders import packed, samples_in
from mien.errors import BadInput
from mien.media.folders import children, is_note, subfolders

if TYPE_CHECKING:
    from mien.client import Client
    from mien.schemas import Answer, EnrolledSample

app = typer.Typer()
FILES_PER_REQUEST, BYTES_PER_REQUEST, REQUESTS_AT_ONCE = 32, 2**26, 3


@app.command()
def enroll(
    folder: ExistingFolder,
    covariate: str | None = None,
    camera: str | None = None,
    as_json: AsJson = False,
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Enrol a folder that holds one folder per person. Running it again adds only what is new."""
    from concurrent.futures import ThreadPoolExecutor

    people = subfolders(folder)
    if not people:
        raise BadInput(
            f"{folder} has no folders in it. Lay it out as {folder}/<person_id>/<sample>."
        )
    loose = [path for path in children(folder) if path.is_file() and not is_note(path)]
    refused = [f"{path}: it is not in a person's folder." for path in loose]
    with common.connect(data, url, key) as client, common.progress_bar() as bar:

        def enrol_person(person: Path) -> "list[EnrolledSample]":
            tags = {"covariate": covariate, "camera": camera}
            return _enrol(client, person, list(samples_in(person)), tags, refused)

        pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
        try:
            samples = list(
                bar.track(pool.map(enrol_person, people), len(people), description="Enrolling")
            )
        finally:
            pool.shutdown(cancel_futures=True)
    enrolled = [
        {"person_id": p.name, "samples": s} for p, s in zip(people, samples, strict=True) if s
    ]
    if as_json:
        common.print_json({"people": enrolled, "refused": refused})
    else:
        new = [sample.new for own in samples for sample in own]
        print(
            f"Enrolled {sum(new)} new samples of {len(enrolled)} people; "
            f"{len(new) - sum(new)} were there already."
        )
        for message in refused:
            print(f"Refused {message}", file=sys.stderr)
    raise typer.Exit(bool(refused))


def _enrol(
    client: "Client",
    person: Path,
    paths: list[Path],
    tags: dict[str, str | None],
    refused: list[str],
) -> "list[EnrolledSample]":
    """Many files a request is faster. Halving a refused batch finds the files at fault."""
    from mien.client import Refused

    small = (
        len(paths) <= FILES_PER_REQUEST
        and sum(path.stat().st_size for path in paths) <= BYTES_PER_REQUEST
    )
    if not paths:
        refused.append(f"{person}: it holds no samples.")
        return []
    if small or len(paths) == 1:
        try:
            with ExitStack() as stack:
                files = [stack.enter_context(packed(path)) for path in paths]
                return client.enrol(
                    person.name, *files, covariate=tags["covariate"], camera=tags["camera"]
                ).samples
        except Refused as error:
            if error.status not in (413, 415, 422):
                raise
            if len(paths) == 1:
                refused.append(f"{paths[0]}: {error.detail.removeprefix(f'{paths[0].name}: ')}")
                return []
    halves = paths[: len(paths) // 2], paths[len(paths) // 2 :]
    return [sample for half in halves for sample in _enrol(client, person, half, tags, refused)]


def print_answer(answer: "Answer") -> None:
    verdict = f"match: {answer.matches[0].person_id}" if answer.decision == "match" else "unknown"
    print(f"{verdict} (threshold {answer.threshold:.3f}, model {answer.model_version})")
    rows = ((match.person_id, f"{match.score:.3f}", match.sample_id) for match in answer.matches)
    common.print_table(("person_id", "score", "sample_id"), rows)


@app.command()
def query(
    file: ExistingPath,
    top_k: int = 10,
    clothes: Clothes = "changed",
    box: BoxText = None,
    mask: Annotated[Path | None, typer.Option(exists=True, help="A LIP label PNG.")] = None,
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
            box=box,
            mask=mask,
            camera=camera,
            covariate=covariate,
        )
    (common.print_json if as_json else print_answer)(answer)


@app.command()
def verify(
    first: ExistingPath,
    second: ExistingPath,
    clothes: Clothes = "changed",
    as_json: AsJson = False,
    data: Data = None,
    url: Url = None,
    key: ApiKey = None,
) -> None:
    """Do two files show the same person?"""
    with common.connect(data, url, key) as client, packed(first) as one, packed(second) as other:
        result = client.verify(one, other, clothes=clothes)
    if as_json:
        common.print_json(result)
    else:
        print(f"{result.decision} (score {result.score:.3f}, threshold {result.threshold:.3f})")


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
    with common.connect(data, url, key) as client, common.progress_bar() as bar:
        task = bar.add_task("Uploading and checking", total=None)
        with packed(folder) as archive:
            job_id = client.start_update(archive, covariate, method)
        job = client.wait(
            job_id,
            lambda job: bar.update(task, description=job.status, total=1, completed=job.progress),
        )
    if as_json:
        common.print_json(job)
    else:
        print(f"{job.status}, {'promoted' if job.promoted else 'not promoted'}. {job.reason}")
        if job.report and job.report.covariates:
            common.print_records(
                job.report.covariates, ("model", "covariate", "probes", "before", "after"), False
            )
    raise typer.Exit(job.status != "succeeded")
