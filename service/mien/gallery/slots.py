"""Whose sample each position of an index holds."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Entry(NamedTuple):
    sample: int
    person: int
    camera: str | None = None
    covariate: str | None = None


class Slots:
    """In the order of sample numbers. A removed slot is masked at once and dropped later, because
    dropping one moves all that follow it."""

    def __init__(self) -> None:
        # One unbroken run of memory for each of Entry's fields: NumPy would copy a strided one.
        self._fields = np.zeros((len(Entry._fields), 0), np.int64)
        self._alive, self._used = np.zeros(0, bool), 0
        self._codes: dict[str | None, int] = {}
        self.samples_of: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
        self.living = 0

    @property
    def samples(self) -> Numbers:
        return self._field("sample")

    @property
    def people(self) -> Numbers:
        return self._field("person")

    @property
    def covariates(self) -> Numbers:
        return self._field("covariate")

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
                allowed = allowed & (self._field(column) == self._codes.get(wanted, -1))
        return allowed

    def append(self, entries: Sequence[Entry]) -> None:
        start, end = self._used, self._used + len(entries)
        if end > len(self._alive):
            room = end * 3 // 2 - len(self._alive)
            self._fields = np.pad(self._fields, ((0, 0), (0, room)))
            self._alive = np.pad(self._alive, (0, room))
        self._used = end
        self._fill(slice(start, end), entries)

    def replace(self, slot: int, entry: Entry) -> None:
        self.remove(slot)
        self._fill(slice(slot, slot + 1), [entry])

    def remove(self, slot: int) -> None:
        if self._alive[slot]:
            self._alive[slot], person = False, int(self.people[slot])
            self.living -= 1
            self.samples_of[person].remove(self.samples[slot])
            if not self.samples_of[person]:
                del self.samples_of[person]

    def drop_removed(self) -> None:
        self._fields = self._fields.compress(self.alive, 1)
        self._alive, self._used = np.ones(self.living, bool), self.living

    def _field(self, name: str) -> Numbers:
        return self._fields[Entry._fields.index(name), : self._used]

    def _fill(self, slots: slice, entries: Sequence[Entry]) -> None:
        codes = self._codes
        for tag in {tag for entry in entries for tag in entry[2:]}:
            codes.setdefault(tag, len(codes))
        self._fields.T[slots] = [
            (s, p, codes[camera], codes[covariate]) for s, p, camera, covariate in entries
        ]
        self._alive[slots] = True
        self.living += len(entries)
        for entry in entries:
            self.samples_of[entry.person].append(entry.sample)
