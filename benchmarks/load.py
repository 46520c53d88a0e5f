"""Clients send the largest legal files at once, while one more asks for a crop and for /readyz."""

import io
import itertools
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import cv2
import httpx
import numpy as np
import typer
from PIL import Image

from benchmarks.common import fresh_server, peak_megabytes, print_row, repeating
from mien.core.limits import Limits
from mien.demo.drawing import portrait, walk_silhouettes, walk_video
from tests.support.files import npy, photo, picture, video, zipped

LIMITS = Limits()


def largest_picture(format, mode, **options):
    size = 6500, int(LIMITS.max_image_megapixels * 1e6) // 6500
    image = Image.fromarray(portrait(1)).convert(mode).resize(size, Image.Resampling.NEAREST)
    return picture(image, format, **options)


def longest_video(size, seconds):
    """A short clip's stream, repeated, which is far quicker to make than a long one."""
    clip = video((cv2.resize(frame, size) for frame in walk_video(1, 25)), "mpegts")
    return clip * seconds


def most_frames(size):
    most = min(LIMITS.max_walk_frames, int(LIMITS.max_request_megapixels * 1e6 / np.prod(size)))
    frames = [picture(cv2.resize(frame, size) > 127) for frame in walk_silhouettes(1, 10)]
    return zipped({f"{n}.png": frames[n % len(frames)] for n in range(most)})


def largest_array():
    frames = walk_silhouettes(1, 30)
    return npy(
        np.resize(frames, (LIMITS.max_request_bytes // frames[0].size - 1, *frames.shape[1:]))
    )


@cache
def files(kind):
    """One frame's pixels, and a file's length, are each taken to their limit."""
    seconds = int(LIMITS.max_video_seconds) - 1
    if kind == "pictures":
        return [
            largest_picture("PNG", "RGBA", compress_level=1),
            largest_picture("JPEG", "CMYK", progressive=True),
            largest_picture("WEBP", "RGBA", method=0),
            largest_picture("TIFF", "RGBA", compression="tiff_deflate"),
            picture(Image.fromarray(portrait(1)).resize((4000, 6500)), "JPEG"),
        ]
    if kind == "videos":
        return [longest_video((4608, 3456), 30), longest_video((1920, 1080), seconds)]
    if kind == "archives":
        return [most_frames((4608, 3456)), most_frames((320, 240)), largest_array()]
    return [file for other in ("pictures", "videos", "archives") for file in files(other)]


def main(
    kind: list[str] = ("pictures", "videos", "archives", "all"),
    clients: int = 16,
    seconds: int = 60,
):
    """Each client hangs up when the time is over, which must stop its work."""
    print_row("files", "answers", "peak MB", "crop s: median, most", "/readyz s: most")
    with fresh_server() as server:
        server.client.enrol("one", photo(1))
        for name in kind:
            sent, statuses = files(name), Counter()
            end = time.monotonic() + seconds

            def send(number, sent=sent, statuses=statuses, end=end):
                with httpx.Client(headers=server.http.headers, verify=False) as http:
                    for turn in itertools.count(number):
                        if (left := end - time.monotonic()) <= 0:
                            return
                        upload = {"file": io.BytesIO(sent[turn % len(sent)])}
                        try:
                            response = http.post(f"{server.url}/query", files=upload, timeout=left)
                        except httpx.TimeoutException:
                            statuses["hung up"] += 1
                            return
                        statuses[response.status_code] += 1
                        if response.status_code not in (200, 422):  # 422: it was read, and refused
                            assert response.status_code == 503, response.text
                            time.sleep(int(response.headers["retry-after"]))

            with (
                peak_megabytes(server) as peak,
                repeating(lambda: server.client.query(photo(1)), 0.1) as crops,
                repeating(lambda: server.http.get("/readyz").raise_for_status(), 0.1) as checks,
                ThreadPoolExecutor(clients) as pool,
            ):
                list(pool.map(send, range(clients)))
            times = f"{statistics.median(crops):.2f}, {max(crops):.2f}", f"{max(checks):.2f}"
            print_row(name, dict(statuses), peak(), *times)


if __name__ == "__main__":
    typer.run(main)
