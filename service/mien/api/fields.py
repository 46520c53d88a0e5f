"""Fields that several calls share."""

from typing import Annotated, Any

from fastapi import File, Form, Path, Query, Response, UploadFile
from pydantic import AfterValidator, BaseModel, ConfigDict

from mien.access.answers import check_top_k
from mien.api.guard import Context
from mien.core.box import Box
from mien.core.errors import BadInput
from mien.core.names import clean_name, optional_name
from mien.core.observation import Observation
from mien.embedding.windows import windows
from mien.gallery.decision import Question
from mien.schemas import Clothes

LARGEST_ID = 2**63 - 1

Media = Annotated[
    UploadFile, File(description="A picture, a video, an archive of silhouettes or a .npy.")
]
Mask = Annotated[
    UploadFile | None, File(description="A LIP label PNG, used in place of the built-in parser.")
]
BoxText = Annotated[
    str | None,
    Form(description="x,y,width,height on the upright picture.", examples=["40,10,80,200"]),
]
ClothesMode = Annotated[
    Clothes,
    Form(description="`auto` uses every cue, `changed` never the clothes, and `same` no `body`."),
]
Time = Annotated[
    float | None,
    Form(ge=0, allow_inf_nan=False, description="The second of a video at which `box` applies."),
]
TopK = Annotated[int, Form(ge=1, le=1000)]
StrangerRate = Annotated[
    float | None,
    Form(ge=1e-9, lt=0.5, description="The share of strangers to accept: up to the service's."),
]
Covariate = Annotated[str | None, Form(examples=["coat"])]
Camera = Annotated[str | None, Form(examples=["lobby"])]
PersonId = Annotated[str, AfterValidator(clean_name)]
PersonInPath = Annotated[PersonId, Path(examples=["ada"])]
SampleId = Annotated[int, Path(ge=0, le=LARGEST_ID)]
PageSize = Annotated[int, Query(ge=1, le=1000)]
Identifier = Annotated[str, Path(pattern=r"^[0-9a-zA-Z_-]+$")]


class Body(BaseModel):
    """A JSON body, in which a mistyped field is an error."""

    model_config = ConfigDict(extra="forbid")


def read_upload(
    call: Context,
    file: UploadFile,
    box: str | None = None,
    mask: UploadFile | None = None,
    time: float | None = None,
) -> Observation:
    given = mask if mask and (mask.size or mask.filename) else None  # a form's untouched file input
    where = Box.parse(box) if box and box.strip() else None
    return call.service.intake.read(
        file.file, file.filename or "file", where, given.file if given else None, time
    )


def seen(observation: Observation) -> dict[str, Any]:
    """The fields of `schemas.Seen`."""
    frames = observation.frames
    return {
        "modality": observation.modality,
        "box": observation.box,
        "frames": frames,
        "windows": frames and len(windows(frames)),
        "seconds": observation.seconds and round(observation.seconds, 2),
        "damaged": observation.damaged,
    }


def question(
    call: Context,
    top_k: int,
    clothes: Clothes,
    stranger_rate: float | None,
    camera: str | None = None,
    covariate: str | None = None,
) -> Question:
    settings = call.service.settings
    check_top_k(call.caller, top_k, settings.query_role_top_k)
    if stranger_rate and stranger_rate > settings.stranger_rate:
        raise BadInput(
            f"`stranger_rate` may only be stricter than the service's {settings.stranger_rate:g}. "
            "Ask for less, or raise MIEN_STRANGER_RATE."
        )
    tags = optional_name(camera, "camera"), optional_name(covariate, "covariate")
    return Question(top_k, clothes, stranger_rate or settings.stranger_rate, *tags)


def as_json(
    answer: BaseModel, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    """FastAPI would go back to a thread only to validate the answer again."""
    return Response(answer.model_dump_json(), status, headers, "application/json")
