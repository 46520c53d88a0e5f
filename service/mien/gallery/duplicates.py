"""Ids that are likely one person, for an operator to merge."""

from mien.core.spaces import CUE_OF, Space
from mien.core.workload import stop_if_abandoned
from mien.gallery.decision import Question
from mien.gallery.scoring import Probe
from mien.gallery.search import Searcher
from mien.schemas import Duplicate

SPACES: tuple[Space, ...] = ("same", "gait")  # `body` alone is too weak to propose a merge
NEWEST = 1000  # samples of each cue, which bounds the time: a duplicate comes with an enrolment
STRANGER_RATE = 0.001  # so about one false pair


def likely_duplicates(searcher: Searcher, limit: int) -> list[Duplicate]:
    """Each sample is sought among everyone but its owner. The likeliest pair comes first."""
    found = []
    for space in SPACES:
        index = searcher.served[space].index
        for entry, vector in index.newest(NEWEST):
            stop_if_abandoned()
            question = Question(
                1, stranger_rate=STRANGER_RATE, without=index.samples_of(entry.person)
            )
            result = searcher.search([Probe(space, vector)], question)
            if result.reason in (None, "ambiguous"):
                found.append((result.matches[0], entry, CUE_OF[space]))
    names = searcher.names([entry.person for _, entry, _ in found])
    pairs: dict[frozenset[str], Duplicate] = {}
    for match, entry, cue in sorted(found, key=lambda one: -one[0].score):
        if entry.person in names:
            ids, samples = (match.person_id, names[entry.person]), (match.sample_id, entry.sample)
            pair = Duplicate(person_ids=ids, sample_ids=samples, cue=cue, score=match.score)
            pairs.setdefault(frozenset(ids), pair)
    return list(pairs.values())[:limit]
