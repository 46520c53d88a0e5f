"""A still picture to the person's crop."""

from typing import IO

from mien.embedding.crops import MAX_HEIGHT, MAX_WIDTH, Box, Crop, normalise_crop
from mien.errors import BadInput, naming
from mien.media.images import decode_labels, open_image, upright_rgb, upright_size
from mien.media.limits import Limits


def read_crop(
    file: IO[bytes], limits: Limits, box: Box | None = None, mask: IO[bytes] | None = None
) -> tuple[Crop, Box]:
    """The part of a picture in `box`, or all of it."""
    with naming("mask"):
        labels = decode_labels(mask, limits) if mask else None
    with open_image(file, limits) as image:
        width, height = upright_size(image)
        box = box.inside(width, height) if box else Box(0, 0, width, height)
        # A JPEG's fast shrinking would blur clothes across the edges of a supplied mask.
        shrink = max(box.height / MAX_HEIGHT, box.width / MAX_WIDTH) if labels is None else 1
        pixels = upright_rgb(image, shrink)
    if labels is not None and labels.shape == (height, width):
        labels = box.cut(labels)
    elif labels is not None and labels.shape != (box.height, box.width):
        raise BadInput(
            f"the mask is {labels.shape[1]}x{labels.shape[0]} and the upright picture is "
            f"{width}x{height}. Give a mask of the picture's size, or of the box's."
        )
    return normalise_crop(box.scaled(len(pixels) / height).cut(pixels), labels), box
