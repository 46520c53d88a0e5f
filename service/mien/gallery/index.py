"""The FAISS index of one model version. It is derived: every start builds it from the database."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import faiss
import numpy as np
from fasteners import ReaderWriterLock

from mien.core.vectors import Vectors
from mien.gallery.codes import CodedIndex
from mien.gallery.slots import Entry, Flags, Numbers, Slots

CANDIDATES = 200  # from the compressed index, before exact scoring
MEAN_OF = 64  # samples of one person, at most
COMPACT_BELOW = 0.8  # of the slots alive

ExactVectors = Callable[[Sequence[int]], tuple[Numbers, Vectors]]


class Nearest(NamedTuple):
    """A row for each person, the best first."""

    samples: Numbers
    people: Numbers
    scores: Vectors
    vectors: Vectors
    means: Vectors  # of the person's samples
    counts: Numbers  # of the samples in that mean
    covariates: Numbers  # codes of the best samples' tags
    among: int  # people who could have been found

    def joined(self, more: Nearest) -> Nearest:
        """With rows for those whom only `more` has."""
        new = ~np.isin(more.people, self.people)
        columns: list[Any] = [
            np.concatenate([getattr(self, name), getattr(more, name)[new]])
            for name in self._fields[:-1]
        ]
        return Nearest._make([*columns, self.among])


class VectorIndex:
    """Exact while small; then short codes pick candidates, which are scored exactly."""

    def __init__(
        self, dimensions: int, exact_limit: int = 0, exact_vectors: ExactVectors | None = None
    ) -> None:
        self._faiss: Any = faiss.IndexFlatIP(dimensions)
        self._exact_limit, self._exact_vectors = exact_limit, exact_vectors
        self._slots = Slots()
        self._lock = ReaderWriterLock()  # a waiting writer holds back new readers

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
        if self.samples < COMPACT_BELOW * self._faiss.ntotal:
            self.compact()

    def compact(self) -> None:
        if self.samples < self._faiss.ntotal:
            with self._lock.write_lock():
                self._faiss.remove_ids(np.flatnonzero(~self._slots.alive))
                self._slots.drop_removed()

    def nearest(
        self,
        query: Vectors,
        people: int,
        camera: str | None = None,
        covariate: str | None = None,
        without: Sequence[int] = (),
    ) -> Nearest:
        """The best people, each with their best sample that is not among those `without`."""
        _one_thread()
        with self._lock.read_lock():
            allowed = self._slots.matching(camera=camera, covariate=covariate)
            if without:
                allowed, left_out = allowed.copy(), self._slots.find(without)
                allowed[left_out[left_out >= 0]] = False
            available = int(np.count_nonzero(allowed))
            only = allowed if available < len(allowed) else None
            depth = people * (2 + self.samples // max(self.people, 1))
            depth = depth if self.exact else max(depth, CANDIDATES)
            while True:
                slots, scores, vectors = self._nearest(query, min(depth, available), only)
                _, firsts = np.unique(self._slots.people[slots], return_index=True)
                if len(firsts) >= people or depth >= available:
                    break
                depth *= 4
            among = len(firsts) if depth >= available else self.people
            firsts = np.sort(firsts)[:people]
            best, owners = slots[firsts], self._slots.people[slots[firsts]]
            vectors = self._faiss.reconstruct_batch(best) if vectors is None else vectors[firsts]
            means, counts = self._means(owners, vectors, allowed)
            return Nearest(
                self._slots.samples[best],
                owners,
                scores[firsts],
                vectors,
                means,
                counts,
                self._slots.covariates[best],
                among,
            )

    def _means(self, people: Numbers, best: Vectors, allowed: Flags) -> tuple[Vectors, Numbers]:
        """Of each one's allowed samples, and how many those are, up to `MEAN_OF`."""
        spread = array("q")
        for person in people.tolist():
            own = self._slots.samples_of[person]
            spread += own[:: -(-len(own) // MEAN_OF)]
        slots = self._slots.find(spread)
        slots, vectors = self._vectors_at(slots[allowed[slots]])
        owned = people[:, None] == self._slots.people[slots]
        counts = owned.sum(1)
        sums = owned.astype(np.float32) @ vectors + best * (counts == 0)[:, None]
        return sums / counts.clip(1)[:, None].astype(np.float32), counts.clip(1)

    def samples_of(self, person: int) -> list[int]:
        with self._lock.read_lock():
            return list(self._slots.samples_of.get(person, ()))

    def newest(self, count: int) -> list[tuple[Entry, Vectors]]:
        with self._lock.read_lock():
            slots, vectors = self._vectors_at(np.flatnonzero(self._slots.alive)[-count:])
            columns = self._slots.samples[slots].tolist(), self._slots.people[slots].tolist()
            return list(zip(map(Entry, *columns, strict=True), vectors, strict=True))

    def _nearest(
        self, query: Vectors, depth: int, only: Flags | None
    ) -> tuple[Numbers, Vectors, Vectors | None]:
        """Slots and scores, with their vectors if those had to be fetched."""
        if not depth:
            return np.zeros(0, np.int64), query[:0], None
        options = None
        if only is not None:
            bitmap = np.packbits(only, bitorder="little")
            options = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))  # type: ignore
        scores, slots = (row[0] for row in self._faiss.search(query[None], depth, params=options))
        if self.exact:
            return slots, scores, None
        slots, vectors = self._vectors_at(slots[slots >= 0])
        scores = vectors @ query
        order = np.argsort(-scores)
        return slots[order], scores[order], vectors[order]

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
