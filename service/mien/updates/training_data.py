"""All that the training process may read of the database."""

from collections.abc import Sequence

from mien.core.observation import Observation
from mien.core.vectors import Vectors
from mien.gallery.bundles import load_bundle
from mien.gallery.people import stored_inputs
from mien.gallery.slots import Entry
from mien.gallery.stored_vectors import StoredVectors
from mien.gallery.versions import load_version
from mien.settings import Settings
from mien.store.database import Database


class TrainingData:
    def __init__(self, settings: Settings, version: int) -> None:
        self._database = Database.open(settings)
        self.version = load_version(self._database, version)
        self.bundle = load_bundle(self._database, self.version.fingerprint)

    def vectors(self, sample_ids: Sequence[int]) -> tuple[list[Entry], Vectors]:
        """Of those that are still enrolled."""
        dimensions = self.bundle.manifest.dimensions
        return StoredVectors(self._database, self.version.fingerprint, dimensions).of(sample_ids)

    def observation(self, sample: int) -> Observation | None:
        """None if it has been erased."""
        stored = stored_inputs(self._database, [sample]).get(sample)
        return stored.observation() if stored else None
