"""All that the training process may read of the database."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from mien.core.observation import Walk
from mien.gallery.bundles import load_bundle
from mien.gallery.people import stored_inputs
from mien.models.bundle import Bundle
from mien.settings import Settings
from mien.store.database import Database, in_chunks
from mien.store.tables import exemplars, samples


class StoredWalk(NamedTuple):
    sample: int
    person: int
    covariate: str | None
    walk: Walk


class TrainingData:
    def __init__(self, settings: Settings) -> None:
        self._database = Database.open(settings)

    def bundle(self, fingerprint: str) -> Bundle:
        return load_bundle(self._database, fingerprint)

    def walks(self, sample_ids: Sequence[int]) -> Iterator[StoredWalk]:
        """Those that are still enrolled."""
        for chunk in in_chunks(sample_ids):
            stored = stored_inputs(self._database, chunk)
            present = samples.select().where(samples.c.id.in_(stored)).order_by(samples.c.id)
            for row in self._database.rows(present):
                if walk := stored[row.id].observation().walk:
                    yield StoredWalk(row.id, row.person, row.covariate, walk)

    def exemplars(self, fingerprint: str) -> list[tuple[int, int]]:
        """Each one's sample and window, the best first."""
        own = sa.select(exemplars).where(exemplars.c.fingerprint == fingerprint)
        return [(r.sample, r.window) for r in self._database.rows(own.order_by(exemplars.c.rank))]
