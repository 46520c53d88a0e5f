"""One answer from every cue."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mien.core.spaces import CUE_OF, Space
from mien.embedding.calibration import deviate
from mien.gallery.index import Hit, VectorIndex
from mien.gallery.scoring import Probe, Scorer
from mien.gallery.slots import Entry
from mien.schemas import Clothes, Cue, Reason

SCALE = 8


@dataclass(frozen=True)
class Question:
    top_k: int = 10
    clothes: Clothes = "auto"
    stranger_rate: float = 0.01
    camera: str | None = None
    covariate: str | None = None


@dataclass(frozen=True)
class Ranked:
    hits: list[Hit]
    threshold: float
    reason: Reason | None
    cues: list[Cue]


def threshold(stranger_rate: float, people: int) -> float:
    return round(math.tanh(deviate(stranger_rate / 4 / max(people, 1)) / SCALE), 5)


def decide(
    scorers: Mapping[Space, Scorer],
    probes: Sequence[Probe],
    question: Question,
    companions: Sequence[Sequence[Probe]] = (),
) -> Ranked:
    best: dict[int, tuple[Hit, Cue]] = {}
    for probe in probes:
        scorer = scorers[probe.space]
        for hit in scorer.index.search(
            probe.vector, question.top_k + 1, question.camera, question.covariate
        ):
            hit = hit._replace(
                score=round(math.tanh(scorer.deviates(np.array(hit.score)) / SCALE), 5)
            )
            if hit.person not in best or hit.score > best[hit.person][0].score:
                best[hit.person] = hit, CUE_OF[probe.space]
    found = sorted(best.values(), key=lambda pair: -pair[0].score)
    hits, bar = (
        [hit for hit, _ in found],
        threshold(question.stranger_rate, max(scorers[p.space].index.people for p in probes)),
    )
    reason: Reason | None = None
    if probes[0].poor:
        reason = "poor_input"
    elif not hits:
        reason = "nothing_to_compare"
    elif hits[0].score < bar:
        reason = "below_threshold"
    elif hits[1:] and hits[0].score - hits[1].score < 0.005:
        reason = "ambiguous"
    return Ranked(
        hits[: question.top_k], bar, reason, [found[0][1]] if reason in (None, "ambiguous") else []
    )


def decide_pair(
    scorers: Mapping[Space, Scorer],
    first: Sequence[Probe],
    second: Sequence[Probe],
    question: Question,
) -> Ranked:
    alone = {}
    for space in {probe.space for probe in first}:
        own = [probe.vector for probe in second if probe.space == space]
        index = VectorIndex(next(len(p.vector) for p in first if p.space == space))
        if own:
            index.apply([Entry(n, 0) for n in range(len(own))], np.stack(own))
        alone[space] = Scorer(index, scorers[space].calibration)
    return decide(alone, first, question)
