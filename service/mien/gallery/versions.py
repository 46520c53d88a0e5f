"""Model versions as stored: a bundle, a projection and a calibration."""

from dataclasses import dataclass

import sqlalchemy as sa

from mien.core.spaces import Space
from mien.core.vectors import Vectors
from mien.embedding.projection import Projection
from mien.models.bundle import Bundle, Calibration
from mien.store.database import Database, Row
from mien.store.tables import bundle_files, versions

ACTIVE = sa.select(versions.c.space, versions.c.id, versions.c.fingerprint).where(versions.c.active)


def version_name(space: str, number: int) -> str:
    return f"{space}-{number}"


@dataclass(frozen=True)
class Version:
    space: Space
    fingerprint: str
    origin: str
    calibration: Calibration
    projection: Projection | None = None
    number: int = 0  # none until it is stored

    @property
    def name(self) -> str:
        return version_name(self.space, self.number)

    def project(self, vectors: Vectors) -> Vectors:
        return self.projection(vectors) if self.projection else vectors

    @classmethod
    def from_row(cls, row: Row) -> "Version":
        projection = Projection.from_bytes(row.projection) if row.projection else None
        return cls(
            row.space,
            row.fingerprint,
            row.origin,
            Calibration(**row.calibration),
            projection,
            row.id,
        )


def load_version(database: Database, number: int) -> Version:
    return Version.from_row(database.rows(versions.select().where(versions.c.id == number))[0])


def active_version(database: Database, space: Space) -> Version | None:
    row = database.row(versions.select().where(versions.c.space == space, versions.c.active))
    return Version.from_row(row) if row else None


def load_bundle(database: Database, fingerprint: str) -> Bundle:
    rows = database.rows(bundle_files.select().where(bundle_files.c.fingerprint == fingerprint))
    return Bundle.from_files({row.name: row.content for row in rows})


def store_bundle(database: Database, bundle: Bundle) -> None:
    """Bundles live in the database, so that replicas and backups need no shared folder."""
    fingerprint = bundle.fingerprint
    rows = [
        {"fingerprint": fingerprint, "name": n, "content": c} for n, c in bundle.to_files().items()
    ]
    with database.write() as write:
        write.connection.execute(
            bundle_files.delete().where(bundle_files.c.fingerprint == fingerprint)
        )
        write.connection.execute(bundle_files.insert(), rows)
