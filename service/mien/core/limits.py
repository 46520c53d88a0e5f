"""How much one request may ask of the service."""

from pydantic import BaseModel, PositiveFloat, PositiveInt

from mien.core.errors import TooLarge


class Limits(BaseModel):
    max_image_megapixels: PositiveFloat = 64
    max_frame_megapixels: PositiveFloat = 16
    max_request_megapixels: PositiveFloat = 2000
    max_video_seconds: PositiveFloat = 300
    max_identify_seconds: PositiveFloat = 3600
    max_archive_entries: PositiveInt = 200_000
    max_archive_bytes: PositiveInt = 8 * 2**30
    max_walk_frames: PositiveInt = 18_000
    max_request_bytes: PositiveInt = 256 * 2**20
    max_update_bytes: PositiveInt = 2 * 2**30
    max_identify_bytes: PositiveInt = 2 * 2**30


def check_pixels(width: int, height: int, limits: Limits) -> None:
    if width * height > limits.max_image_megapixels * 1e6:
        raise TooLarge(
            f"{width}x{height} is over the limit of {limits.max_image_megapixels:g} megapixels. "
            "Shrink it, or raise MIEN_MAX_IMAGE_MEGAPIXELS."
        )


def check_frame_size(width: int, height: int, limits: Limits) -> None:
    check_pixels(width, height, limits)
    if width * height > limits.max_frame_megapixels * 1e6:
        raise TooLarge(
            f"{width}x{height} is over the limit of {limits.max_frame_megapixels:g} megapixels "
            "for a frame. Shrink the frames, or raise MIEN_MAX_FRAME_MEGAPIXELS."
        )


def check_frame_count(count: int, limits: Limits) -> None:
    if count > limits.max_walk_frames:
        raise TooLarge(
            f"the walk has over {limits.max_walk_frames} frames. "
            "Send a part of it, or raise MIEN_MAX_WALK_FRAMES."
        )


def check_total_pixels(pixels: int, limits: Limits) -> None:
    if pixels > limits.max_request_megapixels * 1e6:
        raise TooLarge(
            f"its pictures and frames come to over {limits.max_request_megapixels:g} megapixels. "
            "Send fewer or smaller ones, or raise MIEN_MAX_REQUEST_MEGAPIXELS."
        )
