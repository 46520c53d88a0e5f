"""Updates, and jobs of every kind."""

from typing import Annotated

from fastapi import File, Form, Response, UploadFile

from mien.api import fields
from mien.api.guard import Call, guarded_router
from mien.core.errors import Conflict
from mien.core.names import clean_name
from mien.jobs.workers import any_worker_trains
from mien.schemas import Job, JobAccepted, JobKind, Method
from mien.updates.submission import submit_update
from mien.updates.uploads import checked_archive
from mien.vision.intake import digest_of

router = guarded_router("admin", "updates", limit="max_update_bytes")


@router.post("/incremental-update", status_code=202)
def start_update(
    call: Call,
    response: Response,
    covariate: Annotated[str, Form(examples=["coat"])],
    file: Annotated[UploadFile, File(description="A zip or tar of <person_id>/<sample>.")],
    method: Annotated[Method, Form()] = "metric",
) -> JobAccepted:
    """Enrol samples under a new covariate, and learn from them if that proves better."""
    service, covariate = call.service, clean_name(covariate, "covariate")
    if method == "ilgaco" and not any_worker_trains(service.database):
        raise Conflict(
            "No worker can train. Install Mien's `train` extra and run `mien worker` on this data "
            "(docker compose starts one), or use method=metric."
        )
    with checked_archive(
        file.file, file.filename or "file", service.intake, service.database
    ) as archive:
        job_id = submit_update(
            service.database, call.key_name, covariate, method, archive, digest_of([file.file])
        )
    service.worker.enqueue(service.jobs.get(job_id))
    response.headers["Location"] = f"/incremental-update/{job_id}"
    return JobAccepted(job_id=job_id)


@router.get("/incremental-update")
def list_jobs(call: Call, limit: fields.PageSize = 100) -> list[Job]:
    """Newest first."""
    return call.service.jobs.newest(limit, "update")


@router.get("/jobs")
def list_all_jobs(
    call: Call, limit: fields.PageSize = 100, kind: JobKind | None = None
) -> list[Job]:
    """Updates and switches of model versions, newest first."""
    return call.service.jobs.newest(limit, kind)


@router.get("/incremental-update/{job_id}")
@router.get("/jobs/{job_id}", name="get_any_job")
def get_job(call: Call, job_id: fields.Identifier) -> Job:
    return call.service.jobs.get(job_id)


@router.delete("/incremental-update/{job_id}")
@router.delete("/jobs/{job_id}", name="cancel_any_job")
def cancel_job(call: Call, job_id: fields.Identifier) -> Job:
    """The model stays as it is. An update's samples are still enrolled."""
    return call.service.jobs.cancel(call.key_name, job_id)
