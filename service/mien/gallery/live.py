"""The models and indexes that this process serves, kept level with the database."""

import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakValueDictionary

import sqlalchemy as sa

from mien.core.spaces import SPACES, Space
from mien.embedding.embedder import Embedder
from mien.gallery.bundles import load_bundle
from mien.gallery.search import Searcher
from mien.gallery.served import REVISION, Served
from mien.gallery.versions import ACTIVE, STILL_UPCOMING, Version, load_version
from mien.settings import Settings
from mien.store.database import Database, Row
from mien.store.tables import state, upcoming, versions

_STATE = ACTIVE.add_columns(versions.c.activated_by, state.c.revision).join(state, sa.true())
_TO_PREPARE = sa.select(upcoming.c.job).where(upcoming.c.embedded, STILL_UPCOMING)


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


class LiveGallery:
    def __init__(self, database: Database, embedders: Embedders, settings: Settings) -> None:
        self._database, self._embedders, self._settings = database, embedders, settings
        self._served: dict[Space, Served] = {}
        self._prepared: dict[str, dict[Space, Served]] = {}  # upcoming versions, by their job
        self._revision = -1
        self._lock = threading.Lock()

    def current(self) -> dict[Space, Served]:
        """Holds every write that any process had acknowledged before this call."""
        revision = self._database.rows(REVISION)[0][0]
        if revision > self._revision:
            with self._lock:
                if revision > self._revision:
                    self._catch_up()
        return self._served

    def searcher(self) -> Searcher:
        return Searcher(self._database, self.current())

    def prepare(self) -> list[str]:
        """Builds the indexes of upcoming versions while queries go on. Returns their jobs."""
        wanted = {row.job for row in self._database.rows(_TO_PREPARE)}
        if ended := self._prepared.keys() - wanted:
            self.current()  # takes over any that just became active
            with self._lock:
                self._prepared = {j: own for j, own in self._prepared.items() if j not in ended}
        for job in wanted - self._prepared.keys():
            rows = self._database.rows(upcoming.select().where(upcoming.c.job == job))
            built = {row.space: self._build(Version.from_row(row)) for row in rows}
            with self._lock:
                self._prepared[job] = built
        return sorted(self._prepared)

    def _build(self, version: Version) -> Served:
        return Served(self._database, version, self._embedders[version.fingerprint], self._settings)

    def _take(self, active: Row) -> Served:
        """A switch waits until the servers have prepared, so only a starting one builds here."""
        version = load_version(self._database, active.id)
        served = self._prepared.get(active.activated_by, {}).get(version.space) or self._build(
            version
        )
        served.version = version  # which has its number now
        return served

    def _catch_up(self) -> None:
        active, served = self._database.rows(_STATE), dict(self._served)
        held = {model.version.number for model in served.values()}
        if new := [row for row in active if row.id not in held]:
            with ThreadPoolExecutor(self._settings.threads) as pool:
                served |= {model.version.space: model for model in pool.map(self._take, new)}
        for models in (served, *self._prepared.values()):
            for model in models.values():
                model.follow(active[0].revision)
        self._served, self._revision = served, active[0].revision
