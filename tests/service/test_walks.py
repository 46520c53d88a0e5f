import io
import tarfile
import zipfile

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mien.client import Refused
from mien.core.errors import MienError, TooLarge
from mien.core.limits import Limits
from mien.core.observation import Walk
from mien.demo.drawing import street, walk_labels, walk_silhouettes, walk_video
from mien.embedding.embedder import Embedder
from mien.embedding.windows import windows
from mien.models.bundle import SHIPPED, Bundle
from mien.vision.intake import Intake
from mien.vision.silhouettes import silhouette
from tests.support.covariates import plain_walk
from tests.support.files import frame_files, npy, photo, picture, tarred, video, walk, zipped

RAW = walk_silhouettes(1, 30)
ALIGNED = np.stack([silhouette(frame).pixels for frame in RAW])
LITTER = {
    "__MACOSX/a/._1.png": b"x",
    "a/Thumbs.db": b"x",
    "a/.DS_Store": b"x",
    "a/readme.txt": b"x",
}


def read(content, **limits):
    return Intake(Limits(**limits)).read(io.BytesIO(content), "walk").walk.silhouettes


def with_specks():
    frames = RAW.copy()
    frames[:, 5:8, 5:8] = frames[:, 236:, 300:304] = 255
    return frames


def with_empty_and_cut_frames():
    return np.concatenate([RAW[:2] * 0, np.roll(RAW[-1:], -50, 2), RAW, np.roll(RAW[:1], -50, 1)])


def red_on_black(frame):
    image = Image.fromarray(frame // 255).convert("P")
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


FORMS = {
    "bytes": lambda: npy(RAW),
    "0 and 1": lambda: npy(RAW // 255),
    "a class number": lambda: npy(RAW // 17),
    "boolean": lambda: npy(RAW > 0),
    "soft": lambda: npy(RAW.astype(np.float32) / 300 + 0.03),
    "wide integers": lambda: npy(RAW.astype(">i4")),
    "fortran order": lambda: npy(np.asfortranarray(RAW)),
    "channel axis": lambda: npy(RAW[..., None]),
    "black on white": lambda: npy(255 - RAW),
    "aligned 64x44": lambda: npy(ALIGNED),
    "aligned 64x64": lambda: npy(np.pad(ALIGNED, ((0, 0), (0, 0), (10, 10)))),
    "specks": lambda: npy(with_specks()),
    "empty and cut frames": lambda: npy(with_empty_and_cut_frames()),
    "npz": lambda: zipped({"arr_0.npy": npy(RAW)}),
    "zip, shuffled, with litter": lambda: zipped(
        dict(sorted(frame_files(RAW, "a/b/").items())) | LITTER
    ),
    "zip from Windows": lambda: zipped(frame_files(RAW, "a\\")),
    "tar": lambda: tarred(frame_files(RAW, "./"), "w"),
    "tar.gz": lambda: tarred(dict(reversed(frame_files(RAW).items())) | LITTER),
    "rgb frames": lambda: zipped(frame_files(np.stack([RAW] * 3, 3))),
    "1-bit frames": lambda: zipped(frame_files(RAW > 0)),
    "palette frames": lambda: zipped(frame_files(map(red_on_black, RAW))),
    "jpeg frames": lambda: zipped(
        {f"{n}.jpg": picture(f, "JPEG", quality=90) for n, f in enumerate(RAW)}
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_walk(form):
    assert np.array_equal(read(FORMS[form]()), ALIGNED)


def test_raw_frames_that_head_right_are_turned():
    assert np.mean((read(npy(RAW[:, :, ::-1])) > 127) != (ALIGNED > 127)) < 0.005


@given(st.integers(-40, 20), st.integers(-30, 20), st.integers(0, 50))
def test_alignment_ignores_where_the_body_is(across, down, person):
    frame = walk_silhouettes(person, 3)[1]
    aligned = silhouette(frame).pixels
    assert np.array_equal(silhouette(np.roll(frame, (down, across), (0, 1))).pixels, aligned)
    assert aligned[:2].any() and aligned[-2:].any()
    assert aligned[:, :22].sum() <= aligned.sum() / 2 <= aligned[:, :23].sum()


@given(st.integers(1, 500))
def test_windows_have_28_frames_and_cover_the_walk(frames):
    numbers = windows(frames)
    assert numbers.shape[1] == 28
    assert frames - 6 <= numbers.max() < frames
    assert set(np.diff(numbers[:-1, 0])) <= {11}


def test_a_long_walk_embeds_in_pieces_as_it_would_whole():
    embedder, frames = Embedder(Bundle.load(SHIPPED / "gait"), 1), np.resize(ALIGNED, (300, 64, 44))
    whole = embedder.session.run(frames=frames, windows=windows(300))
    assert np.sum(embedder.window_vectors(Walk(frames)) * whole, 1).min() > 0.995


def tar_with_link():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        link = tarfile.TarInfo("1.png")
        link.type, link.linkname = tarfile.SYMTYPE, "elsewhere.png"
        archive.addfile(link)
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: npy(RAW[:3]), "3 usable frames"),
        (lambda: npy(RAW * 0), "0 usable frames .*30 empty"),
        (lambda: npy(RAW[0]), "frames, height, width"),
        (lambda: npy(np.array([[["a"]]], object)), "object"),
        (lambda: npy(RAW)[:5000], "truncated"),
        (lambda: npy(walk_video(1, 12)), "photos"),
        (lambda: zipped({f"{n}.png": photo(1, shot=n) for n in range(12)}), "photos"),
        (
            lambda: zipped(frame_files(walk_video(1, 12) * (walk_labels(1, 12) > 0)[..., None])),
            "photos",
        ),
        (lambda: zipped(frame_files(RAW) | {"7.png": b"oops"}), "7.png: .*not a readable"),
        (lambda: zipped(frame_files(RAW))[:3000], "truncated"),
        (lambda: tarred(frame_files(RAW))[:3000], "truncated"),
        (lambda: zipped(frame_files(RAW, "../")), "outside the archive"),
        (lambda: zipped(frame_files(RAW), zipfile.ZIP_BZIP2), "not deflated"),
        (tar_with_link, "link"),
        (lambda: zipped({}), "0 usable frames"),
        (lambda: video([street(120, 160)] * 20), "no person"),
        (lambda: video(walk_video(1, 10))[:400], "truncated"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_walk_is_explained(client, make, cause):
    with pytest.raises(Refused, match=f"^bad: .*{cause}") as refusal:
        client.query(("bad", make()))
    assert refusal.value.status in (415, 422)


@given(
    st.sampled_from([zipped, tarred, lambda files: tarred(files, "w:bz2")]),
    st.randoms(use_true_random=False),
)
def test_a_damaged_archive_is_read_or_refused(pack, random):
    content = bytearray(pack(frame_files(ALIGNED[:9])))
    for _ in range(3):
        content[-random.randrange(1, 700)] = random.randrange(256)
    try:
        assert read(bytes(content)).shape[1:] == (64, 44)
    except MienError as error:
        assert error.status in (413, 415, 422)


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("limit", ["max_archive_entries", "max_archive_bytes", "max_walk_frames"])
def test_archive_limits(pack, limit):
    with pytest.raises(TooLarge, match=limit.upper()):
        read(pack(frame_files(RAW)), **{limit: 20})


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_too_many_frames_are_refused_before_any_is_decoded(pack):
    with pytest.raises(TooLarge, match="MAX_WALK_FRAMES"):
        read(pack({f"{n}.png": b"damaged" for n in range(300)}), max_walk_frames=200)


def test_video_limit():
    with pytest.raises(TooLarge, match="1 seconds"):
        read(video([street(48, 64)] * 50), max_video_seconds=1)


def test_walks_and_pictures_share_a_person_but_not_an_index(client):
    for person in range(4):
        client.enrol(str(person), walk(person), photo(person))
    client.enrol("pictures only", photo(9))
    answer = client.query(walk(2, shot=1, frames=50))
    assert (answer.modality, answer.frames, answer.windows) == ("gait", 50, 3)
    assert [match.person_id for match in answer.matches][:1] == ["2"]
    assert len(answer.matches) == 4
    assert client.query(npy(walk_silhouettes(2, 10))).windows == 1


FILMED = walk_video(2, 50)
VIDEOS = {
    "mp4": lambda: video(FILMED),
    "mov turned": lambda: video(np.rot90(FILMED, -1, (1, 2)), "mov", rotation=90),
    "avi grey": lambda: video(FILMED[..., 1:2].repeat(3, 3), "avi", "mpeg4"),
    "mkv 50 fps": lambda: video(FILMED.repeat(2, 0), "matroska", rate=50),
    "tags that are not UTF-8": lambda: video(FILMED).replace(b"Lavf", b"L\xe9\xff\xfe"),
    "webm 12 fps": lambda: video(FILMED[::2], "webm", "libvpx", rate=12),
    "720p": lambda: video(cv2.resize(frame, (960, 720)) for frame in FILMED),
    "the other way": lambda: video(FILMED[:, :, ::-1]),
    "leaves and returns": lambda: video([*FILMED, *[street(240, 320)] * 30, *FILMED[:, :, ::-1]]),
}


@pytest.mark.parametrize("form", VIDEOS)
def test_a_video_finds_the_person_enrolled_by_silhouettes(client, form):
    for person in range(4):
        client.enrol(str(person), walk(person))
    answer = client.query(VIDEOS[form]())
    assert answer.matches[0].person_id == "2"
    frames = {"leaves and returns": 100}.get(form, 50)
    assert 0.8 * frames <= answer.frames <= frames + 2


def test_several_walkers_need_a_box(client):
    for person in (1, 2, 3):
        client.enrol(str(person), video(walk_video(person, 40, shot=1)))
    both = video(np.concatenate([FILMED, walk_video(3, 50)], 2))
    with pytest.raises(Refused, match="2 people") as refusal:
        client.query(both)
    boxes = sorted(refusal.value.members["boxes"])
    assert [client.query(both, box=box).matches[0].person_id for box in boxes] == ["2", "3"]
    assert client.query(both, box=(320, 0, 320, 240)).matches[0].person_id == "3"


@pytest.mark.parametrize("person", range(3))
def test_aligned_frames_may_face_either_way(client, person):
    frames = np.load(io.BytesIO(plain_walk(person, 0)))
    left, right = (client.embed(npy(f)).vectors["gait"] for f in (frames, frames[:, :, ::-1]))
    assert np.dot(left, right) > 0.97
