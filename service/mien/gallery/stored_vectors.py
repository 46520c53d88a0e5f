"""Reads a model's stored vectors, in pages so that no read holds the database for long."""

from collections.abc import Iterator, Sequence

import numpy as np
import sqlalchemy as sa

from mien.core.vectors import Vectors
from mien.gallery.slots import Entry, Numbers
from mien.store.database import Database, Row, in_chunks
from mien.store.encoding import unpack_vectors
from mien.store.tables import samples, vectors

PAGE = 1000  # larger pages fall out of the processor's cache, and wake the garbage collector
_ROWS = (
    sa.select(
        samples.c.id, samples.c.person, samples.c.camera, samples.c.covariate, vectors.c.vector
    )
    .join(vectors)
    .where(vectors.c.fingerprint == sa.bindparam("fingerprint"))
    .order_by(vectors.c.sample)
)
_CHOSEN = _ROWS.where(vectors.c.sample.in_(sa.bindparam("chosen", expanding=True)))
_VECTORS_ONLY = sa.select(vectors.c.sample, vectors.c.vector).where(
    vectors.c.fingerprint == sa.bindparam("fingerprint"),
    vectors.c.sample.in_(sa.bindparam("chosen", expanding=True)),
)
_NEXT_PAGE = _ROWS.where(
    vectors.c.sample.between(sa.bindparam("first"), sa.bindparam("last"))
).limit(PAGE)


class StoredVectors:
    def __init__(self, database: Database, fingerprint: str, dimensions: int) -> None:
        self.database, self.fingerprint, self.dimensions = database, fingerprint, dimensions

    def of(self, sample_ids: Sequence[int]) -> tuple[list[Entry], Vectors]:
        """Those that still exist, in rising order."""
        return self._unpack(self._chosen(_CHOSEN, sample_ids))

    def vectors_only(self, sample_ids: Sequence[int]) -> tuple[Numbers, Vectors]:
        """Without their owners and tags, which a search has already."""
        rows = self._chosen(_VECTORS_ONLY, sample_ids)
        numbers = np.array([row[0] for row in rows], np.int64)
        return numbers, unpack_vectors([row[1] for row in rows], self.dimensions)

    def pages(self, last_sample: int) -> Iterator[tuple[list[Entry], Vectors]]:
        first = 0
        while rows := self.database.rows(
            _NEXT_PAGE, fingerprint=self.fingerprint, first=first, last=last_sample
        ):
            yield self._unpack(rows)
            first = rows[-1].id + 1

    def _chosen(self, query: sa.Executable, sample_ids: Sequence[int]) -> list[Row]:
        chunks = in_chunks(sorted(sample_ids))
        rows = (self.database.rows(query, fingerprint=self.fingerprint, chosen=c) for c in chunks)
        return [row for chunk in rows for row in chunk]

    def _unpack(self, rows: Sequence[Row]) -> tuple[list[Entry], Vectors]:
        entries = [Entry(*row[:4]) for row in rows]
        return entries, unpack_vectors([row[4] for row in rows], self.dimensions)
