"""Names several people at once. Those who are seen together are strangers to each other."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from mien.core.observation import TOGETHER_SECONDS, Observation
from mien.gallery.decision import Question
from mien.gallery.scoring import Probe
from mien.gallery.search import Searcher, SearchResult
from mien.schemas import PathPoint, Sighting


@dataclass(frozen=True)
class Claim:
    """A match, and when it was seen. A photo's are all at once."""

    number: int
    person: int
    score: float
    start: float = 0
    end: float = TOGETHER_SECONDS


def outdone(claims: Iterable[Claim]) -> set[int]:
    """Nobody is in two places at once, so the numbers of the weaker of such claims."""
    standing, fallen = defaultdict[int, list[Claim]](list), set()
    for claim in sorted(claims, key=lambda claim: -claim.score):
        if any(
            min(claim.end, other.end) - max(claim.start, other.start) >= TOGETHER_SECONDS
            for other in standing[claim.person]
        ):
            fallen.add(claim.number)
        else:
            standing[claim.person].append(claim)
    return fallen


def search_photo(
    searcher: Searcher, people: Sequence[Observation], question: Question
) -> list[SearchResult]:
    probes = [searcher.probes(seen, question.clothes) for seen in people]

    def others(number: int) -> list[list[Probe]]:
        return probes[:number] + probes[number + 1 :]

    found = [searcher.search(own, question, others(n)) for n, own in enumerate(probes)]
    fallen = outdone(
        Claim(number, result.people[0], result.matches[0].score)
        for number, result in enumerate(found)
        if not result.reason
    )
    return [replace(r, reason="ambiguous") if n in fallen else r for n, r in enumerate(found)]


def sighting_of(seen: Observation, found: SearchResult) -> Sighting:
    assert seen.box, "everyone who was detected has one"
    sighting = Sighting(**found.verdict, query_id=uuid.uuid4().hex, box=seen.box)
    if seen.path:
        sighting.path = [PathPoint(time=round(time, 3), box=box) for time, box in seen.path]
        sighting.start, sighting.end = sighting.path[0].time, sighting.path[-1].time
        sighting.time = next(point.time for point in sighting.path if point.box == seen.box)
        sighting.frames = seen.frames
    return sighting
