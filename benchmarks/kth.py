"""Plain video over HTTP: KTH persons 01-12, enrolled outdoors (d1), as walks and as stills."""

from pathlib import Path

import typer

from benchmarks.common import fresh_server, print_row
from mien.core.limits import Limits
from mien.media.video import Video
from mien.vision.foreground import motions
from mien.vision.intake import Intake
from mien.vision.segmentation import segment_people
from mien.vision.silhouettes import Skip
from tests.support.files import picture

STILLS = 8


def stills(video, parser):
    with video.open("rb") as file:
        whole = [
            (motion.frame, detection.box)
            for motion in motions(Video(file, Limits()).frames())
            for detection in segment_people(motion, parser)
            if not isinstance(detection.silhouette, Skip)
        ]
    return [
        (picture(frame.pixels), box.grown(0.04))
        for frame, box in whole[:: len(whole) // STILLS][:STILLS]
    ]


def main(kth: Path):
    def videos(scenario):
        paths = {str(n): kth / f"person{n:02}_walking_{scenario}_uncomp.avi" for n in range(1, 13)}
        return {person: path for person, path in paths.items() if path.exists()}

    parser = Intake(Limits()).parser
    with fresh_server() as server:
        client = server.client
        for person, path in videos("d1").items():
            client.enrol(person, path)
            for still, box in stills(path, parser):
                client.enrol(person, still, box=box)
        for scenario in ("d3", "d4"):
            hits = [
                client.query(path).matches[0].person_id == person
                for person, path in videos(scenario).items()
            ]
            print_row(
                f"walks, d1 -> {scenario}",
                f"{sum(hits)} of {len(hits)}",
                100 * sum(hits) / len(hits),
            )
        probes = [
            (person, *still)
            for person, path in videos("d3").items()
            for still in stills(path, parser)
        ]
        for clothes in ("changed", "same"):
            hits = [
                client.query(still, box=box, clothes=clothes).matches[0].person_id == p
                for p, still, box in probes
            ]
            print_row(
                f"stills, d1 -> d3, clothes={clothes}",
                f"{sum(hits)} of {len(hits)}",
                100 * sum(hits) / len(hits),
            )


if __name__ == "__main__":
    typer.run(main)
