"""Plain video over HTTP: KTH persons 01-12, each enrolled from one outdoor video (d1)."""

from pathlib import Path

import typer

from benchmarks.common import fresh_server, print_row
from mien.client import Refused
from mien.core.limits import Limits
from mien.media.video import Video
from tests.support.files import picture

STILLS = 4
SCENARIOS = {"d3": "other clothes", "d4": "indoors"}


def stills(client, video):
    """The frames in which its first appearances were seen best."""
    times = [seen.time for seen in client.identify(video).people][:STILLS]
    with video.open("rb") as file:
        frames = Video(file, Limits()).frames()
        return [picture(frame.pixels) for frame in frames if round(frame.seconds, 3) in times]


def report(name, client, probes, **options):
    first = named = wrong = refused = 0
    for person, file in probes:
        try:
            answer = client.query(file, **options)
        except Refused:
            refused += 1
            continue
        first += (right := answer.matches[0].person_id == person)
        named += answer.decision == "match" and right
        wrong += answer.decision == "match" and not right
    print_row(name, f"{first} of {len(probes)}", named, wrong, refused)


def main(kth: Path):
    def videos(scenario):
        paths = {str(n): kth / f"person{n:02}_walking_{scenario}_uncomp.avi" for n in range(1, 13)}
        return [(person, path) for person, path in paths.items() if path.exists()]

    with fresh_server() as server:
        client = server.client
        for person, path in videos("d1"):
            client.enrol(person, path)
        print_row("", "Ranked first", "Named", "Named wrongly", "Refused")
        for scenario, what in SCENARIOS.items():
            report(f"Videos, {what} ({scenario})", client, videos(scenario))
            report("The same, `clothes=changed`", client, videos(scenario), clothes="changed")
            photos = [(p, still) for p, path in videos(scenario) for still in stills(client, path)]
            report("Stills from them", client, photos)


if __name__ == "__main__":
    typer.run(main)
