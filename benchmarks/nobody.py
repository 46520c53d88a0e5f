"""Who is found where nobody is: in videos, and in synthetic clips of photos without people."""

import io
from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image

from benchmarks import intel
from benchmarks.common import print_row
from mien.core.limits import Limits
from mien.media.mp4 import write_mp4
from mien.media.video import Video
from mien.vision.intake import Intake

SIZE, RATE, SECONDS = (360, 640), 10, 3
MOST_CLIPS = 60  # of each folder


def drifting(path):
    """A hand-held camera pans over a photo, so that all that it shows moves."""
    rows, columns = SIZE
    photo = cv2.resize(np.asarray(Image.open(path).convert("RGB")), (columns + 160, rows + 120))
    places = np.linspace((0, 40), (160, 80), RATE * SECONDS).astype(int)
    frames = (photo[y : y + rows, x : x + columns] for x, y in places)
    write_mp4(((n / RATE, pixels) for n, pixels in enumerate(frames)), file := io.BytesIO())
    return file.getvalue()


def main(detector: Path, reid: Path, sources: list[Path]):
    """DETECTOR and REID are Intel's .xml files. SOURCES are videos, or folders of photos."""
    intake, peer = Intake(Limits()), intel.Pipeline(detector, reid)
    print_row("", "Clips", "With someone: Mien", "Intel")
    for source in sources:
        photos = sorted(source.iterdir())[:MOST_CLIPS] if source.is_dir() else []
        clips = list(map(drifting, photos)) or [source.read_bytes()]
        ours = (any(intake.people_in_video(Video(io.BytesIO(c), Limits()), 0)) for c in clips)
        theirs = (bool(peer(io.BytesIO(clip), RATE)) for clip in clips)
        print_row(source.name, len(clips), sum(ours), sum(theirs))


if __name__ == "__main__":
    typer.run(main)
