"""A run's data, split into training and validation people."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mien.core.errors import BadInput
from mien.evaluation.gait_sets import GAIT_SETS, Recording
from mien.evaluation.image_sets import IMAGE_SETS, Shot
from mien_training.data.people import held_back
from mien_training.run import Run


@dataclass(frozen=True)
class Split[Item: (Shot, Recording)]:
    train: list[Item]
    validation_sets: list[list[Item]]  # one for each data set that names its people

    @property
    def validation(self) -> list[Item]:
        return [item for items in self.validation_sets for item in items]


def _split[Item: (Shot, Recording)](
    sets: Sequence[Sequence[Item]], validation_people: int
) -> Split[Item]:
    split: Split[Item] = Split([], [])
    for number, items in enumerate(sets):
        if number:  # two sets may use one id for two people
            items = [replace(i, person=i.person and f"{number}/{i.person}") for i in items]
        counts = Counter(item.person for item in items if item.person)
        # Someone seen once can be neither found again nor held back to some purpose.
        people = [person for person, count in counts.items() if count > 1]
        aside = held_back(people, validation_people) if people else set()
        split.train.extend(item for item in items if item.person not in aside)
        if aside:
            split.validation_sets.append([item for item in items if item.person in aside])
    if not split.validation_sets:
        raise BadInput("No person in the data has two samples. Give each a folder with several.")
    return split


def _read[Found](readers: Mapping[str, Callable[[Path], Found]], run: Run) -> list[Found]:
    if any(source.layout not in readers for source in run.sources):
        raise BadInput(f"A {run.recipe.kind} recipe takes the layouts {', '.join(readers)}.")
    return [readers[source.layout](source.folder) for source in run.sources]


def shots_by_set(run: Run) -> list[list[Shot]]:
    return [found.train for found in _read(IMAGE_SETS, run)]


def shots(run: Run, validation_people: int) -> Split[Shot]:
    return _split(shots_by_set(run), validation_people)


def recordings(run: Run, validation_people: int) -> Split[Recording]:
    return _split([found.train for found in _read(GAIT_SETS, run)], validation_people)
