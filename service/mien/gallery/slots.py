"""Whose sample each position of an index holds."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]
_ROW = np.dtype([("sample", "i8"), ("person", "i8"), ("camera", "i4"), ("covariate", "i4")])


class Entry(NamedTuple):
    sample: int
    person: int
    camera: str | None = None
    covariate: str | None = None


class Slots:
    """In the order of sample numbers. A removed slot is masked at once and dropped later, because
    dropping one moves all that follow it."""

    def __init__(self) -> None:
        self._rows, self._alive, self._used = np.zeros(0, _ROW), np.zeros(0, bool), 0
        self._codes: dict[str | None, int] = {}
        self.samples_of = Counter[int]()
        self.living = 0

    @property
    def samples(self) -> Numbers:
        return self._rows["sample"][: self._used]

    @property
    def people(self) -> Numbers:
        return self._rows["person"][: self._used]

    @property
    def alive(self) -> Flags:
        return self._alive[: self._used]

    def find(self, samples: Sequence[int] | Numbers) -> Numbers:
        """-1 for a sample that has no slot."""
        wanted = np.asarray(samples, np.int64)
        if not self._used:
            return np.full(len(wanted), -1)
        slots = self.samples.searchsorted(wanted).clip(max=self._used - 1)
        return np.where(self.samples[slots] == wanted, slots, -1)

    def matching(self, **tags: str | None) -> Flags:
        allowed = self.alive
        for column, wanted in tags.items():
            if wanted is not None:
                codes = self._rows[column][: self._used]
                allowed = allowed & (codes == self._codes.get(wanted, -1))
        return allowed

    def append(self, entries: Sequence[Entry]) -> None:
        start, end = self._used, self._used + len(entries)
        if end > len(self._rows):
            room = end * 3 // 2 - len(self._rows)
            self._rows = np.concatenate([self._rows, np.zeros(room, _ROW)])
            self._alive = np.concatenate([self._alive, np.zeros(room, bool)])
        self._used = end
        self._fill(slice(start, end), entries)

    def replace(self, slot: int, entry: Entry) -> None:
        self.remove(slot)
        self._fill(slice(slot, slot + 1), [entry])

    def remove(self, slot: int) -> None:
        if self._alive[slot]:
            self._alive[slot], person = False, int(self.people[slot])
            self.living -= 1
            self.samples_of[person] -= 1
            if not self.samples_of[person]:
                del self.samples_of[person]

    def drop_removed(self) -> None:
        self._rows = self._rows[: self._used][self.alive]
        self._alive, self._used = np.ones(self.living, bool), self.living

    def _fill(self, slots: slice, entries: Sequence[Entry]) -> None:
        codes = self._codes
        for tag in {tag for entry in entries for tag in entry[2:]}:
            codes.setdefault(tag, len(codes))
        self._rows[slots] = [
            (s, p, codes[camera], codes[covariate]) for s, p, camera, covariate in entries
        ]
        self._alive[slots] = True
        self.living += len(entries)
        self.samples_of.update(self.people[slots].tolist())
