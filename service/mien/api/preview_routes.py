"""Showing a file that a browser could not, or would turn another way. Nothing is kept."""

import base64
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Annotated

from fastapi import File, Form, Response, UploadFile
from fastapi.responses import StreamingResponse

from mien.api import fields
from mien.api.forms import IN_MEMORY
from mien.api.guard import Call, guarded_router
from mien.core.errors import BadInput, naming
from mien.media.kinds import is_video, kind_of
from mien.schemas import FileKind, Preview
from mien.vision.frame_files import from_animation
from mien.vision.thumbnail import thumbnail

router = guarded_router("query", "search")
video_router = guarded_router("query", "search", limit="max_identify_bytes")
Second = Annotated[float | None, Form(ge=0, allow_inf_nan=False, description="Of a video.")]


@router.post("/preview")
def preview(call: Call, file: fields.Media, time: Second = None) -> Preview:
    """A photo or a video's frame, upright as boxes take it, or a walk's mean silhouette."""
    from mien.media.preview import frame_preview, jpeg, photo_preview  # PyAV loads slowly

    limits, content = call.service.settings, file.file
    kind: FileKind = "walk"
    with naming(file.filename or "file"):
        if is_video(content):
            kind, (pixels, size) = "video", frame_preview(content, limits, time or 0)
        elif time is not None:
            raise BadInput("`time` is for videos. Leave it out.")
        elif kind_of(content) == "image" and not from_animation(content, limits):
            kind, (pixels, size) = "photo", photo_preview(content, limits)
    if kind == "walk":
        pixels = thumbnail(fields.read_upload(call, file))
        size = pixels.shape[:2]
    picture = base64.b64encode(jpeg(pixels)).decode()
    return Preview(kind=kind, height=size[0], width=size[1], picture=picture)


@video_router.post(
    "/preview/video", response_class=Response, responses={200: {"content": {"video/webm": {}}}}
)
def preview_video(call: Call, file: Annotated[UploadFile, File()]) -> Response:
    """A small WebM copy of a video, upright, whose clock is that of `/identify`."""
    from mien.media.preview import write_playable

    with ExitStack() as stack, naming(file.filename or "file"):
        if not is_video(file.file):
            raise BadInput("this is no video. Send it to /preview.")
        copy = stack.enter_context(SpooledTemporaryFile(IN_MEMORY))
        write_playable(file.file, call.service.settings, copy)
        closing = stack.pop_all()

    def chunks() -> Iterator[bytes]:
        with closing:
            copy.seek(0)
            yield from iter(partial(copy.read, 2**20), b"")

    return StreamingResponse(chunks(), media_type="video/webm")
