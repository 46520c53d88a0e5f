"""The database's tables. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from mien.core.names import folded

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

people = sa.Table(
    "people",
    metadata,
    _number(),
    _required("name", sa.Text, unique=True),
    sa.Column("folded", sa.Text, default=lambda row: folded(row.get_current_parameters()["name"])),
)

# The names that renames and merges ended. They are kept out of `audit`, so that erasure takes them.
former_names = sa.Table(
    "former_names",
    metadata,
    sa.Column("entry", Id, primary_key=True, autoincrement=False),  # in `audit`
    _required("number", Id, index=True),  # who had the name
    _owned_by("person", "people.id", index=True),  # who they are now: another, after a merge
    _required("name", sa.Text),
    _required("new_name", sa.Text),
)

samples = sa.Table(
    "samples",
    metadata,
    _number(),
    _owned_by("person", "people.id"),
    _required("digest", sa.Text, index=True),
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
    sa.Column("covariate", sa.Text),  # that an update taught it
    sa.Column("last_sample", Id),  # the newest that its projection was fitted to
    sa.Column("activated_by", sa.Text),  # the job that last did
)

# The versions that running jobs are about to make active. Enrolments embed with them too, and once
# the whole gallery is `embedded`, every server builds their indexes beside the active ones.
upcoming = sa.Table(
    "upcoming",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("space", sa.Text, primary_key=True),
    _required("embedded", sa.Boolean),
    _required("fingerprint", sa.Text),
    _required("origin", sa.Text),
    _required("calibration", sa.JSON),
    sa.Column("projection", sa.LargeBinary),
)

# One record for every kind of job. What differs between the kinds is in `request` and `result`.
jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("kind", sa.Text, server_default="update"),
    _required("key_name", sa.Text),
    _required("modality", sa.Text),
    _required("request", sa.JSON, server_default="{}"),
    _required("status", sa.Text),
    _required("attempt", sa.Integer, server_default="0"),  # only the latest may write
    _required("progress", sa.Float),
    sa.Column("reason", sa.Text),
    _required("result", sa.JSON, server_default="{}"),
    _required("created_at", Moment, default=now),
    sa.Column("ended_at", Moment),
)

UNFINISHED = jobs.c.status.in_(("queued", "running"))

# What each of a job's uploads became.
job_samples = sa.Table(
    "job_samples",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    _owned_by("sample", "samples.id", index=True),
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

# A video, in pieces, until its job ends.
footage = sa.Table(
    "footage",
    metadata,
    sa.Column("job", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    _required("created_at", Moment, default=now),
    _required("content", sa.LargeBinary),
)

# Each appearance in that video, until the result expires.
sightings = sa.Table(
    "sightings",
    metadata,
    _owned_by("job", "jobs.id", primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("reason", sa.Text),
    _required("described", sa.JSON),
    _required("path", sa.JSON),
)

sighting_matches = sa.Table(
    "sighting_matches",
    metadata,
    _owned_by("job", "jobs.id", primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("place", sa.Integer, primary_key=True),
    _owned_by("sample", "samples.id", index=True),
    _required("score", sa.Float),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    _required("trains", sa.Boolean),
    _required("seen_at", Moment),
    sa.Column("prepared", sa.JSON),  # jobs whose indexes it has built; null if it is no server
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
    sa.Index("ix_audit_key_name", "key_name", "id"),
)

# A search's entry has its best match as its person. These are the others above the threshold.
further_matches = sa.Table(
    "further_matches",
    metadata,
    sa.Column("person", Id, primary_key=True),
    sa.Column("query_id", sa.Text, primary_key=True),
)
