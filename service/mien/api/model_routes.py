"""Model versions. A switch is a job, which these calls wait for unless asked not to."""

import asyncio
from typing import Annotated, Any

from fastapi import File, Form, Header, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from mien.api import fields
from mien.api.guard import Call, Context, guarded_router
from mien.core.errors import Conflict, naming
from mien.core.workload import end_heavy_work, heavy_if, stop_if_abandoned
from mien.gallery import versions
from mien.models.bundle import Bundle
from mien.schemas import JobAccepted, ModelVersion
from mien.updates.installing import submit_activation, submit_install

router = guarded_router("admin", "updates", limit="max_update_bytes")
Prefer = Annotated[str, Header(description="`respond-async` gives 202 and the job at once.")]
ACCEPTED: dict[int | str, dict[str, Any]] = {202: {"model": JobAccepted}}


@router.get("/models")
def list_versions(call: Call) -> list[ModelVersion]:
    return versions.list_versions(call.service.database)


@router.post("/models", status_code=201, response_model=ModelVersion, responses=ACCEPTED)
async def install_bundle(
    call: Call,
    file: Annotated[UploadFile, File(description="An archive of an exported bundle.")],
    force: Annotated[bool, Form(description="Switch even if it is clearly worse.")] = False,
    prefer: Prefer = "",
) -> ModelVersion | JSONResponse:
    """Compare this bundle on the gallery, embed the gallery with it, then switch to it."""

    def submit() -> str:
        heavy_if(True)
        with naming(file.filename or "file"):
            bundle = Bundle.from_archive(file.file, call.service.settings)
        return submit_install(call.service.database, call.key_name, bundle, force)

    job_id = await run_in_threadpool(submit)
    end_heavy_work()
    return await _run(call, job_id, prefer)


@router.post("/models/{version}/activate", response_model=ModelVersion, responses=ACCEPTED)
async def activate_version(
    call: Call, version: fields.Identifier, prefer: Prefer = ""
) -> ModelVersion | JSONResponse:
    """Roll back, or forward. Samples enrolled since are embedded first."""
    job_id = await run_in_threadpool(
        submit_activation, call.service.database, call.key_name, version
    )
    return await _run(call, job_id, prefer)


async def _run(call: Context, job_id: str, prefer: str) -> ModelVersion | JSONResponse:
    service = call.service
    job = await run_in_threadpool(service.jobs.get, job_id)
    await run_in_threadpool(service.worker.enqueue, job)
    if "respond-async" in prefer.lower():
        return JSONResponse({"job_id": job_id}, 202, {"Location": f"/jobs/{job_id}"})
    while not job.ended:
        await asyncio.sleep(0.1)
        stop_if_abandoned()  # the job goes on
        job = await run_in_threadpool(service.jobs.get, job_id)
    if not (job.report and job.report.versions):
        raise Conflict(job.reason or job.status, job_id=job_id)
    return await run_in_threadpool(versions.find_version, service.database, job.report.versions[0])
