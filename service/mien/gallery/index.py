"""The FAISS index of one model version. It is derived: every start builds it from the database."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import faiss
import numpy as np
from fasteners import ReaderWriterLock
from numpy.typing import NDArray

from mien.embedding.embedder import Vectors

CANDIDATES = 400  # from the compressed index, before exact scoring
TRAINING_VECTORS = 5000
SLOT = np.dtype([("sample", "i8"), ("person", "i8"), ("camera", "i4"), ("covariate", "i4")])

Numbers = NDArray[np.int64]
ExactVectors = Callable[[Sequence[int]], tuple[Numbers, Vectors]]


@dataclass(frozen=True)
class Entry:
    sample: int
    person: int
    camera: str | None = None
    covariate: str | None = None


@dataclass(frozen=True)
class Hit:
    sample: int
    person: int
    score: float


class VectorIndex:
    """Exact while small; then one bit per dimension picks candidates, which are scored exactly.

    Slots are in the order of sample numbers. A deleted slot is masked at once and dropped later,
    because dropping one moves all that follow it.
    """

    def __init__(
        self, dimensions: int, exact_limit: int = 0, exact_vectors: ExactVectors | None = None
    ) -> None:
        self._faiss: Any = faiss.IndexFlatIP(dimensions)
        self._exact_limit, self._exact_vectors = exact_limit, exact_vectors
        self._slots, self._alive = np.zeros(0, SLOT), np.zeros(0, bool)
        self._codes: dict[str | None, int] = {}
        self._samples_of = Counter[int]()
        self._lock = ReaderWriterLock()  # a waiting writer holds back new readers
        self.samples = 0
        self.changes = 0  # samples ever added, moved or removed

    @property
    def people(self) -> int:
        return len(self._samples_of)

    @property
    def exact(self) -> bool:
        return isinstance(self._faiss, faiss.IndexFlat)

    def apply(
        self, entries: Sequence[Entry], vectors: Vectors, removed: Sequence[int] = ()
    ) -> None:
        """One step, as searches see it. New samples come in rising order; known ones may move."""
        with self._lock.write_lock():
            slots = self._slots_of([entry.sample for entry in entries])
            for entry, slot in zip(entries, slots.tolist(), strict=True):
                if slot >= 0:
                    self._count(int(self._slots["person"][slot]), -1)
                    self._slots[slot] = self._slot(entry)
                self._count(entry.person, 1)
            if len(new := np.flatnonzero(slots < 0)):
                self._append([entries[number] for number in new.tolist()], vectors[new])
            for slot in self._slots_of(removed).tolist():
                if slot >= 0 and self._alive[slot]:
                    self._remove(slot)
            self.changes += len(entries) + len(removed)
        if self.samples < 0.8 * self._faiss.ntotal:
            self.compact()

    def compact(self) -> None:
        if self.samples == self._faiss.ntotal:
            return
        with self._lock.write_lock():
            alive = self._alive[: self._faiss.ntotal]
            self._faiss.remove_ids(np.flatnonzero(~alive))
            self._slots, self._alive = self._slots[: len(alive)][alive], alive[alive]

    def search(
        self, query: Vectors, people: int, camera: str | None = None, covariate: str | None = None
    ) -> list[Hit]:
        """The best people, each with their best sample."""
        with self._lock.read_lock():
            allowed = self._alive[: self._faiss.ntotal]
            for column, wanted in (("camera", camera), ("covariate", covariate)):
                if wanted is not None:
                    allowed = allowed & (
                        self._slots[column][: len(allowed)] == self._codes.get(wanted, -1)
                    )
            available = int(np.count_nonzero(allowed))
            depth = people * (2 + 2 * self.samples // max(self.people, 1))
            depth = depth if self.exact else max(depth, CANDIDATES)
            while available:
                slots, scores = self._nearest(query, min(depth, available), allowed, available)
                found = self._slots[slots]
                firsts = np.sort(np.unique(found["person"], return_index=True)[1])[:people]
                if len(firsts) == people or depth >= available:
                    return [
                        Hit(int(found["sample"][n]), int(found["person"][n]), float(scores[n]))
                        for n in firsts
                    ]
                depth *= 4
            return []

    def spread(self, count: int) -> tuple[Numbers, Vectors]:
        """The people and exact vectors of a seeded random choice of samples."""
        with self._lock.read_lock():
            alive = np.flatnonzero(self._alive)
            slots = np.random.default_rng(0).choice(alive, min(count, len(alive)), replace=False)
            slots, vectors = self._vectors_at(slots)
            return self._slots["person"][slots], vectors

    def best_of_others(self, count: int) -> Vectors:
        """For a random choice of samples, the best score that each has with another person."""
        owners, probes = self.spread(count if self.exact else count // 2)
        with self._lock.read_lock():
            if self.exact:  # many probes in one product are far faster than one by one
                alive, people = (
                    self._alive[: self._faiss.ntotal],
                    self._slots["person"][: self._faiss.ntotal],
                )
                return np.concatenate(
                    [
                        (probes[n : n + 100] @ self._flat_vectors().T).max(
                            1, where=alive & (owners[n : n + 100, None] != people), initial=0
                        )
                        for n in range(0, len(probes), 100)
                    ]
                    or [np.zeros(0, np.float32)]
                )
        found = (self.search(probe, 2) for probe in probes)
        scores = [
            next((hit.score for hit in hits if hit.person != own), 0)
            for hits, own in zip(found, owners, strict=True)
        ]
        return np.array(scores, np.float32)

    def _nearest(
        self, query: Vectors, depth: int, allowed: NDArray[np.bool_], available: int
    ) -> tuple[Numbers, Vectors]:
        faiss.omp_set_num_threads(1)  # per thread; more would spin against the models' threads
        only = None
        if available < len(allowed):
            bitmap = np.packbits(allowed, bitorder="little")
            only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))  # type: ignore
        scores, slots = (row[0] for row in self._faiss.search(query[None], depth, params=only))
        if self.exact:
            return slots, scores
        slots, vectors = self._vectors_at(slots[slots >= 0])
        scores = vectors @ query
        order = np.argsort(-scores)
        return slots[order], scores[order]

    def _vectors_at(self, slots: Numbers) -> tuple[Numbers, Vectors]:
        if self.exact or not self._exact_vectors:
            return slots, self._faiss.reconstruct_batch(slots)
        samples, vectors = self._exact_vectors(self._slots["sample"][slots].tolist())
        return self._slots_of(samples), vectors

    def _slots_of(self, samples: Sequence[int] | Numbers) -> Numbers:
        """-1 for a sample that has none."""
        known, wanted = self._slots["sample"][: self._faiss.ntotal], np.asarray(samples, np.int64)
        if not len(known):
            return np.full(len(wanted), -1)
        slots = known.searchsorted(wanted).clip(max=len(known) - 1)
        return np.where(known[slots] == wanted, slots, -1)

    def _count(self, person: int, step: int) -> None:
        self.samples += step
        self._samples_of[person] += step
        if not self._samples_of[person]:
            del self._samples_of[person]

    def _slot(self, entry: Entry) -> tuple[int, ...]:
        codes = (
            self._codes.setdefault(text, len(self._codes))
            for text in (entry.camera, entry.covariate)
        )
        return entry.sample, entry.person, *codes

    def _append(self, entries: Sequence[Entry], vectors: Vectors) -> None:
        start, end = self._faiss.ntotal, self._faiss.ntotal + len(entries)
        if end > len(self._slots):
            room = end * 3 // 2 - len(self._slots)
            self._slots = np.concatenate([self._slots, np.zeros(room, SLOT)])
            self._alive = np.concatenate([self._alive, np.zeros(room, bool)])
        self._slots[start:end] = [self._slot(entry) for entry in entries]
        self._alive[start:end] = True
        self._faiss.add(vectors)
        if self.exact and self._exact_vectors and end > self._exact_limit:
            self._compress()

    def _remove(self, slot: int) -> None:
        self._alive[slot] = False
        self._count(int(self._slots["person"][slot]), -1)
        if self.exact:
            self._flat_vectors()[slot] = 0

    def _flat_vectors(self) -> Vectors:
        flat = self._faiss
        return np.asarray(faiss.rev_swig_ptr(flat.get_xb(), flat.ntotal * flat.d)).reshape(
            -1, flat.d
        )

    def _compress(self) -> None:
        vectors = self._flat_vectors()
        compressed = faiss.index_factory(
            self._faiss.d, f"RR{self._faiss.d},RaBitQfs", faiss.METRIC_INNER_PRODUCT
        )
        compressed.train(vectors[:: max(1, len(vectors) // TRAINING_VECTORS)])
        compressed.add(vectors)
        self._faiss = compressed
