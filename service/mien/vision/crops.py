"""A picture's normalised input: the person's crop, with the user's labels if there are any."""

from mien.core.box import Box
from mien.core.errors import BadInput
from mien.core.observation import Crop
from mien.core.pixels import Pixels
from mien.media.resizing import resize
from mien.vision.labels import shrink_labels

# Crops are stored no larger than the largest input that a recipe uses.
MAX_HEIGHT, MAX_WIDTH = 384, 192
MIN_HEIGHT, MIN_WIDTH = 16, 8
MARGIN = 0.03  # of the height, around a detector's box
SHARP_HEIGHT, LEAST_HEIGHT = 192, 32  # pixels: all that a model uses, and the fewest that tell
BYSTANDER = 0.5  # of the tallest person's height

# Why an observation is poor.
NOBODY = "no person was found in the box. Mark someone from head to foot."
PART_OF_A_BODY = "it shows only a face or a part of a body. Show someone from head to foot."
TOO_SMALL = "the person is too small to tell. Send a closer view."


def normalise_crop(pixels: Pixels, labels: Pixels | None = None) -> Crop:
    height, width = pixels.shape[:2]
    if height < MIN_HEIGHT or width < MIN_WIDTH:
        raise BadInput(
            f"the person is {width}x{height} pixels, under the least of {MIN_WIDTH}x{MIN_HEIGHT}. "
            "Send a larger picture or box."
        )
    return _shrunk(pixels, labels)


def fault_of(box: Box, whole: bool) -> str | None:
    if not whole:
        return PART_OF_A_BODY
    return TOO_SMALL if box.height < LEAST_HEIGHT else None


def crop_around(pixels: Pixels, box: Box) -> Crop:
    """Of a detector's box. It is a copy, so that it does not keep a whole frame in memory."""
    return _shrunk(box.grown(MARGIN).clipped(*pixels.shape[1::-1]).cut(pixels).copy())


def _shrunk(pixels: Pixels, labels: Pixels | None = None) -> Crop:
    height, width = pixels.shape[:2]
    scale = min(MAX_HEIGHT / height, MAX_WIDTH / width, 1)
    size = max(round(height * scale), 1), max(round(width * scale), 1)
    if labels is not None and scale < 1:
        labels = shrink_labels(labels, *size)
    return Crop(resize(pixels, *size), labels)
