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

from benchmarks import baselines
from benchmarks.common import fresh_server, print_row, seconds
from mien.core.limits import Limits
from mien.core.observation import Crop
from mien.core.spaces import PICTURE_SPACES
from mien.demo.drawing import portrait, walk_silhouettes
from mien.embedding.embedder import Embedder
from mien.models.bundle import SHIPPED, Bundle
from mien.settings import usable_cores
from mien.vision.intake import Intake
from mien.vision.silhouettes import silhouette
from tests.support.files import frame_files, npy, picture, wide_scene, write_tree, zipped
from tests.support.server import KEY, mien

PEOPLE, SHOTS, ROUNDS = 100, 10, 5


def crop(person, shot=0):
    return cv2.resize(portrait(person, shot=shot), (64, 128), interpolation=cv2.INTER_AREA)


def twelve_megapixels(scene):
    noise = np.random.default_rng(0).integers(0, 8, (3000, 4000, 1), np.uint8)
    return picture(cv2.resize(scene, (4000, 3000)) + noise, "JPEG", quality=90)


def query(server, content, route="/query", **fields):
    """A prepared request on its own connection, so that the client's own work is small."""
    request = httpx.Request("POST", route, data=fields, files={"file": content})
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": request.headers["content-type"]}
    connection, body = (
        http.client.HTTPConnection(server.url.removeprefix("http://")),
        request.read(),
    )

    def send():
        connection.request("POST", route, body, headers)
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


def compare(peers, ours):
    times = in_turns(peers | ours)
    for name, milliseconds in times.items():
        ratios = (f"{times[peer] / milliseconds:.1f}x {peer}" for peer in peers if name in ours)
        print_row(name, f"{milliseconds:.1f} ms", *ratios)


def on_threads(works, each):
    """Calls a second, with every work on a thread of its own."""
    with ThreadPoolExecutor(len(works)) as pool:
        elapsed = seconds(lambda: list(pool.map(lambda work: [work() for _ in range(each)], works)))
    return len(works) * each / elapsed


def networks_alone():
    """All that a crop passes through: the detector's check, the parser and both picture models."""
    models = [Embedder(Bundle.load(SHIPPED / space), 1) for space in PICTURE_SPACES["auto"]]
    detector, sample = Intake(Limits()).detector, Crop(crop(0))

    def run():
        detector.in_crop(sample.pixels)
        return [model.embed_crop(sample) for model in models]

    return partial(on_threads, [run] * usable_cores(), 150)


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
        print_share("mien enroll", len(files) / elapsed, networks_alone()())
        elapsed = seconds(partial(server.run, "query", Path(folder) / "1/1.jpg"))
        print_row("mien query, a crop", f"{elapsed:.2f} s")
    clients, alone = (
        [query(server, files[f"{n}/0.jpg"]) for n in range(16)],
        networks_alone(),
    )
    turns = [(on_threads(clients, 20), alone()) for _ in range(ROUNDS)]
    print_share("16 clients", *np.median(turns, 0))


def main(peer: Path | None = None):
    """--peer times an ONNX file, or OpenVINO's .xml, beside the picture baselines."""
    print_row("mien --help", f"{min(seconds(partial(mien, '--help')) for _ in range(3)):.2f} s")
    with fresh_server() as server:
        server.kill()
        print_row("start-up", f"{seconds(server.start):.1f} s")
        throughput(server)
        jpeg = picture(crop(PEOPLE), "JPEG", quality=90)
        phone = twelve_megapixels(wide_scene(1)[:, :533])
        group = twelve_megapixels(np.hstack([wide_scene(n)[:, 97:231] for n in range(4)]))
        peers = {
            "ResNet-50": baselines.fastreid_resnet50(),
            "the paper's pipeline": baselines.paper_pipeline(),
        }
        compare(
            peers | ({peer.name: baselines.runner(peer)} if peer else {}),
            {
                "crop": query(server, jpeg),
                "crop, clothes=changed": query(server, jpeg, clothes="changed"),
                "crop, clothes=same": query(server, jpeg, clothes="same"),
                "crop, through the Python client": partial(server.client.query, jpeg),
                "12-megapixel JPEG": query(server, phone),
                "12-megapixel JPEG of four people, /identify": query(server, group, "/identify"),
            },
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
        )


if __name__ == "__main__":
    typer.run(main)
