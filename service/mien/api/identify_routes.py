"""Everyone in a photo, and every appearance in a video."""

from typing import Annotated

from fastapi import File, Response, UploadFile

from mien.api import fields
from mien.api.guard import Call, guarded_router
from mien.core.errors import naming
from mien.identification.job import submit_video
from mien.identification.results import delete_result, read_result
from mien.identification.sightings import search_photo, sighting_of
from mien.media.kinds import is_video
from mien.schemas import Identification, JobAccepted
from mien.vision.intake import digest_of

router = guarded_router("query", "search", limit="max_identify_bytes")


@router.post("/identify", response_model=Identification, responses={202: {"model": JobAccepted}})
def identify(
    call: Call,
    file: Annotated[UploadFile, File(description="A photo or a video.")],
    top_k: fields.TopK = 10,
    clothes: fields.ClothesMode = "auto",
    stranger_rate: fields.StrangerRate = None,
) -> Response:
    """A photo is answered at once. A video becomes a job, and is erased when that ends."""
    service, question = call.service, fields.question(call, top_k, clothes, stranger_rate)
    with naming(file.filename or "file"):
        if is_video(file.file):
            database, limits = service.database, service.settings
            job_id = submit_video(database, limits, call.key_name, file.file, question)
            service.worker.enqueue(service.jobs.get(job_id))
            where = {"Location": f"/identify/{job_id}"}
            return fields.as_json(JobAccepted(job_id=job_id), 202, where)
        people, (width, height) = service.intake.people_in_photo(file.file)
    searcher = service.live.searcher()
    found = search_photo(searcher, people, question)
    sightings = list(map(sighting_of, people, found, strict=True))
    service.audit.searches(
        call.key_name,
        [(sighting, result.people) for sighting, result in zip(sightings, found, strict=True)],
        sha256=[digest_of([file.file])],
        model_versions=searcher.version_names,
    )
    return fields.as_json(Identification(people=sightings, width=width, height=height))


@router.get("/identify/{job_id}", response_model=Identification)
def get_identification(call: Call, job_id: fields.Identifier) -> Response:
    """For the key that sent the video, and for admins. `people` is filled once it has succeeded."""
    return fields.as_json(read_result(call.service.database, call.caller, job_id))


@router.delete("/identify/{job_id}", status_code=204)
def delete_identification(call: Call, job_id: fields.Identifier) -> None:
    """Stop the job if it runs, and erase its video and its result."""
    delete_result(call.service.database, call.caller, job_id)
