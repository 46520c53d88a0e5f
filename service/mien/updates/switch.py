"""The one way that a model version becomes active: by update, install, upgrade or rollback."""

from collections.abc import Callable, Sequence

import sqlalchemy as sa

from mien.access.audit import record_change
from mien.access.keys import SYSTEM
from mien.core.errors import BadInput, NotFound
from mien.core.spaces import SPACES, modality_of
from mien.embedding.embedder import Embedder
from mien.gallery.live import Embedders
from mien.gallery.people import stored_inputs
from mien.gallery.versions import Version, active_version, load_version, store_bundle, version_name
from mien.models.bundle import SHIPPED, Bundle
from mien.schemas import ModelVersion
from mien.store.database import Database, Write, in_chunks
from mien.store.encoding import pack_vector
from mien.store.tables import samples, vectors, versions
from mien.updates.calibration import calibrate_on_gallery

BATCH = 32


def _lacking(version: Version) -> sa.Select[int]:
    embedded = sa.exists().where(
        vectors.c.sample == samples.c.id, vectors.c.fingerprint == version.fingerprint
    )
    return sa.select(samples.c.id).where(
        samples.c.modality == modality_of(version.space), ~embedded
    )


class Switcher:
    def __init__(self, database: Database, embedders: Embedders) -> None:
        self.database, self.embedders = database, embedders

    def all(self) -> list[ModelVersion]:
        described = sa.select(*(column for column in versions.c if column.name != "projection"))
        return [
            ModelVersion(
                version=version_name(row.space, row.id),
                model=row.space,
                origin=row.origin,
                active=row.active,
                fingerprint=row.fingerprint,
                replaced=row.replaced and version_name(row.space, row.replaced),
                created_at=row.created_at,
            )
            for row in self.database.rows(described.order_by(versions.c.id))
        ]

    def get(self, name: str) -> ModelVersion:
        if found := [version for version in self.all() if version.version == name]:
            return found[0]
        raise NotFound(f"There is no model version {name!r}. GET /models lists them.")

    def activate(self, key_name: str, name: str) -> ModelVersion:
        number = int(self.get(name).version.rpartition("-")[2])
        return self.get(self.switch(key_name, [load_version(self.database, number)])[0])

    def install(self, key_name: str, bundle: Bundle, origin: str = "installed") -> ModelVersion:
        role, calibration = bundle.manifest.role, bundle.manifest.calibration
        if role == "parser" or role == "finder":
            raise BadInput("This bundle embeds nobody. Install a `changed`, `same` or `gait` one.")
        if origin != "shipped":
            embedder = Embedder.checked(bundle, threads=1)
            calibration = calibration or calibrate_on_gallery(self.database, embedder, role)
        assert calibration, "the shipped bundles have theirs"
        store_bundle(self.database, bundle)
        return self.get(
            self.switch(key_name, [Version(role, bundle.fingerprint, origin, calibration)])[0]
        )

    def adopt_shipped_models(self) -> None:
        """On the first start, and when an upgrade brings new weights. A user's own choice stays."""
        seen = {row.fingerprint for row in self.database.rows(sa.select(versions.c.fingerprint))}
        for space in SPACES:
            bundle, active = Bundle.load(SHIPPED / space), active_version(self.database, space)
            if active is None or (active.origin == "shipped" and bundle.fingerprint not in seen):
                self.install(SYSTEM, bundle, "shipped")

    def switch(
        self,
        key_name: str,
        wanted: Sequence[Version],
        finish: Callable[[Write, list[str]], None] | None = None,
    ) -> list[str]:
        """Embed beside the old vectors, then activate in one transaction with `finish`."""
        held = [self.embedders[version.fingerprint] for version in wanted]
        while True:
            for version in wanted:
                self.embed(version, [row.id for row in self.database.rows(_lacking(version))])
            with self.database.write() as write:
                latecomers = [
                    write.connection.scalars(_lacking(version)).all() for version in wanted
                ]
                if sum(map(len, latecomers)) > BATCH:
                    continue
                for version, embedder, numbers in zip(wanted, held, latecomers, strict=True):
                    _store_vectors(write, version, self._vectors(embedder, numbers))
                names = [_mark_active(write, version) for version in wanted]
                record_change(write, key_name, "switch model", model_versions=names)
                if finish:
                    finish(write, names)
                return names

    def embed(self, version: Version, sample_ids: Sequence[int]) -> None:
        embedder = self.embedders[version.fingerprint]
        for chunk in in_chunks(sample_ids, BATCH):
            made = self._vectors(embedder, chunk)
            with self.database.write() as write:
                _store_vectors(write, version, made)

    def _vectors(self, embedder: Embedder, sample_ids: Sequence[int]) -> dict[int, bytes]:
        stored = stored_inputs(self.database, sample_ids)
        return {
            number: pack_vector(embedder(content.observation()))
            for number, content in stored.items()
        }


def _store_vectors(write: Write, version: Version, made: dict[int, bytes]) -> None:
    """Not for samples that were erased while they were being embedded."""
    wanted = write.connection.scalars(_lacking(version).where(samples.c.id.in_(made)))
    if rows := [
        {"sample": n, "fingerprint": version.fingerprint, "vector": made[n]} for n in wanted
    ]:
        write.connection.execute(vectors.insert(), rows)


def _mark_active(write: Write, version: Version) -> str:
    run, in_space = write.connection.execute, versions.c.space == version.space
    number = version.number
    if not number:
        number = (run(sa.select(sa.func.max(versions.c.id))).scalar() or 0) + 1
        run(
            versions.insert().values(
                id=number,
                space=version.space,
                fingerprint=version.fingerprint,
                origin=version.origin,
                active=False,
                calibration=version.calibration.model_dump(),
                replaced=run(sa.select(versions.c.id).where(in_space, versions.c.active)).scalar(),
                projection=version.projection and version.projection.to_bytes(),
            )
        )
    run(versions.update().where(in_space).values(active=versions.c.id == number))
    return version_name(version.space, number)
