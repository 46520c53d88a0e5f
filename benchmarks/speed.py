"""Whole HTTP requests against the peers' networks alone, in turns, in one run. Inputs are drawn."""

import http.client
import itertools
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import httpx
import numpy as np
import typer

from benchmarks import baselines, pictures, walks
from benchmarks.common import fresh_server, print_row, seconds
from mien.core.observation import Crop
from mien.demo.drawing import portrait, street, walk_silhouettes, walk_video
from mien.embedding.embedder import Embedder
from mien.evaluation.gait_sets import cross_view_rank1
from mien.models.bundle import SHIPPED, Bundle
from mien.settings import usable_cores
from mien.vision.silhouettes import silhouette
from tests.support.files import frame_files, npy, picture, video, wide_scene, write_tree, zipped
from tests.support.server import KEY, mien

PEOPLE, SHOTS, ROUNDS = 100, 10, 5
PUBLISHED = {
    "ResNet-50": "published: 94.4 on Market-1501",
    "GaitSet": "published: 95.0 / 87.2 / 70.4 on CASIA-B",
}


def crop(person, shot=0):
    return cv2.resize(portrait(person, shot=shot), (64, 128), interpolation=cv2.INTER_AREA)


def query(server, content, **fields):
    """A prepared request on its own connection, so that the client's own work is small."""
    request = httpx.Request("POST", "/query", data=fields, files={"file": content})
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": request.headers["content-type"]}
    connection, body = (
        http.client.HTTPConnection(server.url.removeprefix("http://")),
        request.read(),
    )

    def send():
        connection.request("POST", "/query", body, headers)
        response = connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer

    return send


def in_turns(contenders, turn=0.25):
    """Median milliseconds of each."""
    times = {name: [] for name in contenders}
    for _, (name, work) in itertools.product(range(ROUNDS), contenders.items()):
        time.sleep(0.1)  # for the last contender's threads to stop spinning
        work()
        end = time.perf_counter() + turn
        while time.perf_counter() < end:
            times[name].append(seconds(work))
    return {name: 1000 * statistics.median(values) for name, values in times.items()}


def rank1_figures(market, redressed, casia):
    """Of the shipped models, on the data sets that were given."""
    figures = {}
    if market:
        ranking = pictures.scored("same", market, market)[0]
        figures["crop, clothes=same"] = f"{ranking.rank1:.1f} on Market-1501"
    if market and redressed:
        ranking = pictures.scored("changed", market, redressed)[0]
        figures["crop, clothes=changed"] = f"{ranking.rank1:.1f} re-dressed (synthetic)"
    if casia:
        means = (f"{row['mean']:.1f}" for row in cross_view_rank1(*walks.embedded(casia)).values())
        figures["80 frames, aligned .npy"] = " / ".join(means) + " on CASIA-B"
    return figures


def compare(peers, ours, rank1):
    times = in_turns(peers | ours)
    for name, milliseconds in times.items():
        ratios = (f"{times[peer] / milliseconds:.1f}x {peer}" for peer in peers if name in ours)
        print_row(name, f"{milliseconds:.1f} ms", *ratios, rank1.get(name, ""))


def on_threads(works, each):
    """Calls a second, with every work on a thread of its own."""
    with ThreadPoolExecutor(len(works)) as pool:
        elapsed = seconds(lambda: list(pool.map(lambda work: [work() for _ in range(each)], works)))
    return len(works) * each / elapsed


def networks_alone(*spaces):
    models, sample = [Embedder(Bundle.load(SHIPPED / s), 1) for s in spaces], Crop(crop(0))
    return partial(
        on_threads, [lambda: [m.embed_crop(sample) for m in models]] * usable_cores(), 150
    )


def print_share(name, rate, networks_rate):
    print_row(
        name,
        f"{rate:.0f} a second",
        f"{rate / networks_rate:.0%} of our networks alone, on every core",
    )


def throughput(server):
    files = {
        f"{p}/{s}.jpg": picture(crop(p, s), "JPEG", quality=90)
        for p in range(PEOPLE)
        for s in range(SHOTS)
    }
    with tempfile.TemporaryDirectory() as folder:
        elapsed = seconds(partial(server.run, "enroll", write_tree(Path(folder), files)))
        print_share("mien enroll", len(files) / elapsed, networks_alone("changed", "same")())
        elapsed = seconds(partial(server.run, "query", Path(folder) / "1/1.jpg"))
        print_row("mien query, a crop", f"{elapsed:.2f} s")
    clients, alone = (
        [query(server, files[f"{n}/0.jpg"]) for n in range(16)],
        networks_alone("changed"),
    )
    turns = [(on_threads(clients, 20), alone()) for _ in range(ROUNDS)]
    print_share("16 clients", *np.median(turns, 0))


def main(
    peer: Path | None = None,
    market: Path | None = None,
    redressed: Path | None = None,
    casia: Path | None = None,
    video_seconds: int = 30,
):
    """--peer times another ONNX file beside the image baselines. Each data set adds its rank-1."""
    rank1 = PUBLISHED | rank1_figures(market, redressed, casia)
    print_row("mien --help", f"{min(seconds(partial(mien, '--help')) for _ in range(3)):.2f} s")
    with fresh_server() as server:
        server.kill()
        print_row("start-up", f"{seconds(server.start):.1f} s")
        throughput(server)
        jpeg = picture(crop(PEOPLE), "JPEG", quality=90)
        phone = cv2.resize(wide_scene(1)[:, :533], (4000, 3000)) + np.random.default_rng(
            0
        ).integers(0, 8, (3000, 4000, 1), np.uint8)
        peers = {
            "ResNet-50": baselines.fastreid_resnet50(),
            "the paper's pipeline": baselines.paper_pipeline(),
        }
        compare(
            peers | ({peer.name: baselines.onnx_runner(peer)} if peer else {}),
            {
                "crop, clothes=changed": query(server, jpeg),
                "crop, clothes=same": query(server, jpeg, clothes="same"),
                "crop, through the Python client": partial(server.client.query, jpeg),
                "12-megapixel JPEG": query(server, picture(phone, "JPEG", quality=90)),
            },
            rank1,
        )
        for person in range(PEOPLE):
            server.client.enrol(str(person), npy(walk_silhouettes(person, 10)))
        raw = walk_silhouettes(PEOPLE, 80)
        aligned = np.stack([silhouette(frame).pixels for frame in raw])
        forms = {
            "aligned .npy": npy(aligned),
            "aligned zip": zipped(frame_files(aligned)),
            "320x240 .npy": npy(raw),
            "320x240 zip": zipped(frame_files(raw)),
        }
        compare(
            {"GaitSet": baselines.gaitset(80)},
            {f"80 frames, {n}": query(server, form) for n, form in forms.items()},
            rank1,
        )
        scene = street(720, 1280)
        crossing = [
            np.hstack([scene[:, :320], cv2.resize(frame, (960, 720))])
            for frame in walk_video(1, 100)
        ]
        clip = video(
            itertools.islice(
                itertools.cycle([*crossing, *(frame for frame in reversed(crossing))]),
                25 * video_seconds,
            )
        )
        print_row(
            f"{video_seconds} s of 720p video",
            f"{video_seconds / seconds(query(server, clip)):.1f}x real time",
        )


if __name__ == "__main__":
    typer.run(main)
