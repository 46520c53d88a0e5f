"""One answer from every cue. docs/scoring.md has the method."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mien.core.spaces import CUE_OF, Space
from mien.embedding.calibration import deviate
from mien.gallery.index import Nearest, VectorIndex
from mien.gallery.scoring import RIVALS, Probe, Scorer
from mien.gallery.slots import Entry
from mien.schemas import Clothes, Cue, Reason

WEIGHTS: dict[Space, float] = {"same": 1, "changed": 0.4, "gait": 1}
SCALE = 6  # a score is tanh(z / SCALE)
AMBIGUOUS = 0.025  # between the best two scores
SPEAKS = 0.05  # a cue speaks for a match if so few strangers would score as high with that person


@dataclass(frozen=True)
class Question:
    top_k: int = 10
    clothes: Clothes = "auto"
    stranger_rate: float = 0.01
    camera: str | None = None
    covariate: str | None = None
    without: Sequence[int] = ()  # samples


class Hit(NamedTuple):
    sample: int
    person: int
    score: float


class Support(NamedTuple):
    """Of one probe for one person."""

    strength: float  # weight / p
    p: float
    sample: int
    space: Space


@dataclass(frozen=True)
class Ranked:
    hits: list[Hit]
    threshold: float
    reason: Reason | None
    cues: list[Cue]


def _score(p: float) -> float:
    return round(math.tanh(deviate(p) / SCALE), 5)


def threshold(stranger_rate: float, people: int) -> float:
    """Each person gives a stranger one chance."""
    return _score(stranger_rate / max(people, 1))


def _shares(probes: Sequence[Probe]) -> list[float]:
    """A cue's weight is split between its crops."""
    crops = Counter(probe.space for probe in probes)
    weights = [WEIGHTS[probe.space] * probe.quality / crops[probe.space] for probe in probes]
    return [weight / sum(weights) for weight in weights]


def _support(
    scorers: Mapping[Space, Scorer],
    found: Sequence[tuple[Probe, Nearest]],
    companions: Sequence[Sequence[Probe]],
) -> dict[int, list[Support]]:
    """For each person, the strongest first."""
    support = defaultdict[int, list[Support]](list)
    for (probe, nearest), share in zip(found, _shares([probe for probe, _ in found]), strict=True):
        beside = [p.vector for theirs in companions for p in theirs if p.space == probe.space]
        p_values = scorers[probe.space].p_values(probe.vector, nearest, beside)
        columns = nearest.people.tolist(), p_values, nearest.samples.tolist()
        for person, own, sample in zip(*columns, strict=True):
            support[person].append(Support(share / own, own, sample, probe.space))
    return {person: sorted(terms, reverse=True) for person, terms in support.items()}


def _fused_score(terms: Sequence[Support]) -> float:
    """Of the weighted harmonic mean of the p-values, which the least of them rules."""
    return _score(min(1 / sum(term.strength for term in terms), 1 - 1e-9))


def decide(
    scorers: Mapping[Space, Scorer],
    probes: Sequence[Probe],
    question: Question,
    companions: Sequence[Sequence[Probe]] = (),
) -> Ranked:
    poor, depth = any(probe.poor for probe in probes), max(question.top_k, RIVALS + 1)
    only = question.camera, question.covariate, question.without

    def candidates(probe: Probe) -> Nearest:
        scorer = scorers[probe.space]
        return scorer.candidates(probe.vector, lambda v: scorer.index.nearest(v, depth, *only))

    found = [(probe, candidates(probe)) for probe in probes]
    found = [(probe, nearest) for probe, nearest in found if nearest.among]
    people = max((nearest.among for _, nearest in found), default=1)
    bar = threshold(question.stranger_rate, people)
    if not found:
        return Ranked([], bar, "poor_input" if poor else "nothing_to_compare", [])

    support = _support(scorers, found, companions)
    scores = {person: _fused_score(terms) for person, terms in support.items()}
    first, *others = order = sorted(scores, key=scores.__getitem__, reverse=True)
    hits = [Hit(support[p][0].sample, p, scores[p]) for p in order[: question.top_k]]
    if poor or hits[0].score < bar:
        return Ranked(hits, bar, "poor_input" if poor else "below_threshold", [])
    strongest, *weaker = support[first]
    speaking = [strongest, *(term for term in weaker if term.p < SPEAKS / people)]
    cues = list(dict.fromkeys(CUE_OF[term.space] for term in speaking))
    tied = others and scores[first] - scores[others[0]] < AMBIGUOUS
    return Ranked(hits, bar, "ambiguous" if tied else None, cues)


def decide_pair(
    scorers: Mapping[Space, Scorer],
    first: Sequence[Probe],
    second: Sequence[Probe],
    question: Question,
) -> Ranked:
    """As if only the second were enrolled."""
    alone = {}
    for space in {probe.space for probe in second}:
        vectors = np.stack([probe.vector for probe in second if probe.space == space])
        alone[space] = Scorer(index := VectorIndex(vectors.shape[1]), scorers[space].calibration)
        index.apply([Entry(number, 0) for number in range(len(vectors))], vectors)
    poor = any(probe.poor for probe in (*first, *second))
    return decide(alone, [replace(p, poor=poor) for p in first if p.space in alone], question)
