"""Reads a model's stored vectors, in pages so that no read holds the database for long."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from mien.embedding.embedder import Vectors
from mien.gallery.database import Database, Row, in_chunks
from mien.gallery.encoding import unpack_vectors
from mien.gallery.slots import Entry
from mien.gallery.tables import samples, vectors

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
_NEXT_PAGE = _ROWS.where(
    vectors.c.sample.between(sa.bindparam("first"), sa.bindparam("last"))
).limit(PAGE)


class StoredVectors:
    def __init__(self, database: Database, fingerprint: str, dimensions: int) -> None:
        self.database, self.fingerprint, self.dimensions = database, fingerprint, dimensions

    def of(self, sample_ids: Sequence[int]) -> tuple[list[Entry], Vectors]:
        """Those that still exist, in rising order."""
        chunks = in_chunks(sorted(sample_ids))
        rows = (self.database.rows(_CHOSEN, fingerprint=self.fingerprint, chosen=c) for c in chunks)
        return self._unpack([row for chunk in rows for row in chunk])

    def pages(self, last_sample: int) -> Iterator[tuple[list[Entry], Vectors]]:
        first = 0
        while rows := self.database.rows(
            _NEXT_PAGE, fingerprint=self.fingerprint, first=first, last=last_sample
        ):
            yield self._unpack(rows)
            first = rows[-1].id + 1

    def _unpack(self, rows: Sequence[Row]) -> tuple[list[Entry], Vectors]:
        return [Entry(*row[:4]) for row in rows], unpack_vectors(
            [row[4] for row in rows], self.dimensions
        )
