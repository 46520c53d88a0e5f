"""One decode path: any still picture becomes the same upright 8-bit RGB."""

import io
import math
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from mien.core.errors import BadInput, TooLarge, Unsupported
from mien.core.limits import Limits, check_pixels
from mien.core.pixels import Pixels, white_level
from mien.core.workload import LIGHT_FILE_BYTES, decoding, heavy_if
from mien.media.kinds import UNREADABLE

# Pillow reads more, but some of its formats start other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM")
LIP_CLASSES = 20
BAND_PIXELS = 2**21  # converting a band at a time keeps a large picture from being copied whole
_DECODED_IN_PLACE = ("JPEG", "MPO", "PNG", "BMP")  # other decoders keep a copy of their own
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, RuntimeError, TypeError, struct.error)
_UPRIGHTING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# open_image applies the configured limit. This one guards what Pillow allocates before that.
Image.MAX_IMAGE_PIXELS = 2**28
warnings.simplefilter("ignore", Image.DecompressionBombWarning)
# The allocator hands blocks this large back to the system.
Image.core.set_block_size(2**26)  # type: ignore[attr-defined]


@contextmanager
def read_header(file: IO[bytes], limits: Limits) -> Iterator[Image.Image]:
    """Decoding errors inside the block become the user's errors."""
    heavy_if(file.seek(0, io.SEEK_END) > LIGHT_FILE_BYTES)  # some formats are read whole at once
    file.seek(0)
    try:
        with Image.open(file, formats=FORMATS) as image:
            check_pixels(*image.size, limits)
            yield image
    except UnidentifiedImageError:
        raise Unsupported(UNREADABLE) from None
    except Image.DecompressionBombError:
        raise TooLarge(
            f"it is far over the limit of {limits.max_image_megapixels:g} megapixels. Shrink it."
        ) from None
    except _DAMAGE as error:
        raise BadInput(f"the picture is truncated or damaged ({error}). Save it again.") from error


@contextmanager
def open_image(file: IO[bytes], limits: Limits, spare: int = 0) -> Iterator[Image.Image]:
    """With the memory to decode it, and `spare` more bytes a pixel to work on it."""
    with read_header(file, limits) as image:
        pixels = image.width * image.height
        in_place = image.format in _DECODED_IN_PLACE and not image.info.get("progressive")
        with decoding(pixels, pixels * (spare + (8 if in_place else 16))):
            yield image


def _orientation(image: Image.Image) -> int:
    """EXIF's, however a camera typed it. Viewers ignore EXIF that they cannot read."""
    if image.format == "TIFF":  # Pillow turns it, and reports its size turned
        return 1
    if image.format == "PNG":  # its EXIF may follow its pixels, whose damage must not be ignored
        image.load()
    try:
        value = image.getexif().get(ExifTags.Base.Orientation, 1)
        orientation = int(value[0] if isinstance(value, tuple | bytes) else value)
    except (*_DAMAGE, IndexError, ArithmeticError):
        return 1
    return orientation if orientation in _UPRIGHTING else 1


def upright_size(image: Image.Image) -> tuple[int, int]:
    return (image.height, image.width) if _orientation(image) >= 5 else image.size


def upright_rgb(image: Image.Image, shrink: float = 1) -> Pixels:
    """[height, width, 3]. A JPEG may come back up to `shrink` times smaller, which is faster."""
    if shrink >= 2:
        image.draft(None, (math.ceil(image.width / shrink), math.ceil(image.height / shrink)))
    image.load()
    width, height = upright_size(image)
    deep = image.mode.startswith(("I", "F"))
    white = (
        white_level(max(float(_values(b).max()) for _, b in _upright_bands(image)))
        if deep
        else None
    )
    to_srgb = _to_srgb(image)
    pixels = np.empty((height, width, 3), np.uint8)
    for top, band in _upright_bands(image):
        pixels[top : top + band.height] = np.asarray(_rgb(band, white, to_srgb))
    return pixels


def decode_image(file: IO[bytes], limits: Limits) -> Pixels:
    with open_image(file, limits) as image:
        return upright_rgb(image)


def decode_labels(file: IO[bytes], limits: Limits) -> Pixels:
    """A LIP label PNG. The pixel value is the class, so a palette is never applied."""
    with open_image(file, limits) as image:
        if image.format != "PNG" or image.mode not in ("P", "L"):
            raise BadInput(
                f"a mask must be a palette or grey PNG of LIP classes, as SCHP saves it; "
                f"this is a {image.mode} {image.format}."
            )
        labels = np.asarray(image)
    if labels.max() >= LIP_CLASSES:
        raise BadInput(f"the mask holds the value {labels.max()}, but LIP's classes are 0 to 19.")
    return labels


def _upright_bands(image: Image.Image) -> Iterator[tuple[int, Image.Image]]:
    """Each with its top row in the upright picture."""
    orientation, (width, height) = _orientation(image), upright_size(image)
    rows = max(1, BAND_PIXELS // width)
    for top in range(0, height, rows):
        start, end = top, min(top + rows, height)
        if orientation in (3, 4, 7, 8):
            start, end = height - end, height - start
        area = (start, 0, end, width) if orientation >= 5 else (0, start, width, end)
        band = image if rows >= height else image.crop(area)
        yield top, band if orientation == 1 else band.transpose(_UPRIGHTING[orientation])


def _values(deep_grey: Image.Image) -> np.typing.NDArray[np.float32]:
    return np.nan_to_num(np.asarray(deep_grey, dtype=np.float32), posinf=0)


def _rgb(
    image: Image.Image, white: int | None, to_srgb: ImageCms.ImageCmsTransform | None
) -> Image.Image:
    if white:  # Pillow's own conversion clips deep grey to white
        levels = (_values(image) * (255 / white)).round().clip(0, 255)
        image = Image.fromarray(levels.astype(np.uint8))
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB")
    if to_srgb:
        image = to_srgb.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_srgb(image: Image.Image) -> ImageCms.ImageCmsTransform | None:
    mode = "RGB" if image.has_transparency_data else image.mode
    if not (profile := image.info.get("icc_profile")) or mode not in ("RGB", "CMYK"):
        return None
    try:
        return ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:  # viewers ignore a broken profile too
        return None
