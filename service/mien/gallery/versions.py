"""Model versions as stored: a bundle, a projection and a calibration."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from mien.core.errors import NotFound
from mien.core.spaces import Space
from mien.core.vectors import Vectors
from mien.embedding.projection import Projection
from mien.models.bundle import Calibration
from mien.schemas import ModelVersion
from mien.store.database import Database, Row, Write
from mien.store.tables import UNFINISHED, jobs, upcoming, versions

ACTIVE = sa.select(versions.c.space, versions.c.id, versions.c.fingerprint).where(versions.c.active)
STILL_UPCOMING = sa.exists().where(jobs.c.id == upcoming.c.job, UNFINISHED)
# The models that a new sample needs a vector from.
NEEDED = sa.union(
    sa.select(versions.c.space, versions.c.fingerprint).where(versions.c.active),
    sa.select(upcoming.c.space, upcoming.c.fingerprint).where(STILL_UPCOMING),
)


def version_name(space: str, number: int) -> str:
    return f"{space}-{number}"


@dataclass(frozen=True)
class Version:
    space: Space
    fingerprint: str
    origin: str
    calibration: Calibration
    projection: Projection | None = None
    covariate: str | None = None  # that an update taught it
    last_sample: int | None = None  # the newest that its projection was fitted to
    number: int = 0  # none until it is stored

    @property
    def name(self) -> str:
        return version_name(self.space, self.number)

    def project(self, vectors: Vectors) -> Vectors:
        return self.projection(vectors) if self.projection else vectors

    def columns(self) -> dict[str, Any]:
        """Those that `versions` and `upcoming` share."""
        return {
            "space": self.space,
            "fingerprint": self.fingerprint,
            "origin": self.origin,
            "calibration": self.calibration.model_dump(),
            "projection": self.projection and self.projection.to_bytes(),
        }

    @classmethod
    def from_row(cls, row: Row, **more: Any) -> Version:
        projection = Projection.from_bytes(row.projection) if row.projection else None
        calibration = Calibration(**row.calibration)
        return cls(row.space, row.fingerprint, row.origin, calibration, projection, **more)


def _stored(row: Row) -> Version:
    return Version.from_row(
        row, covariate=row.covariate, last_sample=row.last_sample, number=row.id
    )


def load_version(database: Database, number: int) -> Version:
    return _stored(database.rows(versions.select().where(versions.c.id == number))[0])


def active_version(database: Database, space: Space) -> Version:
    of_space = versions.select().where(versions.c.space == space, versions.c.active)
    return _stored(database.rows(of_space)[0])


def list_versions(database: Database) -> list[ModelVersion]:
    described = sa.select(*(column for column in versions.c if column.name != "projection"))
    return [
        ModelVersion(
            version=version_name(row.space, row.id),
            model=row.space,
            origin=row.origin,
            active=row.active,
            fingerprint=row.fingerprint,
            covariate=row.covariate,
            replaced=row.replaced and version_name(row.space, row.replaced),
            created_at=row.created_at,
        )
        for row in database.rows(described.order_by(versions.c.id))
    ]


def find_version(database: Database, name: str) -> ModelVersion:
    if found := [version for version in list_versions(database) if version.version == name]:
        return found[0]
    raise NotFound(f"There is no model version {name!r}. GET /models lists them.")


def mark_active(write: Write, version: Version, job_id: str | None = None) -> str:
    """Stores it first, if it is new. Every sample must have its vector."""
    run, in_space = write.connection.execute, versions.c.space == version.space
    if not (number := version.number):
        number = (run(sa.select(sa.func.max(versions.c.id))).scalar() or 0) + 1
        replaced = run(sa.select(versions.c.id).where(in_space, versions.c.active)).scalar()
        taught = {"covariate": version.covariate, "last_sample": version.last_sample}
        new = versions.insert().values(id=number, active=False, replaced=replaced)
        run(new, version.columns() | taught)
    run(versions.update().where(in_space, versions.c.active).values(active=False))
    run(versions.update().where(versions.c.id == number).values(active=True, activated_by=job_id))
    return version_name(version.space, number)
