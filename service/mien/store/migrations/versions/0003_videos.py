"""Videos that wait to be identified, and their results."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.drop_table("exemplars")  # each `ilgaco` job now picks its memory from the stored vectors
    op.add_column("jobs", sa.Column("ended_at", sa.DateTime()))
    op.create_table(
        "footage",
        sa.Column("job", sa.Text(), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "sightings",
        *_of_a_sighting(),
        sa.Column("reason", sa.Text()),
        sa.Column("described", sa.JSON(), nullable=False),
        sa.Column("path", sa.JSON(), nullable=False),
    )
    sample = sa.ForeignKey("samples.id", ondelete="CASCADE")
    op.create_table(
        "sighting_matches",
        *_of_a_sighting(),
        sa.Column("place", sa.Integer(), primary_key=True),
        sa.Column("sample", ID, sample, nullable=False, index=True),
        sa.Column("score", sa.Float(), nullable=False),
    )


def _of_a_sighting() -> tuple[sa.Column[str], sa.Column[int]]:
    return (
        sa.Column("job", sa.Text(), sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
    )
