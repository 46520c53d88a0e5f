import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mien.client import Refused
from mien.core.box import Box
from mien.core.errors import MienError
from mien.core.limits import Limits
from mien.core.observation import Crop
from mien.core.parsing import PAPER_KEPT_CLASSES
from mien.demo.drawing import portrait, portrait_with_labels, street
from mien.embedding.embedder import Embedder
from mien.media.images import decode_image
from mien.media.resizing import resize, resize_labels
from mien.models.bundle import SHIPPED, Bundle
from mien.vision.pictures import read_crop
from tests.support.files import photo, picture, wide_scene

PIXELS = portrait(1)
IMAGE = Image.fromarray(PIXELS)


def turned(format, **options):
    exif = Image.Exif()
    exif[0x0112] = 6
    return picture(
        IMAGE.transpose(Image.Transpose.ROTATE_90), format, exif=exif.tobytes(), **options
    )


FORMS = {
    "jpeg": lambda: picture(IMAGE, "JPEG", quality=95),
    "jpeg turned": lambda: turned("JPEG", quality=95),
    "jpeg cmyk": lambda: picture(IMAGE.convert("CMYK"), "JPEG", quality=95),
    "jpeg progressive": lambda: picture(IMAGE, "JPEG", quality=95, progressive=True),
    "jpeg with a second picture": lambda: picture(
        IMAGE, "MPO", quality=95, save_all=True, append_images=[IMAGE]
    ),
    "jpeg large": lambda: picture(
        IMAGE.resize((1536, 3072), Image.Resampling.BICUBIC), "JPEG", quality=95
    ),
    "png alpha": lambda: picture(IMAGE.convert("RGBA")),
    "png palette": lambda: picture(IMAGE.quantize(256)),
    "png turned": lambda: turned("PNG"),
    "webp turned": lambda: turned("WEBP", quality=95),
    "heic": lambda: picture(IMAGE, "HEIF", quality=95),
    "heic turned": lambda: turned("HEIF", quality=95),
    "avif turned": lambda: turned("AVIF", quality=95),
    "tiff turned": lambda: turned("TIFF"),
    "bmp": lambda: picture(IMAGE, "BMP"),
    "gif": lambda: picture(IMAGE, "GIF"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_scores_as_the_plain_picture(client, form):
    client.enrol("one", photo(1))
    answer = client.query(("misnamed.txt", FORMS[form]()), clothes="same")
    assert answer.matches[0].score > 0.97
    assert answer.box[3] == 2 * answer.box[2]


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_deep_grey_does_not_clip(format):
    grey = np.asarray(IMAGE.convert("L"))
    decoded = decode_image(io.BytesIO(picture(grey.astype(np.uint16) * 257, format)), Limits())
    assert np.array_equal(decoded, np.dstack([grey] * 3))


def test_what_transparency_hides_is_not_seen():
    hidden = np.dstack([PIXELS, np.zeros(PIXELS.shape[:2], np.uint8)])
    assert decode_image(io.BytesIO(picture(hidden)), Limits()).min() == 255


def pixel_bomb():
    header = b"IHDR" + struct.pack(">IIBBBBB", 60000, 60000, 8, 2, 0, 0, 0)
    return photo(1)[:12] + header + struct.pack(">I", zlib.crc32(header)) + photo(1)[33:]


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b"", 422, "empty"),
        (b"just some words", 415, "not a readable picture"),
        (picture(IMAGE, "JPEG")[:1500], 422, "truncated"),
        (photo(1)[:9000], 422, "truncated"),
        (pixel_bomb(), 413, "megapixels"),
        (b"#EXTM3U\n#EXTINF:1,\nsegment.ts\n", 415, "not a readable picture"),
        (b"ffconcat version 1.0\nfile other.mp4\n", 415, "not a readable picture"),
        (b"\0\0\0\x10ftypisom\n#EXTM3U\n#EXTINF:1,\nsegment.ts\n", 422, "video"),
        (picture(PIXELS[:6, :3]), 422, "larger"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_and_nothing_is_enrolled(client, content, status, cause):
    with pytest.raises(Refused, match=f"^bad.jpg: .*{cause}") as refusal:
        client.enrol("one", photo(1), ("bad.jpg", content))
    assert refusal.value.status == status
    assert not list(client.people())


@given(
    st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "HEIF", "AVIF"]),
    st.randoms(use_true_random=False),
)
def test_a_damaged_picture_decodes_or_is_refused(format, random):
    content = bytearray(picture(PIXELS[::8, ::8], format))
    for _ in range(4):
        content[random.randrange(min(len(content), 400))] = random.randrange(256)
    try:
        pixels = decode_image(io.BytesIO(content), Limits(max_image_megapixels=1))
    except MienError as error:
        assert error.status in (413, 415, 422)
    else:
        assert pixels.dtype == np.uint8 and pixels.shape[2] == 3


def schp_png(labels):
    image = Image.fromarray(labels).convert("P")
    image.putpalette([(37 * n) % 256 for n in range(768)])
    return picture(image)


@pytest.fixture(scope="module")
def changed_model():
    return Embedder(Bundle.load(SHIPPED / "changed"), 1)


@given(st.integers(40, 900), st.floats(0.3, 0.8), st.integers(0, 99))
def test_with_a_mask_repainting_the_clothes_changes_nothing(changed_model, height, aspect, seed):
    pixels, labels = portrait_with_labels(seed)
    size = height, int(height * aspect)
    pixels, labels = resize(pixels, *size), resize_labels(labels, *size)
    noise = np.random.default_rng(seed).integers(0, 256, pixels.shape, np.uint8)
    repainted = np.where(np.isin(labels, PAPER_KEPT_CLASSES)[..., None], pixels, noise)
    first, second = (
        changed_model.embed_crop(
            read_crop(io.BytesIO(picture(p, "BMP")), Limits(), mask=io.BytesIO(schp_png(labels)))[0]
        )
        for p in (pixels, repainted)
    )
    assert np.array_equal(first, second)


def test_overlapping_runs_give_what_a_lone_run_gives():
    embed = Embedder(Bundle.load(SHIPPED / "changed"), threads=2).embed_crop
    crops = [Crop(portrait_with_labels(person)[0]) for person in range(4)]
    alone = [embed(crop) for crop in crops]
    with ThreadPoolExecutor(4) as pool:
        assert np.allclose(list(pool.map(embed, crops * 8)), alone * 8, atol=1e-4)


def test_a_mask_reaches_both_enrolment_and_query(client):
    pixels, labels = portrait_with_labels(1)
    repainted = picture(
        np.where(np.isin(labels, PAPER_KEPT_CLASSES)[..., None], pixels, 255 - pixels)
    )
    client.enrol("one", picture(pixels), mask=schp_png(labels))
    assert (
        client.query(repainted, mask=schp_png(labels), clothes="changed").matches[0].score > 0.999
    )
    assert client.query(repainted, mask=schp_png(labels), clothes="same").matches[0].score < 0.95


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mask": photo(1)}, "palette or grey"),
        ({"mask": picture(np.full((256, 128), 255, np.uint8))}, "0 to 19"),
        ({"mask": picture(np.zeros((10, 10), np.uint8))}, "10x10"),
        ({"box": "1,2,3"}, "four numbers"),
        ({"box": "nan,2,3,inf"}, "four numbers"),
        ({"box": "0,0,-5,9"}, "at least one pixel"),
        ({"box": "500,0,50,100"}, "outside"),
    ],
)
def test_a_wrong_mask_or_box_is_explained(client, options, cause):
    with pytest.raises(Refused, match=cause):
        client.query(photo(1), **options)


def test_one_person_in_a_wide_photo_is_found(client):
    for person in (1, 2, 3):
        client.enrol(str(person), photo(person))
    answer = client.query(picture(wide_scene(2)), clothes="same")
    assert answer.matches[0].person_id == "2"
    assert Box(100, 80, 128, 256).shared(Box(*answer.box)) > 0.9 * Box(*answer.box).area > 64 * 200


def test_several_people_are_listed_and_each_box_chooses_one(client):
    for person in (1, 2, 3):
        client.enrol(str(person), photo(person))
    scene = picture(wide_scene(3, 1))
    with pytest.raises(Refused, match="2 people") as refusal:
        client.query(scene)
    found = [
        client.query(scene, box=box, clothes="same").matches[0].person_id
        for box in refusal.value.members["boxes"]
    ]
    assert found == ["3", "1"]


@pytest.mark.parametrize(
    "pixels",
    [street(480, 640), street(256, 128), np.zeros((128, 64, 3), np.uint8), street(9, 3000)],
)
def test_a_picture_of_nobody_is_refused(client, pixels):
    with pytest.raises(Refused, match="no person"):
        client.query(picture(pixels))
