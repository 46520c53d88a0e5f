"""The embedding spaces, each with its own model and index."""

from typing import Literal, get_args

from mien.schemas import Clothes, Cue, Modality

# Vectors are comparable within one space. An image has a vector in two of them.
Space = Literal["changed", "same", "gait"]
SPACES: tuple[Space, ...] = get_args(Space)
SPACES_OF: dict[Modality, tuple[Space, ...]] = {"image": ("changed", "same"), "gait": ("gait",)}
PICTURE_SPACES: dict[Clothes, tuple[Space, ...]] = {
    "auto": ("same", "changed"),
    "changed": ("changed",),
    "same": ("same",),
}
CUE_OF: dict[Space, Cue] = {"same": "clothes", "changed": "body", "gait": "gait"}


def modality_of(space: Space) -> Modality:
    return "gait" if space == "gait" else "image"
