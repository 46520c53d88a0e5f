from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.core.vectors import unit
from mien.gallery.index import VectorIndex
from mien.gallery.slots import Entry


def population(seed, people, each, shift=0.0, dimensions=64):
    """Synthetic people: a direction each, noise around it, and a camera's common shift."""
    random = np.random.default_rng(seed)
    numbers = np.arange(people).repeat(each)
    centres = random.normal(size=(people, dimensions)) + shift
    return numbers, unit(centres[numbers] + 0.6 * random.normal(size=(len(numbers), dimensions)))


def filled(people, vectors, exact_limit=10**9):
    index = VectorIndex(
        vectors.shape[1], exact_limit, lambda samples: (np.array(samples), vectors[samples])
    )
    index.apply(
        [Entry(n, int(person), camera=str(n % 3)) for n, person in enumerate(people)], vectors
    )
    return index


def best_people(people, scores, allowed, count):
    best = {}
    for sample in np.argsort(-scores):
        if allowed[sample]:
            best.setdefault(int(people[sample]), int(sample))
    return list(best.items())[:count]


@given(
    st.lists(st.tuples(st.booleans(), st.integers(0, 119)), max_size=80),
    st.sampled_from([None, "1"]),
    st.integers(1, 15),
)
def test_search_equals_brute_force_after_any_deletes_and_moves(steps, camera, count):
    people, vectors = population(0, 12, 10)
    index, alive = filled(people, vectors), np.ones(120, bool)
    for delete, sample in steps:
        if delete:
            index.apply([], vectors[:0], [sample])
            alive[sample] = False
        elif alive[sample]:
            people[sample] = 0
            index.apply([Entry(sample, 0, str(sample % 3))], vectors[[sample]])
    assert (index.samples, index.people) == (alive.sum(), len(set(people[alive])))
    allowed = alive & (True if camera is None else np.arange(120) % 3 == 1)
    nearest = index.nearest(vectors[7], count, camera)
    assert list(zip(nearest.people, nearest.samples, strict=True)) == best_people(
        people, vectors @ vectors[7], allowed, count
    )


@pytest.mark.parametrize(("shift", "decay"), [(0, 1), (0, 0.97), (2, 1)])
def test_the_compressed_index_keeps_recall_exact_scores_deletes_and_filters(shift, decay):
    people, vectors = population(1, 1500, 4, shift, dimensions=127)
    vectors = unit(vectors * decay ** np.arange(127))
    index, alive = filled(people, vectors, exact_limit=1000), np.ones(6000, bool)
    assert not index.exact
    for removed in (range(0, 6000, 10), range(1, 6000, 4)):  # masked, then compacted
        index.apply([], vectors[:0], list(removed))
        alive[removed] = False
        found = 0
        for query in vectors[:40]:
            nearest = index.nearest(query, 10, camera="2")
            truth = best_people(people, vectors @ query, alive & (np.arange(6000) % 3 == 2), 10)
            found += len(set(zip(nearest.people, nearest.samples, strict=True)) & set(truth))
            assert nearest.scores == pytest.approx(vectors[nearest.samples] @ query, abs=1e-5)
            assert nearest.vectors == pytest.approx(vectors[nearest.samples])
        assert found >= 396


def test_searches_and_writes_interleave():
    people, vectors = population(2, 500, 4)
    index = filled(people[:4], vectors[:4])

    def write():
        for sample in range(4, 2000):
            index.apply(
                [Entry(sample, int(people[sample]))],
                vectors[[sample]],
                [sample - 1] if sample % 2 else [],
            )

    with ThreadPoolExecutor(4) as pool:
        writing = pool.submit(write)
        assert set(pool.map(lambda _: index.nearest(vectors[0], 1).samples[0], range(3000))) == {0}
        writing.result()
    assert index.samples == 1002
