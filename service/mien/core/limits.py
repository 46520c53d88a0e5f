"""How much one file may ask of the service."""

from pydantic import BaseModel, PositiveFloat, PositiveInt


class Limits(BaseModel):
    max_image_megapixels: PositiveFloat = 64
    max_video_seconds: PositiveFloat = 300
    max_archive_entries: PositiveInt = 200_000
    max_archive_bytes: PositiveInt = 8 * 2**30
    max_walk_frames: PositiveInt = 18_000
    max_request_bytes: PositiveInt = 256 * 2**20
    max_update_bytes: PositiveInt = 2 * 2**30
