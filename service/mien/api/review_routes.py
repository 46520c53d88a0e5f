"""Checking a match by eye: a sample's picture, and the verdict."""

from typing import Annotated

from fastapi import Query, Response

from mien.access import answers
from mien.api import fields
from mien.api.guard import Call, guarded_router
from mien.media.png import png
from mien.vision.thumbnail import thumbnail

router = guarded_router("query", "search")


class Review(fields.Body):
    person_id: fields.PersonId
    confirmed: bool


@router.post("/query/{query_id}/review", status_code=204)
def review(call: Call, query_id: fields.Identifier, verdict: Review) -> None:
    """Confirm or reject one of an answer's matches, in the audit log. The latest verdict stands."""
    answers.review(call.service.audit, call.caller, query_id, verdict.person_id, verdict.confirmed)


@router.get(
    "/samples/{sample_id}/thumbnail",
    response_class=Response,
    responses={200: {"content": {"image/png": {}}}},
)
def sample_thumbnail(
    call: Call,
    sample_id: fields.SampleId,
    full: Annotated[bool, Query(description="A picture at the size that is stored.")] = False,
) -> Response:
    answers.check_may_see(call.service.database, call.caller, sample_id)
    stored = call.service.people.stored_input(sample_id)
    whole = full and stored.modality == "image"  # which is stored as a PNG
    content = stored.content if whole else png(thumbnail(stored.observation()))
    return Response(content, media_type="image/png")
