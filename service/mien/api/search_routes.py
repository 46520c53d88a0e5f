"""Asking who someone is."""

import base64
import uuid
from typing import Annotated

from fastapi import File, Response, UploadFile

from mien.api import fields
from mien.api.guard import Call, guarded_router
from mien.core.errors import BadInput, naming
from mien.core.spaces import CUE_OF, modality_of
from mien.embedding.explanation import explain
from mien.media.png import png
from mien.schemas import Answer, Embedding, Explanation, Verification

router = guarded_router("query", "search")


@router.post("/query", response_model=Answer)
def query(
    call: Call,
    file: fields.Media,
    top_k: fields.TopK = 10,
    clothes: fields.ClothesMode = "auto",
    stranger_rate: fields.StrangerRate = None,
    box: fields.BoxText = None,
    time: fields.Time = None,
    mask: fields.Mask = None,
    camera: fields.Camera = None,
    covariate: fields.Covariate = None,
) -> Response:
    """Rank the enrolled people for the one person in a file. The file is not kept."""
    question = fields.question(call, top_k, clothes, stranger_rate, camera, covariate)
    observation = fields.read_upload(call, file, box, mask, time)  # media, vision
    searcher = call.service.live.searcher()  # one set of versions, start to end
    found = searcher.search(searcher.probes(observation, clothes), question)  # embedding, gallery
    versions = searcher.versions(observation.spaces(clothes))
    answer = Answer(
        **fields.seen(observation),
        **found.verdict,
        query_id=uuid.uuid4().hex,
        model_version=next(iter(versions.values())),
        model_versions=versions,
    )
    call.service.audit.searches(  # access
        call.key_name,
        [(answer, found.people)],
        sha256=[observation.digest],
        model_version=answer.model_version,
        model_versions=list(versions.values()),
    )
    return fields.as_json(answer)


@router.post("/verify")
def verify(
    call: Call,
    file: Annotated[list[UploadFile], File(description="Two pictures, videos or walks.")],
    clothes: fields.ClothesMode = "auto",
    stranger_rate: fields.StrangerRate = None,
    first_box: fields.BoxText = None,
    second_box: fields.BoxText = None,
    first_time: fields.Time = None,
    second_time: fields.Time = None,
) -> Verification:
    """Do two files show the same person? Neither needs to be enrolled."""
    if len(file) != 2:
        raise BadInput(f"Send exactly two `file` parts; this request has {len(file)}.")
    question = fields.question(call, 1, clothes, stranger_rate)
    first, second = (
        fields.read_upload(call, file[0], first_box, time=first_time),
        fields.read_upload(call, file[1], second_box, time=second_time),
    )
    if not (
        shared := [space for space in first.spaces(clothes) if space in second.spaces(clothes)]
    ):
        raise BadInput("A picture cannot be compared with silhouettes. Send two of one kind.")
    searcher = call.service.live.searcher()
    found = searcher.compare(
        searcher.probes(first, clothes), searcher.probes(second, clothes), question
    )
    answer = Verification(
        **found.verdict,
        query_id=uuid.uuid4().hex,
        modality=modality_of(shared[0]),
        model_version=searcher.versions(shared)[CUE_OF[shared[0]]],
        score=found.matches[0].score,
    )
    call.service.audit.verification(call.key_name, answer, [first.digest, second.digest])
    return answer


@router.post("/embed", response_model=Embedding)
def embed(
    call: Call,
    file: fields.Media,
    box: fields.BoxText = None,
    mask: fields.Mask = None,
    time: fields.Time = None,
) -> Response:
    """A picture's or a walk's vector for each of its cues. The file is not kept."""
    observation = fields.read_upload(call, file, box, mask, time)
    with naming(file.filename or "file"):
        observation.refuse_if_poor()
    served = call.service.live.current()
    models = {CUE_OF[space]: served[space] for space in observation.spaces("auto")}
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
    return fields.as_json(answer)


@router.post("/explain")
def explain_file(
    call: Call,
    file: fields.Media,
    clothes: fields.ClothesMode = "changed",
    box: fields.BoxText = None,
    mask: fields.Mask = None,
    time: fields.Time = None,
) -> Explanation:
    """What the model sees: the crop, its mask and a heat map, or a walk's silhouettes."""
    observation = fields.read_upload(call, file, box, mask, time)
    embedder = call.service.live.current()[observation.spaces(clothes)[0]].embedder
    pictures = {
        name: base64.b64encode(png(p)).decode()
        for name, p in explain(embedder, observation).items()
    }
    return Explanation(**fields.seen(observation), pictures=pictures)
