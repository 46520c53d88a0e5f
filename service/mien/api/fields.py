"""Fields that several calls share."""

from typing import Annotated, Any

from fastapi import File, Form, Path, Query, UploadFile
from pydantic import AfterValidator, BaseModel, ConfigDict

from mien.api.guard import Context
from mien.core.box import Box
from mien.core.names import clean_name
from mien.core.observation import Observation
from mien.embedding.windows import windows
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
    Clothes, Form(description="`changed` ignores the clothes; `same` uses them.")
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
    call: Context, file: UploadFile, box: str | None = None, mask: UploadFile | None = None
) -> Observation:
    given = mask if mask and (mask.size or mask.filename) else None  # a form's untouched file input
    where = Box.parse(box) if box and box.strip() else None
    return call.service.intake.read(
        file.file, file.filename or "file", where, given.file if given else None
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
