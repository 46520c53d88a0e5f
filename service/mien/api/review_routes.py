"""Checking a match by eye: a sample's picture, and the verdict."""

from fastapi import Response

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
def sample_thumbnail(call: Call, sample_id: fields.SampleId) -> Response:
    answers.check_may_see(call.service.database, call.caller, sample_id)
    return Response(
        png(thumbnail(call.service.people.stored_input(sample_id).observation())),
        media_type="image/png",
    )
