"""The public re-identification sets, and a plain folder per person, with their protocols."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mien.errors import BadInput
from mien.evaluation.ranking import Flags, Ranking, rank
from mien.media.folders import children, files_under, is_note, subfolders


@dataclass(frozen=True)
class Shot:
    path: Path
    person: str
    camera: str
    outfit: str = ""


@dataclass(frozen=True)
class Protocol:
    queries: list[Shot]
    gallery: list[Shot]
    ignore_same_outfit: bool = False

    def score(self, queries: NDArray[np.float32], gallery: NDArray[np.float32]) -> Ranking:
        people, cameras, outfits = (
            np.array([getattr(shot, field) for shot in self.gallery])
            for field in ("person", "camera", "outfit")
        )

        def judge(number: int) -> tuple[Flags, Flags]:
            query = self.queries[number]
            hit, too_easy = people == query.person, cameras == query.camera
            if self.ignore_same_outfit:
                too_easy |= outfits == query.outfit
            return hit, hit & too_easy

        return rank(queries, gallery, judge)


@dataclass(frozen=True)
class ImageSet:
    train: list[Shot]
    protocols: dict[str, Protocol]


def _named(folder: Path, pattern: str) -> list[Shot]:
    shots = []
    for path in children(folder):
        if not (fields := re.match(pattern, path.name)):
            raise BadInput(f"{path} is not named as this data set names its pictures.")
        shots.append(Shot(path, **fields.groupdict()))
    return shots


def _from_cameras(shots: Iterable[Shot], *cameras: int) -> list[Shot]:
    return [shot for shot in shots if int(shot.camera) in cameras]


def market1501(root: Path) -> ImageSet:
    train, queries, gallery = (
        _named(root / name, r"(?P<person>-?\d+)_c(?P<camera>\d+)")
        for name in ("bounding_box_train", "query", "bounding_box_test")
    )
    gallery = [shot for shot in gallery if shot.person != "-1"]
    return ImageSet(train, {"same clothes": Protocol(queries, gallery)})


def prcc(root: Path) -> ImageSet:
    root = root / "rgb" if (root / "rgb").is_dir() else root
    train = [
        Shot(path, person.name, path.name[0])
        for person in subfolders(root / "train")
        for path in children(person)
    ]
    a, b, c = (
        [Shot(path, path.parent.name, camera) for path in files_under(root / "test" / camera)]
        for camera in "ABC"
    )
    return ImageSet(train, {"same clothes": Protocol(b, a), "changed clothes": Protocol(c, a)})


def vc_clothes(root: Path) -> ImageSet:
    train, queries, gallery = (
        _named(root / name, r"(?P<person>\d+)-(?P<camera>\d+)-(?P<outfit>\d+)-")
        for name in ("train", "query", "gallery")
    )
    protocols = {
        name: Protocol(_from_cameras(queries, *cameras), _from_cameras(gallery, *cameras))
        for name, cameras in (("same clothes", (2, 3)), ("changed clothes", (3, 4)))
    }
    return ImageSet(train, protocols)


def ltcc(root: Path) -> ImageSet:
    train, queries, gallery = (
        _named(root / name, r"(?P<person>\d+)_(?P<outfit>\d+)_c(?P<camera>\d+)_")
        for name in ("train", "query", "test")
    )
    changed = Protocol(queries, gallery, ignore_same_outfit=True)
    return ImageSet(train, {"standard": Protocol(queries, gallery), "changed clothes": changed})


def folder_per_person(root: Path) -> ImageSet:
    """Every picture queries all the others: each counts as taken by a camera of its own."""
    shots = [
        Shot(path, person.name, str(path))
        for person in subfolders(root)
        for path in files_under(person)
        if not is_note(path)
    ]
    return ImageSet(shots, {"leave one out": Protocol(shots, shots)})


IMAGE_SETS: dict[str, Callable[[Path], ImageSet]] = {
    "market1501": market1501,
    "prcc": prcc,
    "vc-clothes": vc_clothes,
    "ltcc": ltcc,
    "folder": folder_per_person,
}
