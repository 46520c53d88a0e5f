"""Drawn people as the files that users send."""

import io
import tarfile
import zipfile
from fractions import Fraction
from functools import cache

import av
import numpy as np
from PIL import Image

from mien.demo.drawing import portrait, street, walk_silhouettes


def picture(pixels, format="PNG", **options):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@cache
def photo(person, outfit=0, shot=0):
    return picture(portrait(person, outfit, shot))


@cache
def walk(person, coat=False, shot=0, frames=30):
    return npy(walk_silhouettes(person, frames, coat, shot) > 0)


def wide_scene(*people, width=800):
    """People of 256 rows, standing at x = 100, 450."""
    scene = street(400, width)
    for person, x in zip(people, (100, 450), strict=False):
        scene[80:336, x : x + 128] = portrait(person, shot=7)
    return scene


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(files, mode="w:gz"):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def frame_files(frames, folder=""):
    return {f"{folder}{number}.png": picture(frame) for number, frame in enumerate(frames, 1)}


FAST_ENCODING = {"libx264": {"preset": "veryfast"}, "libvpx": {"deadline": "realtime"}}


def video(frames, format="mp4", codec="libx264", rate=25, rotation=0, **options):
    with av.open(file := io.BytesIO(), "w", format, options) as container:
        stream = container.add_stream(codec, Fraction(rate), FAST_ENCODING.get(codec, {}))
        stream.cctx.pix_fmt, stream.cctx.bit_rate = "yuv420p", 2_000_000
        if rotation:
            stream.set_display_rotation(rotation)
        for number, pixels in enumerate(frames):
            if not number:
                stream.cctx.height, stream.cctx.width = pixels.shape[:2]
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24"))
            )
        container.mux(stream.encode())
    return file.getvalue()


def write_tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root
