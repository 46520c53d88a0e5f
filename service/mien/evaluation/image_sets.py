"""The public re-identification sets, and a plain folder per person, with their protocols."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mien.core.errors import BadInput
from mien.evaluation.ranking import Flags, Ranking, rank
from mien.media.folders import children, files_under, is_note, subfolders


@dataclass(frozen=True)
class Shot:
    path: Path
    person: str  # empty where the set names nobody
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


def cuhk03(root: Path) -> ImageSet:
    """To train on. The ids start again in `val`; pictures 00 to 04 are the first camera's."""
    root = root / "detected" if (root / "detected").is_dir() else root
    shots = [
        Shot(shot.path, f"{part}/{shot.person}", str(int(shot.camera) // 5))
        for part in ("train", "val")
        for shot in _named(root / part, r"(?P<person>\d+)_(?P<camera>\d+)")
    ]
    return ImageSet(shots, {})


def cuhk01(root: Path) -> ImageSet:
    """To train on. A person's first two pictures are the first camera's."""
    shots = _named(root / "campus", r"(?P<person>\d{4})(?P<camera>\d{3})")
    return ImageSet([replace(shot, camera=str(int(shot.camera) // 3)) for shot in shots], {})


def peta(root: Path) -> ImageSet:
    """One of PETA's subsets. It names no cameras, so each picture queries all the others."""
    paths = [path for path in children(root / "archive") if not is_note(path)]
    shots = [Shot(path, path.name.split("_")[0], str(path)) for path in paths]
    return ImageSet(shots, {"leave one out": Protocol(shots, shots)})


def unlabelled(root: Path) -> ImageSet:
    """Crops of unnamed people, for a teacher to label."""
    return ImageSet([Shot(path, "", "") for path in files_under(root) if not is_note(path)], {})


def is_held_back_ccp(path: Path) -> bool:
    return int(path.stem) % 10 == 0


def ccp(root: Path) -> ImageSet:
    """CCP's photos as unlabelled crops, without those that the parser is measured on."""
    shots = unlabelled(root / "photos").train
    return ImageSet([shot for shot in shots if not is_held_back_ccp(shot.path)], {})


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
    "cuhk03": cuhk03,
    "cuhk01": cuhk01,
    "peta": peta,
    "ccp": ccp,
    "pa100k": unlabelled,
    "unlabelled": unlabelled,
    "folder": folder_per_person,
}
