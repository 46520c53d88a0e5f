"""The service's own answers on vectors: who ranks first, and how "unknown" fares."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.core.spaces import Space
from mien.core.vectors import Vectors
from mien.models.bundle import Calibration

CURVE_RATES = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)
MOST_PROBES = 4000  # of strangers in all draws, and as many of enrolled people
Calibrations = Mapping[Space, Calibration]


@dataclass(frozen=True)
class Labelled:
    vectors: Mapping[Space, Vectors]
    people: NDArray[Any]
    cameras: NDArray[Any]

    def __getitem__(self, chosen: NDArray[Any]) -> Labelled:
        vectors = {space: own[chosen] for space, own in self.vectors.items()}
        return Labelled(vectors, self.people[chosen], self.cameras[chosen])


@dataclass(frozen=True)
class OpenSet:
    """Percentages. An enrolled person counts as accepted only under their own name."""

    people: int
    rank1: float  # of enrolled people
    strangers_accepted: float
    enrolled_accepted: float
    curve: list[tuple[float, float]]  # strangers accepted, enrolled accepted


def answers(
    gallery: Labelled, probes: Labelled, calibrations: Calibrations, stranger_rate: float
) -> Iterator[tuple[bool, bool, float]]:
    """For each probe: whether its own person is first, whether that is a match, and the score
    above the threshold. The samples of its own person from its own camera are left out."""
    # FAISS loads here and no sooner: it must not share a process with torch.
    from mien.gallery.decision import Question, decide
    from mien.gallery.index import VectorIndex
    from mien.gallery.scoring import Probe, Scorer
    from mien.gallery.slots import Entry

    names, numbers = np.unique(gallery.people, return_inverse=True)
    entries, scorers = [Entry(*pair) for pair in enumerate(numbers.tolist())], {}
    for space, calibration in calibrations.items():
        scorers[space] = Scorer(VectorIndex(gallery.vectors[space].shape[1]), calibration)
        scorers[space].index.apply(entries, gallery.vectors[space])
    for number, (person, camera) in enumerate(zip(probes.people, probes.cameras, strict=True)):
        own = [Probe(space, probes.vectors[space][number]) for space in scorers]
        too_easy = np.flatnonzero((gallery.people == person) & (gallery.cameras == camera))
        question = Question(1, stranger_rate=stranger_rate, without=too_easy.tolist())
        ranked = decide(scorers, own, question)
        yield (
            names[ranked.hits[0].person] == person,
            not ranked.reason,
            ranked.hits[0].score - ranked.threshold,
        )


def open_set(
    gallery: Labelled,
    probes: Labelled,
    people: int,
    calibrations: Calibrations,
    stranger_rate: float,
    draws: int = 10,
) -> OpenSet:
    """Pooled over seeded draws of who is enrolled."""
    cameras_of = {p: set(gallery.cameras[gallery.people == p]) for p in np.unique(probes.people)}
    findable = np.array(
        [bool(cameras_of[p] - {c}) for p, c in zip(probes.people, probes.cameras, strict=True)]
    )
    rows = []
    for seed in range(draws):
        random = np.random.default_rng(seed)
        chosen = random.permutation(np.unique(probes.people[findable]))[:people]
        inside = np.isin(probes.people, chosen)
        sides = (np.flatnonzero(side) for side in (~inside, inside & findable))
        asked = np.concatenate([random.permutation(s)[: MOST_PROBES // draws] for s in sides])
        enrolled = gallery[np.isin(gallery.people, chosen)]
        found = answers(enrolled, probes[asked], calibrations, stranger_rate)
        rows.append(np.c_[inside[asked], list(found)])
    known, right, accepted, margins = np.concatenate(rows).T
    known, strangers = known > 0, known == 0
    own_margins = np.where(right, margins, -np.inf)[known]
    curve = [
        (rate, _percent(own_margins >= np.quantile(margins[strangers], 1 - rate / 100)))
        for rate in (CURVE_RATES if strangers.any() else ())
    ]
    return OpenSet(
        people,
        rank1=_percent(right[known]),
        strangers_accepted=_percent(accepted[strangers]),
        enrolled_accepted=_percent((right * accepted)[known]),
        curve=curve,
    )


def _percent(flags: NDArray[Any]) -> float:
    return 100 * float(flags.sum()) / max(len(flags), 1)
