"""Asking who someone is."""

import base64
import uuid
from typing import Annotated

from fastapi import File, Form, Response, UploadFile

from mien.access.answers import check_top_k
from mien.api import fields
from mien.api.guard import Call, guarded_router
from mien.core.errors import BadInput
from mien.core.names import optional_name
from mien.core.spaces import CUE_OF, SPACES_OF
from mien.embedding.explanation import explain
from mien.gallery.search import Question, compare, search
from mien.media.png import png
from mien.schemas import Answer, Embedding, Explanation, Verification

router = guarded_router("query", "search")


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
    service = call.service
    check_top_k(call.caller, top_k, service.settings.query_role_top_k)
    question = Question(
        top_k, optional_name(camera, "camera"), optional_name(covariate, "covariate")
    )
    observation = fields.read_upload(call, file, box, mask)  # media, vision
    served = service.live.current()[observation.space(clothes)]  # one version, start to end
    vector = served.embed(observation)  # embedding
    found = search(service.database, served, vector, question)  # gallery
    answer = Answer(
        **fields.seen(observation),
        query_id=uuid.uuid4().hex,
        model_version=served.version.name,
        decision=found.decision,
        reason=found.reason,
        threshold=found.threshold,
        matches=found.matches,
    )
    service.audit.query(call.key_name, answer, found.people, observation.digest)  # access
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
    if first.modality != second.modality:
        raise BadInput("A picture cannot be compared with a walk. Send two of one kind.")
    served = call.service.live.current()[first.space(clothes)]
    comparison = compare(served, served.embed(first), served.embed(second))
    answer = Verification(
        query_id=uuid.uuid4().hex,
        modality=first.modality,
        model_version=served.version.name,
        decision=comparison.decision,
        reason=comparison.reason,
        score=comparison.score or 0,
        threshold=comparison.threshold,
    )
    call.service.audit.verification(call.key_name, answer, [first.digest, second.digest])
    return answer


@router.post("/embed", response_model=Embedding)
def embed(
    call: Call, file: fields.Media, box: fields.BoxText = None, mask: fields.Mask = None
) -> Response:
    """A picture's or a walk's vector for each of its cues. The file is not kept."""
    observation, served = fields.read_upload(call, file, box, mask), call.service.live.current()
    models = {CUE_OF[space]: served[space] for space in SPACES_OF[observation.modality]}
    answer = Embedding(
        **fields.seen(observation),
        vectors={cue: model.embed(observation).tolist() for cue, model in models.items()},
        model_versions={cue: model.version.name for cue, model in models.items()},
    )
    call.service.audit.record(
        call.key_name,
        "embed",
        sha256=[observation.digest],
        model_versions=list(answer.model_versions.values()),
    )
    return Response(answer.model_dump_json(), media_type="application/json")


@router.post("/explain")
def explain_file(
    call: Call,
    file: fields.Media,
    clothes: fields.ClothesMode = "changed",
    box: fields.BoxText = None,
    mask: fields.Mask = None,
) -> Explanation:
    """What the model sees: the crop, its mask and a heat map, or a walk's silhouettes."""
    observation = fields.read_upload(call, file, box, mask)
    embedder = call.service.live.current()[observation.space(clothes)].embedder
    pictures = {
        name: base64.b64encode(png(p)).decode()
        for name, p in explain(embedder, observation).items()
    }
    return Explanation(**fields.seen(observation), pictures=pictures)
