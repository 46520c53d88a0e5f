"""Plain video over HTTP: KTH persons 01-12, each enrolled from one outdoor video (d1)."""

from itertools import permutations
from pathlib import Path

import typer

from benchmarks.common import fresh_server, print_row
from mien.client import Refused
from mien.core.limits import Limits
from mien.core.spaces import SPACES, SPACES_OF
from mien.embedding.embedder import Embedder
from mien.gallery.decision import Question, decide_pair
from mien.gallery.index import VectorIndex
from mien.gallery.scoring import Probe, Scorer
from mien.media.video import Video
from mien.models.bundle import SHIPPED, Bundle
from mien.vision.intake import Intake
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


def strangers(videos):
    """Each video against each other person's, as /verify or a gallery of one judges them."""
    intake = Intake(Limits())
    models = {space: Embedder(Bundle.load(SHIPPED / space), 1) for space in SPACES}
    scorers = {s: Scorer(VectorIndex(1), model.manifest.calibration) for s, model in models.items()}

    def probes(path):
        samples = intake.read_path(path).samples
        return [Probe(s, models[s](one)) for one in samples for s in SPACES_OF[one.modality]]

    pairs = list(permutations([probes(path) for _, path in videos], 2))
    matched = [decide_pair(scorers, *pair, Question()) for pair in pairs]
    matched = [ranked.cues[0] for ranked in matched if not ranked.reason]
    print_row("Pairs of strangers (d1) that match", f"{len(matched)} of {len(pairs)}", *matched)


def main(kth: Path):
    def videos(scenario):
        paths = {str(n): kth / f"person{n:02}_walking_{scenario}_uncomp.avi" for n in range(1, 13)}
        return [(person, path) for person, path in paths.items() if path.exists()]

    strangers(videos("d1"))
    with fresh_server() as server:
        client = server.client
        for person, path in videos("d1"):
            client.enrol(person, path)
        print_row("", "Ranked first", "Named", "Named wrongly", "Refused")
        for scenario, what in SCENARIOS.items():
            report(f"Videos, {what} ({scenario})", client, videos(scenario))
            photos = [(p, still) for p, path in videos(scenario) for still in stills(client, path)]
            for clothes in ("auto", "same", "changed"):
                report(f"Stills from them, clothes={clothes}", client, photos, clothes=clothes)


if __name__ == "__main__":
    typer.run(main)
