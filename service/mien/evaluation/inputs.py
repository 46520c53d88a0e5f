"""Reads a data set's files into the same normalised inputs that the service makes."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

from rich.console import Console
from rich.progress import track

from mien.core.errors import BadInput, TooLarge, Unsupported, naming
from mien.core.limits import Limits
from mien.core.observation import Crop, Walk
from mien.evaluation.gait_sets import Recording, opengait_frames
from mien.evaluation.image_sets import Shot
from mien.media.folders import files_under, is_note, subfolders
from mien.media.kinds import kind_of
from mien.settings import load_settings
from mien.vision.frame_files import from_array, is_frame
from mien.vision.intake import Intake
from mien.vision.pictures import read_crop
from mien.vision.silhouettes import gather


def in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], label: str
) -> Iterator[Result]:
    """In order, with a progress bar. Working in batches bounds the memory."""
    console = Console(stderr=True)
    with ThreadPoolExecutor(load_settings().threads) as pool:
        batches = (pool.map(work, items[start : start + 64]) for start in range(0, len(items), 64))
        yield from track(
            chain.from_iterable(batches), label, len(items), console=console, transient=True
        )


@dataclass(frozen=True)
class CropReader:
    root: Path
    masks: Path | None = None  # SCHP's PNGs, in a tree that mirrors the root
    intake: Intake | None = None  # finds the person; without it, each picture is a crop already

    def __call__(self, path: Path) -> Crop:
        with naming(str(path)), path.open("rb") as file:
            if self.masks is None and self.intake:
                return self.intake.read_picture(file).crops[0]
            if self.masks is None:
                return read_crop(file, Limits())[0]
            mask = (self.masks / path.relative_to(self.root)).with_suffix(".png")
            if not mask.is_file():
                raise BadInput(f"its mask {mask} is missing.")
            with mask.open("rb") as labels:
                return read_crop(file, Limits(), mask=labels)[0]


def _or_skipped[Result](
    read: Callable[[Path], Result], path: Path, skipped: list[str] | None
) -> Result | None:
    """With a list to take the reason, an unusable file does not end the work."""
    try:
        return read(path)
    except (BadInput, Unsupported, TooLarge) as error:
        if skipped is None:
            raise
        skipped.append(str(error))
        return None


def usable(shots: Sequence[Shot], read: CropReader, skipped: list[str]) -> list[Shot]:
    crops = in_parallel(lambda shot: _or_skipped(read, shot.path, skipped), shots, "Checking")
    return [shot for crop, shot in zip(crops, shots, strict=True) if crop]


def holds_walks(root: Path, limits: Limits) -> bool:
    """Judged by most of the first samples in a folder per person."""

    def is_walk(path: Path) -> bool:
        with path.open("rb") as file:
            return path.suffix == ".pkl" or kind_of(file) != "image" or is_frame(file, limits)

    files = (
        file for person in subfolders(root) for file in files_under(person) if not is_note(file)
    )
    if not (first := list(islice(files, 9))):
        raise BadInput(f"{root} holds no samples. Lay it out as <person>/<sample>.")
    votes = [_or_skipped(is_walk, path, []) for path in first]
    return votes.count(True) > votes.count(False)


def read_walk(path: Path, intake: Intake) -> Walk | None:
    """None for a walk that is too short, which the service would refuse."""
    try:
        if path.suffix == ".pkl":
            with naming(str(path)):
                return gather(from_array(opengait_frames(path)))
        walk = intake.read_path(path).walk
    except BadInput as error:
        if "usable_frames" in error.members:
            return None
        raise
    if walk is None:
        raise BadInput(f"{path} shows nobody walking, and a walk is needed.")
    return walk


def read_walks(
    recordings: Sequence[Recording], intake: Intake, skipped: list[str] | None = None
) -> Iterator[tuple[Recording, Walk]]:
    read = partial(read_walk, intake=intake)
    walks = in_parallel(lambda r: _or_skipped(read, r.path, skipped), recordings, "Walks")
    return ((recording, walk) for walk, recording in zip(walks, recordings, strict=True) if walk)
