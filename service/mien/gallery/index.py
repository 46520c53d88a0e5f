"""The FAISS index of one model version. It is derived: every start builds it from the database."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import faiss
import numpy as np
from fasteners import ReaderWriterLock

from mien.core.vectors import Vectors
from mien.gallery.codes import CodedIndex
from mien.gallery.slots import Entry, Flags, Numbers, Slots

CANDIDATES = 200  # from the compressed index, before exact scoring
COMPACT_BELOW = 0.8  # of the slots alive

ExactVectors = Callable[[Sequence[int]], tuple[Numbers, Vectors]]


class Hit(NamedTuple):
    sample: int
    person: int
    score: float


class VectorIndex:
    """Exact while small; then short codes pick candidates, which are scored exactly."""

    def __init__(
        self, dimensions: int, exact_limit: int = 0, exact_vectors: ExactVectors | None = None
    ) -> None:
        self._faiss: Any = faiss.IndexFlatIP(dimensions)
        self._exact_limit, self._exact_vectors = exact_limit, exact_vectors
        self._slots = Slots()
        self._lock = ReaderWriterLock()  # a waiting writer holds back new readers
        self.changes = 0  # samples ever added, moved or removed

    @property
    def samples(self) -> int:
        return self._slots.living

    @property
    def people(self) -> int:
        return len(self._slots.samples_of)

    @property
    def exact(self) -> bool:
        return isinstance(self._faiss, faiss.IndexFlat)

    def apply(
        self, entries: Sequence[Entry], vectors: Vectors, removed: Sequence[int] = ()
    ) -> None:
        """One step, as searches see it. New samples come in rising order; known ones may move."""
        _one_thread()
        with self._lock.write_lock():
            slots = self._slots.find([entry.sample for entry in entries])
            for number in np.flatnonzero(slots >= 0).tolist():
                self._slots.replace(slots[number], entries[number])
            if new := np.flatnonzero(slots < 0).tolist():
                self._slots.append([entries[number] for number in new])
                self._faiss.add(vectors[new])
            for slot in (slot for slot in self._slots.find(removed).tolist() if slot >= 0):
                self._slots.remove(slot)
                if self.exact:
                    self._flat_vectors()[slot] = 0
            if self.exact and self._exact_vectors and self.samples > self._exact_limit:
                self._compress()
            self.changes += len(entries) + len(removed)
        if self.samples < COMPACT_BELOW * self._faiss.ntotal:
            self.compact()

    def compact(self) -> None:
        if self.samples < self._faiss.ntotal:
            with self._lock.write_lock():
                self._faiss.remove_ids(np.flatnonzero(~self._slots.alive))
                self._slots.drop_removed()

    def search(
        self, query: Vectors, people: int, camera: str | None = None, covariate: str | None = None
    ) -> list[Hit]:
        """The best people, each with their best sample."""
        _one_thread()
        with self._lock.read_lock():
            allowed = self._slots.matching(camera=camera, covariate=covariate)
            available = int(np.count_nonzero(allowed))
            depth = people * (2 + 2 * self.samples // max(self.people, 1))
            depth = depth if self.exact else max(depth, CANDIDATES)
            while available:
                only = allowed if available < len(allowed) else None
                slots, scores = self._nearest(query, min(depth, available), only)
                _, firsts = np.unique(self._slots.people[slots], return_index=True)
                firsts = np.sort(firsts)[:people]
                if len(firsts) == people or depth >= available:
                    best = slots[firsts]
                    columns = self._slots.samples[best], self._slots.people[best], scores[firsts]
                    return list(map(Hit, *(column.tolist() for column in columns)))
                depth *= 4
            return []

    def random_samples(self, count: int) -> tuple[Numbers, Vectors]:
        """The people and exact vectors of a seeded random choice of samples."""
        with self._lock.read_lock():
            alive = np.flatnonzero(self._slots.alive)
            slots = np.random.default_rng(0).choice(alive, min(count, len(alive)), replace=False)
            slots, vectors = self._vectors_at(slots)
            return self._slots.people[slots], vectors

    def best_of_others(self, owners: Numbers, probes: Vectors) -> Vectors:
        """Each probe's best score with anyone but its owner."""
        best = np.zeros(len(probes), np.float32)
        with self._lock.read_lock():
            if self.exact:  # many probes in one product are far faster than one by one
                for batch in (slice(start, start + 100) for start in range(0, len(probes), 100)):
                    others = self._slots.alive & (owners[batch, None] != self._slots.people)
                    best[batch] = (probes[batch] @ self._flat_vectors().T).max(
                        1, where=others, initial=0
                    )
                return best
        for number, probe in enumerate(probes):
            hits = self.search(probe, 2)
            best[number] = next((hit.score for hit in hits if hit.person != owners[number]), 0)
        return best

    def _nearest(self, query: Vectors, depth: int, only: Flags | None) -> tuple[Numbers, Vectors]:
        options = None
        if only is not None:
            bitmap = np.packbits(only, bitorder="little")
            options = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))  # type: ignore
        scores, slots = (row[0] for row in self._faiss.search(query[None], depth, params=options))
        if self.exact:
            return slots, scores
        slots, vectors = self._vectors_at(slots[slots >= 0])
        scores = vectors @ query
        order = np.argsort(-scores)
        return slots[order], scores[order]

    def _vectors_at(self, slots: Numbers) -> tuple[Numbers, Vectors]:
        if self.exact or not self._exact_vectors:
            return slots, self._faiss.reconstruct_batch(slots)
        samples, vectors = self._exact_vectors(self._slots.samples[slots].tolist())
        return self._slots.find(samples), vectors

    def _flat_vectors(self) -> Vectors:
        values = faiss.rev_swig_ptr(self._faiss.get_xb(), self._faiss.ntotal * self._faiss.d)
        return np.asarray(values).reshape(-1, self._faiss.d)

    def _compress(self) -> None:
        index = CodedIndex(vectors := self._flat_vectors())
        index.add(vectors)
        self._faiss = index


def _one_thread() -> None:
    """The setting is per thread. More of FAISS's threads would spin against the models'."""
    faiss.omp_set_num_threads(1)
