"""The one person whom a video is to show, out of all of its appearances."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from statistics import median

import numpy as np

from mien.core.box import Box
from mien.core.errors import BadInput
from mien.core.observation import Observation, Walk, together
from mien.core.pixels import Pixels
from mien.core.vectors import Vectors
from mien.vision.appearances import CROPS
from mien.vision.crops import BYSTANDER
from mien.vision.tracker import ALIKE

NEAR_SECONDS = 0.25
MOST_LISTED = 20

Person = list[Observation]  # their appearances, in order


def the_one_person(
    appearances: Sequence[Observation],
    look: Callable[[Pixels], Vectors],
    box: Box | None,
    time: float | None,
) -> Observation:
    """Appearances that look alike and never overlap are one person coming back."""
    if box or time is not None:
        chosen = _chosen(appearances, box, time)
    else:
        tallest = max(map(_height, appearances), default=0)
        chosen = [seen for seen in appearances if _height(seen) >= BYSTANDER * tallest]
    if not chosen:
        where = " in the box" * bool(box) + (f" at {time:g} seconds" if time is not None else "")
        raise BadInput(f"no person was found in it{where}. Show someone from head to foot.")
    usable = [seen for seen in chosen if not seen.poor] or chosen
    people = _people(sorted(usable, key=lambda seen: seen.path[0].time), look)
    if len(people) > 1:
        raise _several(people)
    (own,) = people
    walks = [seen.walk.silhouettes for seen in own if seen.walk]
    crops = filter(None, chain.from_iterable(zip_longest(*(seen.crops for seen in own))))
    return replace(
        own[0],
        crops=tuple(islice(crops, CROPS + (len(own) > 1))),
        walk=Walk(np.concatenate(walks)) if walks else None,
        path=tuple(position for seen in own for position in seen.path),
    )


def _height(seen: Observation) -> float:
    return median(position.box.height for position in seen.path)


def _people(appearances: Sequence[Observation], look: Callable[[Pixels], Vectors]) -> list[Person]:
    if len(appearances) == 1:
        return [list(appearances)]
    people: list[tuple[Person, list[Vectors]]] = []
    for seen in appearances:
        own = [look(crop.pixels) for crop in seen.crops]
        likeness = [
            -1
            if any(together(seen, other) for other in person)
            else np.inner(own, looks).max(1).mean()
            for person, looks in people
        ]
        if max(likeness, default=-1) < ALIKE:
            people.append(([seen], own))
        else:
            person, looks = people[int(np.argmax(likeness))]
            person.append(seen)
            looks += own
    return [person for person, _ in people]


def _chosen(appearances: Sequence[Observation], box: Box | None, time: float | None) -> Person:
    """Whoever is at this place at this time. Without a time: who starts there, or keeps inside."""
    paths = [
        (seen, [p.box for p in seen.path if time is None or abs(p.time - time) <= NEAR_SECONDS])
        for seen in appearances
    ]
    paths = [(seen, boxes) for seen, boxes in paths if boxes]
    if not box:
        return [seen for seen, _ in paths]
    fits = [max(map(box.iou, boxes if time is not None else boxes[:1])) for _, boxes in paths]
    exact = [seen for (seen, _), fit in zip(paths, fits, strict=True) if fit == max(fits) > 0.6]
    inside = [s for s, boxes in paths if np.mean([box.shared(b) > b.area / 2 for b in boxes]) > 0.5]
    passing = [
        seen
        for seen, boxes in paths
        if any(box.iou(b) > 0.4 or box.shared(b) > 0.8 * b.area for b in boxes)
    ]
    return exact or inside or passing


def _several(people: list[Person]) -> BadInput:
    listed = []
    for own in people:
        best = next(position for position in own[0].path if position.box == own[0].box)
        times = {"start": own[0].path[0].time, "end": own[-1].path[-1].time, "time": best.time}
        listed.append({name: round(time, 2) for name, time in times.items()} | {"box": best.box})
    choices = "; ".join(f"{one['time']} and {one['box']}" for one in listed[:MOST_LISTED])
    return BadInput(
        f"it shows {len(people)} people. Choose one with `time` and `box`: {choices}.",
        people=listed,
        boxes=[own[0].path[0].box for own in people],
    )
