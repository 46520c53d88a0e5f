"""IDF1, and the time of a whole job over HTTP, beside Intel's networks with ByteTrack."""

import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import av
import motmetrics
import numpy as np
import typer
from PIL import Image

from benchmarks.common import fresh_server, print_row
from benchmarks.composed import Composer, compose
from benchmarks.intel import Pipeline, joined_by_look
from mien.core.box import Box, corners, overlaps
from mien.media.mp4 import write_mp4
from tests.support.files import photo, walk

SECONDS_OF_720P = 60


def idf1(truth, tracks):
    """`truth` has (frame, person, box), and each of `tracks` its boxes by frame."""
    wanted, found = defaultdict(dict), defaultdict(dict)
    numbers = {person: n for n, person in enumerate({person for _, person, _ in truth})}
    for frame, person, box in truth:
        wanted[frame][numbers[person]] = box
    for track, boxes in enumerate(tracks):
        for frame, box in boxes.items():
            found[frame][track] = box
    events = motmetrics.MOTAccumulator(auto_id=True)
    for frame in sorted({*wanted, *found}):
        both = (corners(list(side[frame].values())) for side in (wanted, found))
        ious = overlaps(*(np.c_[b[:, :2], b[:, :2] + b[:, 2:]] for b in both))
        events.update([*wanted[frame]], [*found[frame]], np.where(ious >= 0.5, 1 - ious, np.nan))
    return 100 * float(motmetrics.metrics.create().compute(events, ["idf1"]).idf1.iloc[0])


def every_frame(path, rate):
    """A path's boxes, on straight lines between its points."""
    at, edges = [round(point.time * rate) for point in path], np.array([p.box for p in path]).T
    return {n: [np.interp(n, at, edge) for edge in edges] for n in range(at[0], at[-1] + 1)}


def mot_truth(file):
    rows = np.loadtxt(file, delimiter=",", usecols=range(6))
    return [(int(frame) - 1, person, Box(*box)) for frame, person, *box in rows]


def sequences(root, scratch):
    """Each one's name, video and truth."""
    for name, frames, rate in (("TUD-Campus", "img1", 25), ("PETS/S3-MF1", "img", 7)):
        pictures = enumerate(map(Image.open, sorted((root / name / frames).glob("*.jpg"))))
        with (video := scratch / f"{Path(name).name}.mp4").open("wb") as file:
            write_mp4(((n / rate, np.asarray(picture)) for n, picture in pictures), file)
        yield video.stem, video, mot_truth(root / name / "gt/gt.txt")
    yield "S2-L1", root / "S2-L1/vtest.avi", mot_truth(root / "S2-L1/gt.txt")


def rate_of(video):
    with av.open(video) as container:
        return round(float(container.streams.video[0].average_rate))


def timed(repeats, work, *arguments):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work(*arguments)
        times.append(time.perf_counter() - start)
    return result, statistics.median(times)


def main(
    tracks: Path,
    detector: Path,
    reid: Path,
    casia_b: Path,
    market: Path,
    places: Path,
    repeats: int = 3,
):
    """DETECTOR and REID are Intel's .xml files. PLACES is a folder of photos of empty places."""
    peer = Pipeline(detector, reid)
    with tempfile.TemporaryDirectory() as folder, fresh_server() as server:
        for person in range(10):  # so that the job needs every cue
            server.client.enrol(str(person), photo(person), walk(person))

        def measure(name, video, truth):
            rate = rate_of(video)
            ours, our_time = timed(repeats, server.client.identify, video)
            theirs, their_time = timed(repeats, peer, video, rate)
            paths = [every_frame(seen.path, rate) for seen in ours.people]
            rivals = paths, [boxes for boxes, _ in theirs], joined_by_look(theirs)
            row = [*(idf1(truth, own) for own in rivals), our_time, their_time, ours.seconds]
            show(name, *row)
            return row

        def show(name, *row):
            *scores, ours, theirs, seconds = map(float, row)
            times = f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}"
            print_row(name, *scores, *times, f"{seconds / ours:.1f}x")

        scores = "IDF1: Mien", "Intel", "Intel, joined by look"
        print_row("", *scores, "Time: Mien", "Intel", "Share", "Real time")
        rows = np.array([measure(*sequence) for sequence in sequences(tracks, Path(folder))])
        show("Mean IDF1, total time", *rows[:, :3].mean(0), *rows[:, 3:].sum(0))
        composer, video = Composer(casia_b, market, places), Path(folder) / "720p.mp4"
        truth = compose(composer, video, 100, (720, 1280), SECONDS_OF_720P, at_once=3, height=0.45)
        measure("Synthetic 720p, three people", video, truth)


if __name__ == "__main__":
    typer.run(main)
