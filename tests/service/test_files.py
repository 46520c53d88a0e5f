"""Files as cameras, recorders and other programs really write them."""

import io
import struct
import zipfile

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from mien.client import Refused
from mien.core.box import Box
from mien.core.errors import TooLarge
from mien.core.limits import Limits
from mien.demo.drawing import portrait, portrait_with_labels, walk_silhouettes, walk_video
from mien.media import images
from mien.media.video import Video
from mien.vision.intake import Intake
from tests.support.files import frame_files, npy, picture, video, walk, wide_scene, zipped

FILMED, RAW = walk_video(2, 30), walk_silhouettes(1, 20)


def decoded(content):
    return images.decode_image(io.BytesIO(content), Limits())


def played(content):
    frames = list((source := Video(io.BytesIO(content), Limits())).frames())
    return np.repeat([f.pixels for f in frames], [f.repeats for f in frames], 0), source


def silhouettes(content, **limits):
    return Intake(Limits(**limits)).read(io.BytesIO(content), "walk").walk.silhouettes


def difference(one, other):
    return np.abs(one.astype(int) - other).mean()


def test_an_oddly_typed_exif_tag_does_not_stop_the_turn():
    tags = struct.pack("<HHI4s", 0x0112, 3, 1, b"\6") + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    turned = picture(np.rot90(portrait(1)), "JPEG", quality=95, exif=exif)
    assert difference(decoded(turned), portrait(1)) < 4


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_converted_in_bands_is_the_one_that_pillow_turns(orientation, monkeypatch):
    monkeypatch.setattr(images, "BAND_PIXELS", 5000)
    (exif := Image.Exif())[0x0112] = orientation
    content = picture(portrait(1), exif=exif.tobytes())
    assert np.array_equal(
        decoded(content), ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    )


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_fewer_bits_in_a_16_bit_file_are_not_dark(bits):
    grey = np.asarray(Image.fromarray(portrait(1)).convert("L"))
    deep = (grey / 255 * (2**bits - 1)).round().astype(np.uint16)
    assert np.array_equal(decoded(picture(deep))[..., 0], grey)


def test_a_mask_on_a_wide_photo_replaces_only_the_parser(client):
    labels = np.zeros((400, 800), np.uint8)
    labels[80:336, 100:228] = portrait_with_labels(2, shot=7)[1]
    box = Box(*client.query(picture(wide_scene(2)), mask=picture(labels)).box)
    assert Box(100, 80, 128, 256).shared(box) > 0.9 * box.area > 64 * 200


@pytest.mark.parametrize(
    ("format", "codec"),
    [
        ("mpegts", "libx264"),
        ("h264", "libx264"),
        ("mpeg", "mpeg2video"),
        ("asf", "wmv2"),
        ("flv", "libx264"),
    ],
)
def test_recorders_formats_are_read(format, codec):
    frames, source = played(video(FILMED, format, codec))
    assert (len(frames), source.damaged) == (30, False)
    assert difference(frames, FILMED) < 4


def dahua(stream):
    """Each H.264 packet between the header and the trailer of a .dav frame."""
    with av.open(io.BytesIO(stream), format="h264") as container:
        packets = [(bytes(p), p.is_keyframe) for p in container.demux(video=0) if p.size]
    for number, (content, key) in enumerate(packets):
        described = bytes([0x80, 0, 40, 30, 0x81, 0, 8, 25])  # size in eights; H.264, 25 a second
        size, date = 24 + len(described) + len(content) + 8, 20 << 26 | 1 << 22 | 1 << 17
        kind, clock = 0xFD if key else 0xFC, (date + number // 25, 40 * number)
        header = struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, size, *clock, len(described))
        yield header + described + content + b"dhav" + struct.pack("<I", size)


def test_dahua_files_are_read_over_http(client):
    for person in (1, 2, 3):
        client.enrol(str(person), walk(person))
    answer = client.query(("named.mp4", b"".join(dahua(video(FILMED, "h264")))))
    assert (answer.matches[0].person_id, answer.damaged) == ("2", False)
    assert answer.seconds == pytest.approx(1.2, abs=0.15)


@pytest.mark.parametrize(
    ("matrix", "stored"),
    [
        ((-1, 0, 0, 1), FILMED[:9, :, ::-1]),
        ((1, 0, 0, -1), FILMED[:9, ::-1]),
        ((0, 1, 1, 0), FILMED[:9].swapaxes(1, 2)),
    ],
)
def test_a_display_matrix_that_mirrors_is_followed(matrix, stored):
    def packed(a, b, c, d):
        return struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)

    before, _, after = video(stored).rpartition(packed(1, 0, 0, 1))  # the track's
    assert difference(played(before + packed(*matrix) + after)[0], FILMED[:9]) < 4


def test_a_clock_may_start_at_one_hour():
    assert len(played(video(FILMED, "matroska", output_ts_offset="3600"))[0]) == 30


def test_what_plays_of_a_cut_off_video_is_used_and_reported(client):
    whole = video(walk_video(2, 50), movflags="empty_moov", frag_duration="200000")
    answer = client.query(whole[: len(whole) * 5 // 6])
    assert (answer.damaged, 0.4 < answer.seconds < 1.9) == (True, True)


def test_a_slow_video_is_resampled_by_time():
    frames, _ = played(video(FILMED[::5], rate=5))
    assert len(frames) == 26
    assert difference(frames[::5], FILMED[::5]) < 4


@pytest.mark.parametrize(
    ("format", "options", "repeats"),
    [("GIF", {"duration": 40}, 1), ("GIF", {"duration": 120}, 3), ("TIFF", {}, 1)],
)
def test_silhouettes_as_an_animation_or_pages(format, options, repeats):
    first, *rest = map(Image.fromarray, RAW)
    content = picture(first, format, save_all=True, append_images=rest, **options)
    assert np.array_equal(silhouettes(content), silhouettes(npy(RAW)).repeat(repeats, 0))


def test_an_npz_may_hold_labels_beside_its_frames():
    np.savez(file := io.BytesIO(), label=np.array(["ada"]), frames=RAW, times=np.arange(20))
    assert np.array_equal(silhouettes(file.getvalue()), silhouettes(npy(RAW)))


def test_the_pixels_of_a_walk_are_limited():
    with pytest.raises(TooLarge, match="MAX_REQUEST_MEGAPIXELS"):
        silhouettes(zipped(frame_files(RAW)), max_request_megapixels=1)


def test_a_small_zip_of_huge_masks_is_refused(client):
    mask = picture(Image.new("1", (7000, 9000)))
    with pytest.raises(Refused, match="MAX_FRAME_MEGAPIXELS") as refusal:
        client.query(zipped({f"{n}.png": mask for n in range(8)}, zipfile.ZIP_DEFLATED))
    assert refusal.value.status == 413


def test_an_avi_that_dropped_frames_keeps_its_clock():
    with av.open(file := io.BytesIO(), "w", format="avi") as container:
        stream = container.add_stream("mpeg4", 25, width=64, height=64)
        for tick in (0, 10, 20, 75):
            frame = av.VideoFrame.from_ndarray(np.full((64, 64, 3), tick, np.uint8))
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    read = Video(file, Limits())
    times = [frame.seconds for frame in read.frames()]
    assert (times, read.damaged) == (pytest.approx([0, 0.4, 0.8, 3]), False)
