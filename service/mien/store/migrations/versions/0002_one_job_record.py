"""One record for every kind of job, switches that servers prepare for, and a fuller audit log.

Stored bundles and vectors keep the fingerprints that they have. Those are only keys here, and no
bundle that is stored from now on gets one of them.
"""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

from mien.core.names import folded

revision = "0002"
down_revision = "0001"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _add_tables()
    for table, column in (
        ("people", sa.Column("folded", sa.Text())),
        ("versions", sa.Column("covariate", sa.Text())),
        ("versions", sa.Column("last_sample", ID)),
        ("versions", sa.Column("activated_by", sa.Text())),
        ("workers", sa.Column("prepared", sa.JSON())),
        ("jobs", sa.Column("kind", sa.Text(), nullable=False, server_default="update")),
        ("jobs", sa.Column("request", sa.JSON(), nullable=False, server_default="{}")),
        ("jobs", sa.Column("attempt", sa.Integer(), nullable=False, server_default="0")),
        ("jobs", sa.Column("result", sa.JSON(), nullable=False, server_default="{}")),
    ):
        op.add_column(table, column)
    op.create_index("ix_samples_digest", "samples", ["digest"])
    op.create_index("ix_audit_key_name", "audit", ["key_name", "id"])
    (metadata := sa.MetaData()).reflect(op.get_bind())
    _fold_names(metadata.tables["people"])
    _move_jobs(metadata.tables)
    _list_job_samples(metadata.tables)


def _add_tables() -> None:
    op.create_table(
        "former_names",
        sa.Column("entry", ID, primary_key=True, autoincrement=False),
        sa.Column("number", ID, nullable=False, index=True),
        _reference("person", "people.id"),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("new_name", sa.Text(), nullable=False),
    )
    op.create_table(
        "upcoming",
        sa.Column("job", sa.Text(), primary_key=True),
        sa.Column("space", sa.Text(), primary_key=True),
        sa.Column("embedded", sa.Boolean(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("calibration", sa.JSON(), nullable=False),
        sa.Column("projection", sa.LargeBinary()),
    )
    op.create_table(
        "job_samples",
        sa.Column("job", sa.Text(), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        _reference("sample", "samples.id"),
    )
    op.create_table(
        "further_matches",
        sa.Column("person", ID, primary_key=True),
        sa.Column("query_id", sa.Text(), primary_key=True),
    )


def _reference(name: str, owner: str) -> sa.Column[int]:
    return sa.Column(name, ID, sa.ForeignKey(owner, ondelete="CASCADE"), nullable=False, index=True)


def _fold_names(people: sa.Table) -> None:
    run = op.get_bind().execute
    if rows := [{"number": row.id, "folded": folded(row.name)} for row in run(people.select())]:
        run(people.update().where(people.c.id == sa.bindparam("number")), rows)


def _move_jobs(tables: Any) -> None:
    run, jobs, versions = op.get_bind().execute, tables["jobs"], tables["versions"]
    asked, found = ("covariate", "method", "samples"), ("promoted", "report")
    for job in run(jobs.select()).mappings().all():
        request, result = ({name: job[name] for name in names} for names in (asked, found))
        run(jobs.update().where(jobs.c.id == job["id"]).values(request=request, result=result))
        for name in (job["report"] or {}).get("versions", []):
            made = versions.update().where(versions.c.id == int(name.rpartition("-")[2]))
            run(made.values(covariate=job["covariate"]))
    op.execute(
        "UPDATE versions SET last_sample = (SELECT max(id) FROM samples "
        "WHERE samples.created_at <= versions.created_at) WHERE origin = 'metric'"
    )
    for name in (*asked, *found):
        op.drop_column("jobs", name)


def _list_job_samples(tables: Any) -> None:
    """From the audit log, where a job's enrolments are those without a person."""
    run, audit, samples = op.get_bind().execute, tables["audit"], tables["samples"]
    enrolled = defaultdict[str, list[int]](list)
    of_jobs = audit.select().where(audit.c.person.is_(None), audit.c.action == "enrol")
    for entry in run(of_jobs.order_by(audit.c.id)):
        enrolled[entry.details["job_id"]] += entry.details["sample_ids"]
    present = set(run(sa.select(samples.c.id)).scalars()) if enrolled else set()
    if rows := [
        {"job": job, "number": number, "sample": sample}
        for job, own in enrolled.items()
        for number, sample in enumerate(own)
        if sample in present
    ]:
        run(tables["job_samples"].insert(), rows)
