"""CASIA-B and a plain folder per person, and the unseen-people protocol."""

import io
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.core.errors import BadInput
from mien.media.folders import children, is_note, subfolders

LAST_TRAINING_SUBJECT = 74
GALLERY_SEQUENCES = ("nm-01", "nm-02", "nm-03", "nm-04")
CONDITIONS = {"nm": "normal", "bg": "bag", "cl": "coat"}


@dataclass(frozen=True)
class Recording:
    path: Path  # a folder of frames, or one file
    person: str
    sequence: str = ""
    view: str = ""

    @property
    def condition(self) -> str:
        return CONDITIONS.get(self.sequence[:2], "")


@dataclass(frozen=True)
class GaitSplit:
    train: list[Recording]
    test: list[Recording]


def casia_b(root: Path) -> GaitSplit:
    recordings = [
        Recording(next(view.glob("*.pkl"), view), subject.name, sequence.name, view.name)
        for subject in subfolders(root)
        for sequence in subfolders(subject)
        for view in subfolders(sequence)
    ]
    if not recordings or not all(r.person.isdecimal() and r.condition for r in recordings):
        raise BadInput(f"{root} is not laid out as CASIA-B is: 001/nm-01/090/ and so on.")
    train = [r for r in recordings if int(r.person) <= LAST_TRAINING_SUBJECT]
    return GaitSplit(train, [r for r in recordings if int(r.person) > LAST_TRAINING_SUBJECT])


def folder_per_person(root: Path) -> GaitSplit:
    walks = [
        Recording(path, person.name)
        for person in subfolders(root)
        for path in children(person)
        if not is_note(path)
    ]
    return GaitSplit(walks, walks)


GAIT_SETS: dict[str, Callable[[Path], GaitSplit]] = {
    "casia-b": casia_b,
    "folder": folder_per_person,
}


class _ArraysOnly(pickle.Unpickler):
    """A pickle can run any code that it names; this one may name NumPy's array parts only."""

    def find_class(self, module: str, name: str) -> Any:
        if module == "numpy" and name in ("ndarray", "dtype"):
            return getattr(np, name)
        if module.startswith("numpy.") and name in ("_reconstruct", "_frombuffer"):
            home = "multiarray" if name == "_reconstruct" else "numeric"
            return super().find_class(f"numpy._core.{home}", name)
        raise pickle.UnpicklingError(f"it names {module}.{name}")


def opengait_frames(path: Path) -> NDArray[Any]:
    try:
        return np.asarray(_ArraysOnly(io.BytesIO(path.read_bytes())).load())
    except (pickle.UnpicklingError, EOFError, ValueError) as error:
        raise BadInput(f"this is not a pickled NumPy array of frames ({error}).") from error


def cross_view_rank1(
    recordings: Sequence[Recording], vectors: NDArray[np.float32]
) -> dict[str, dict[str, float]]:
    """Rank-1 by condition and probe view, averaged over the other views' galleries."""
    people, views, conditions = (
        np.array([getattr(r, field) for r in recordings])
        for field in ("person", "view", "condition")
    )
    in_gallery = np.array([r.sequence in GALLERY_SEQUENCES for r in recordings])
    correct = {}
    for view in np.unique(views[in_gallery]):
        gallery = in_gallery & (views == view)
        correct[view] = people[gallery][(vectors @ vectors[gallery].T).argmax(1)] == people

    def by_view(condition: str) -> Iterator[tuple[str, float]]:
        for view in correct:
            probes = ~in_gallery & (conditions == condition) & (views == view)
            rates = [
                hits[probes].mean()
                for other, hits in correct.items()
                if other != view and probes.any()
            ]
            if rates:
                yield str(view), 100 * float(np.mean(rates))

    tables = {condition: dict(by_view(condition)) for condition in CONDITIONS.values()}
    return {
        name: row | {"mean": float(np.mean([*row.values()]))} for name, row in tables.items() if row
    }
