"""One decode path: any still picture becomes the same upright 8-bit RGB."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from mien.core.errors import BadInput, TooLarge, Unsupported
from mien.core.limits import Limits
from mien.core.pixels import Pixels

# Pillow reads more, but some of its formats start other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM")
LIP_CLASSES = 20

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = None  # open_image applies the configured limit instead


def check_pixels(width: int, height: int, limits: Limits) -> None:
    if width * height > limits.max_image_megapixels * 1e6:
        raise TooLarge(
            f"{width}x{height} is over the limit of {limits.max_image_megapixels:g} megapixels. "
            "Shrink it, or raise MIEN_MAX_IMAGE_MEGAPIXELS."
        )


@contextmanager
def open_image(file: IO[bytes], limits: Limits) -> Iterator[Image.Image]:
    """Read the header only. Decoding errors inside the block become the user's errors."""
    try:
        with Image.open(file, formats=FORMATS) as image:
            check_pixels(*image.size, limits)
            yield image
    except UnidentifiedImageError:
        raise Unsupported(
            "this is not a readable picture. Send JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP or GIF."
        ) from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise BadInput(f"the picture is truncated or damaged ({error}). Save it again.") from error


def upright_size(image: Image.Image) -> tuple[int, int]:
    # TIFF reports its size already turned.
    orientation = 1 if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation)
    turned = orientation in (5, 6, 7, 8)
    return (image.height, image.width) if turned else image.size


def upright_rgb(image: Image.Image, shrink: float = 1) -> Pixels:
    """[height, width, 3]. A JPEG may come back up to `shrink` times smaller, which is faster."""
    if shrink >= 2:
        image.draft(None, (math.ceil(image.width / shrink), math.ceil(image.height / shrink)))
    ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _eight_bit_grey(image)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    if profile and image.mode in ("RGB", "CMYK"):
        image = _to_srgb(image, profile)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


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


def _eight_bit_grey(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep grey to white."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32))
    peak = values.max()
    white = 1 if peak <= 1 else 255 if peak <= 255 else 65535
    return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8))


def _to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    try:
        srgb = ImageCms.createProfile("sRGB")
        return (
            ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        )
    except ImageCms.PyCMSError:  # viewers ignore a broken profile too
        return image
