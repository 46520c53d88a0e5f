"""The database's tables. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


class Moment(sa.TypeDecorator[datetime]):
    """UTC in both databases; SQLite would drop the zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _number() -> sa.Column[Any]:
    return sa.Column("id", Id, primary_key=True, autoincrement=False)


def _owned_by(name: str, owner: str, **options: Any) -> sa.Column[Any]:
    """Erasure follows these references."""
    return sa.Column(name, sa.ForeignKey(owner, ondelete="CASCADE"), nullable=False, **options)


# One row. Every writer updates it first, so writers take turns and revisions commit in order.
# People and samples draw their numbers from it, so that no number is ever used twice.
state = sa.Table(
    "state",
    metadata,
    _number(),
    _required("revision", Id),
    _required("last_person", Id),
    _required("last_sample", Id),
)

# The durable log that each process follows: at this revision, this sample came, went or moved.
changes = sa.Table(
    "changes",
    metadata,
    sa.Column("revision", Id, primary_key=True),
    sa.Column("sample", Id, primary_key=True),
)

people = sa.Table("people", metadata, _number(), _required("name", sa.Text, unique=True))

samples = sa.Table(
    "samples",
    metadata,
    _number(),
    _owned_by("person", "people.id"),
    _required("digest", sa.Text),
    _required("modality", sa.Text),
    sa.Column("covariate", sa.Text),
    sa.Column("camera", sa.Text),
    _required("created_at", Moment, default=now, index=True),
    sa.UniqueConstraint("person", "digest"),
)

inputs = sa.Table(
    "inputs",
    metadata,
    _owned_by("sample", "samples.id", primary_key=True),
    _required("content", sa.LargeBinary),
    sa.Column("labels", sa.LargeBinary),
)

vectors = sa.Table(
    "vectors",
    metadata,
    _owned_by("sample", "samples.id", primary_key=True),
    sa.Column("fingerprint", sa.Text, primary_key=True),
    _required("vector", sa.LargeBinary),
)

bundle_files = sa.Table(
    "bundle_files",
    metadata,
    sa.Column("fingerprint", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    _required("content", sa.LargeBinary),
)

versions = sa.Table(
    "versions",
    metadata,
    _number(),
    _required("space", sa.Text),
    _required("fingerprint", sa.Text),
    _required("origin", sa.Text),
    _required("active", sa.Boolean),
    _required("calibration", sa.JSON),
    sa.Column("replaced", Id),  # the version that was active when this one was made
    _required("created_at", Moment, default=now),
    sa.Column("projection", sa.LargeBinary),
)

# iLGaCo's memory: windows of stored walks, ranked within their person and covariate.
exemplars = sa.Table(
    "exemplars",
    metadata,
    _owned_by("sample", "samples.id", primary_key=True),
    sa.Column("fingerprint", sa.Text, primary_key=True),
    sa.Column("window", sa.Integer, primary_key=True),
    _required("rank", sa.Integer),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("key_name", sa.Text),
    _required("covariate", sa.Text),
    _required("method", sa.Text),
    _required("modality", sa.Text),
    _required("samples", sa.Integer),
    _required("status", sa.Text),
    _required("progress", sa.Float),
    sa.Column("promoted", sa.Boolean),
    sa.Column("reason", sa.Text),
    sa.Column("report", sa.JSON),
    _required("created_at", Moment, default=now),
)

# A job's checked samples, until it has enrolled them.
uploads = sa.Table(
    "uploads",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    _owned_by("person", "people.id", index=True),
    _required("created_at", Moment, default=now),
    _required("digest", sa.Text),
    _required("modality", sa.Text),
    _required("content", sa.LargeBinary),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("trains", sa.Boolean),
    _required("seen_at", Moment),
)

keys = sa.Table(
    "keys",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    _required("role", sa.Text),
    _required("sha256", sa.Text, unique=True),
    _required("created_at", Moment, default=now),
    sa.Column("revoked_at", Moment),
)

# People appear by number, never by name, so erasing one leaves the log whole and nameless.
audit = sa.Table(
    "audit",
    metadata,
    sa.Column("id", Id, primary_key=True),
    _required("at", Moment, default=now),
    _required("key_name", sa.Text),
    _required("action", sa.Text),
    sa.Column("person", Id, index=True),
    sa.Column("query_id", sa.Text, index=True),
    _required("details", sa.JSON),
)
