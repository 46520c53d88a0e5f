"""The models and indexes that this process serves, kept level with the database."""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakValueDictionary

import sqlalchemy as sa

from mien.core.observation import Observation
from mien.core.spaces import SPACES, Space
from mien.core.vectors import Vectors
from mien.embedding.embedder import Embedder
from mien.gallery.index import VectorIndex
from mien.gallery.slots import Numbers
from mien.gallery.stored_vectors import StoredVectors
from mien.gallery.threshold import Threshold
from mien.gallery.versions import ACTIVE, Version, load_bundle, load_version
from mien.settings import Settings
from mien.store.database import Database
from mien.store.tables import changes, state

_REVISION = sa.select(state.c.revision)
_STATE = ACTIVE.add_columns(state.c.revision, state.c.last_sample).join(state, sa.true())
_CHANGED = sa.select(changes.c.sample).where(
    changes.c.revision.between(sa.bindparam("first"), sa.bindparam("last"))
)


class Embedders:
    """One loaded model per fingerprint, kept while it is in use or recently loaded."""

    def __init__(self, database: Database, threads: int) -> None:
        self._database, self._threads = database, threads
        self._loaded = WeakValueDictionary[str, Embedder]()
        self._recent = deque[Embedder](maxlen=len(SPACES) + 1)
        self._lock = threading.Lock()

    def __getitem__(self, fingerprint: str) -> Embedder:
        with self._lock:
            if (embedder := self._loaded.get(fingerprint)) is None:
                embedder = Embedder.checked(load_bundle(self._database, fingerprint), self._threads)
                self._loaded[fingerprint] = embedder
                self._recent.append(embedder)
            return embedder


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
        self.threshold = Threshold(self.index, version.calibration, settings.stranger_rate)

    def embed(self, observation: Observation) -> Vectors:
        return self.version.project(self.embedder(observation))

    def load(self, last_sample: int) -> None:
        for entries, vectors in self._stored.pages(last_sample):
            self.index.apply(entries, self.version.project(vectors))
        self.threshold.current()

    def follow(self, changed: set[int]) -> None:
        entries, vectors = self._stored.of(list(changed))
        gone = changed - {entry.sample for entry in entries}
        self.index.apply(entries, self.version.project(vectors), list(gone))


class LiveGallery:
    def __init__(self, database: Database, embedders: Embedders, settings: Settings) -> None:
        self._database, self._embedders, self._settings = database, embedders, settings
        self._served: dict[Space, Served] = {}
        self._revision = -1
        self._lock = threading.Lock()

    def current(self) -> dict[Space, Served]:
        """Holds every write that any process had acknowledged before this call."""
        revision = self._database.rows(_REVISION)[0][0]
        if revision > self._revision:
            with self._lock:
                if revision > self._revision:
                    self._catch_up()
        return self._served

    def _catch_up(self) -> None:
        active = self._database.rows(_STATE)
        revision, served = active[0].revision, {}
        log = (
            self._database.rows(_CHANGED, first=self._revision + 1, last=revision)
            if self._served
            else []
        )
        fresh = []
        for space, number, fingerprint, *_ in active:
            if (held := self._served.get(space)) and held.version.number == number:
                held.follow({row.sample for row in log})
            else:
                version = load_version(self._database, number)
                held = Served(self._database, version, self._embedders[fingerprint], self._settings)
                fresh.append(held)
            served[space] = held
        if fresh:
            with ThreadPoolExecutor(self._settings.threads) as pool:
                list(pool.map(lambda model: model.load(active[0].last_sample), fresh))
        self._served, self._revision = served, revision
