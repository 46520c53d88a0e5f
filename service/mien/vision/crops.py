"""A picture's normalised input: the person's crop, with the user's labels if there are any."""

from mien.core.errors import BadInput
from mien.core.observation import Crop
from mien.core.pixels import Pixels
from mien.media.resizing import resize
from mien.vision.labels import shrink_labels

# Crops are stored no larger than the largest input that a recipe uses.
MAX_HEIGHT, MAX_WIDTH = 384, 192
MIN_HEIGHT, MIN_WIDTH = 16, 8


def normalise_crop(pixels: Pixels, labels: Pixels | None = None) -> Crop:
    height, width = pixels.shape[:2]
    if height < MIN_HEIGHT or width < MIN_WIDTH:
        raise BadInput(
            f"the person is {width}x{height} pixels, under the least of {MIN_WIDTH}x{MIN_HEIGHT}. "
            "Send a larger picture or box."
        )
    scale = min(MAX_HEIGHT / height, MAX_WIDTH / width, 1)
    size = max(round(height * scale), 1), max(round(width * scale), 1)
    if labels is not None and scale < 1:
        labels = shrink_labels(labels, *size)
    return Crop(resize(pixels, *size), labels)
