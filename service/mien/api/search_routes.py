"""Asking who someone is."""

import base64
from typing import Annotated

from fastapi import File, Form, Response, UploadFile
from pydantic import BaseModel

from mien.api import fields
from mien.api.access import Call, guarded_router
from mien.embedding.embedder import space_for
from mien.embedding.explanation import explain, thumbnail
from mien.errors import BadInput
from mien.gallery.encoding import png
from mien.gallery.names import optional_name
from mien.gallery.search import Question
from mien.schemas import Answer, Explanation, Verification

router = guarded_router("query", "search")


class Review(BaseModel):
    person_id: fields.PersonId
    confirmed: bool


@router.post("/query", response_model=Answer)
def query(
    call: Call,
    file: fields.Media,
    top_k: Annotated[int, Form(ge=1, le=1000)] = 10,
    clothes: fields.ClothesMode = "changed",
    box: fields.BoxText = None,
    mask: fields.Mask = None,
    camera: fields.Camera = None,
    covariate: fields.Covariate = None,
) -> Response:
    """Rank the enrolled people for a picture or a walk. The file is not kept."""
    question = Question(
        top_k, clothes, optional_name(camera, "camera"), optional_name(covariate, "covariate")
    )
    reading = fields.read_upload(call, file, box, mask)
    answer = call.service.searcher.identify(call.key_name, reading, question)
    # FastAPI would go back to a thread only to validate the answer again.
    return Response(answer.model_dump_json(), media_type="application/json")


@router.post("/verify")
def verify(
    call: Call,
    file: Annotated[list[UploadFile], File(description="Two pictures, or two walks.")],
    clothes: fields.ClothesMode = "changed",
    first_box: fields.BoxText = None,
    second_box: fields.BoxText = None,
) -> Verification:
    """Do two files show the same person? Neither needs to be enrolled."""
    if len(file) != 2:
        raise BadInput(f"Send exactly two `file` parts; this request has {len(file)}.")
    first, second = (
        fields.read_upload(call, file[0], first_box),
        fields.read_upload(call, file[1], second_box),
    )
    return call.service.searcher.verify(call.key_name, first, second, clothes)


@router.post("/explain")
def explain_file(
    call: Call,
    file: fields.Media,
    clothes: fields.ClothesMode = "changed",
    box: fields.BoxText = None,
    mask: fields.Mask = None,
) -> Explanation:
    """What the model sees: the crop, its mask and a heat map, or a walk's silhouettes."""
    reading = fields.read_upload(call, file, box, mask)
    embedder = call.service.live.current()[space_for(reading.sample, clothes)].embedder
    pictures = {
        name: base64.b64encode(png(p)).decode()
        for name, p in explain(embedder, reading.sample).items()
    }
    return Explanation(**reading.seen, pictures=pictures)


@router.post("/query/{query_id}/review", status_code=204)
def review(call: Call, query_id: fields.Identifier, verdict: Review) -> None:
    """Record in the audit log that a match was confirmed or rejected."""
    person = call.service.people.number(verdict.person_id)
    call.service.audit.review(call.key_name, query_id, person, verdict.confirmed)


@router.get(
    "/samples/{sample_id}/thumbnail",
    response_class=Response,
    responses={200: {"content": {"image/png": {}}}},
)
def sample_thumbnail(call: Call, sample_id: fields.SampleId) -> Response:
    return Response(
        png(thumbnail(call.service.people.stored_input(sample_id).sample())), media_type="image/png"
    )
