"""A preview shows a file as its boxes take it."""

import base64
import io

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from mien.client import Refused
from tests.support.files import photo, picture, video, walk, wide_scene

GREYS = [np.full((120, 160, 3), 5 * number, np.uint8) for number in range(50)]


def pixels_of(preview):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(preview.picture))), float)


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "HEIF", "TIFF"])
def test_a_photo_is_upright(client, format):
    pillow_heif.register_heif_opener()
    (exif := Image.Exif())[0x0112] = 6
    scene = wide_scene(1)
    preview = client.preview(picture(np.rot90(scene), format, exif=exif.tobytes()))
    assert (preview.kind, preview.width, preview.height) == ("photo", 800, 400)
    assert np.abs(pixels_of(preview) - scene).mean() < 3


def test_a_large_photo_is_shrunk_and_a_walk_is_named(client):
    preview = client.preview(picture(np.zeros((1000, 5000, 3), np.uint8), "JPEG"))
    assert (preview.width, pixels_of(preview).shape) == (5000, (410, 2048, 3))
    assert client.preview(walk(1)).kind == "walk"


def test_a_frame_is_the_one_at_its_time(client):
    clip = video(GREYS, rotation=90)
    for time, grey in ((None, 0), (1, 125), (1.03, 125), (1.99, 245)):
        preview = client.preview(clip, time=time)
        assert (preview.kind, preview.width, preview.height) == ("video", 120, 160)
        assert pixels_of(preview).mean() == pytest.approx(grey, abs=2.4)
    for file, cause in ((clip, "ends after 2.00 seconds"), (photo(1), "`time` is for videos")):
        with pytest.raises(Refused, match=cause):
            client.preview(file, time=3)


def test_a_playable_copy_starts_at_zero_and_keeps_time(server):
    recorded = video(GREYS, "mpegts", output_ts_offset="3600")
    response = server.http.post("/preview/video", files={"file": recorded})
    with av.open(io.BytesIO(response.content)) as copy:
        frames = [(f.time, f.to_ndarray(format="rgb24").mean()) for f in copy.decode(video=0)]
        assert (copy.streams.video[0].cctx.codec.name, len(frames)) == ("vp8", 25)
    assert [grey for _, grey in frames] == pytest.approx([125 * time for time, _ in frames], abs=4)
    assert server.http.post("/preview/video", files={"file": photo(1)}).status_code == 422
