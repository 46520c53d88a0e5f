"""One model version as a process serves it."""

import threading
from collections.abc import Sequence

import sqlalchemy as sa

from mien.core.observation import Observation
from mien.core.vectors import Vectors
from mien.embedding.embedder import Embedder
from mien.gallery.index import VectorIndex
from mien.gallery.scoring import Scorer
from mien.gallery.slots import Numbers
from mien.gallery.stored_vectors import StoredVectors
from mien.gallery.versions import Version
from mien.settings import Settings
from mien.store.database import Database
from mien.store.tables import changes, state

REVISION = sa.select(state.c.revision)
_CHANGED = sa.select(changes.c.sample).where(
    changes.c.revision.between(sa.bindparam("first"), sa.bindparam("last"))
)


class Served:
    """One version with its own index, so that a query that holds it cannot mix versions."""

    def __init__(
        self, database: Database, version: Version, embedder: Embedder, settings: Settings
    ) -> None:
        self.version, self.embedder = version, embedder
        dimensions = embedder.manifest.dimensions
        self._stored = stored = StoredVectors(database, version.fingerprint, dimensions)

        def exact_vectors(samples: Sequence[int]) -> tuple[Numbers, Vectors]:
            numbers, vectors = stored.vectors_only(samples)
            return numbers, version.project(vectors)

        projected = version.projection.matrix.shape[1] if version.projection else dimensions
        self.index = VectorIndex(projected, settings.exact_search_limit, exact_vectors)
        self.scorer = Scorer(self.index, version.calibration)
        self._database, self._lock = database, threading.Lock()
        # What changes while the pages are read is in the log after this revision.
        start = database.rows(state.select())[0]
        self._revision: int = start.revision
        for entries, vectors in stored.pages(start.last_sample):
            self.index.apply(entries, version.project(vectors))

    def embed(self, observation: Observation) -> Vectors:
        return self.version.project(self.embedder(observation))

    def follow(self, revision: int) -> None:
        with self._lock:
            log = self._database.rows(_CHANGED, first=self._revision + 1, last=revision)
            if changed := {row.sample for row in log}:
                entries, vectors = self._stored.of(list(changed))
                gone = changed - {entry.sample for entry in entries}
                self.index.apply(entries, self.version.project(vectors), list(gone))
            self._revision = max(self._revision, revision)

    def catch_up(self) -> None:
        self.follow(self._database.rows(REVISION)[0][0])
