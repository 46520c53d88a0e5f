"""Bundles live in the database, so that replicas and backups need no shared folder."""

import sqlalchemy as sa

from mien.gallery.versions import STILL_UPCOMING
from mien.models.bundle import MANIFEST, TRAINABLE, Bundle, Manifest
from mien.store.database import Database, Write, in_chunks
from mien.store.tables import UNFINISHED, bundle_files, jobs, upcoming, vectors, versions


def load_bundle(database: Database, fingerprint: str) -> Bundle:
    rows = database.rows(bundle_files.select().where(bundle_files.c.fingerprint == fingerprint))
    return Bundle.from_files({row.name: row.content for row in rows})


def store_bundle(write: Write, bundle: Bundle) -> None:
    """A stored one of its fingerprint embeds alike, so only a trainable one replaces it."""
    run, own = write.connection.execute, bundle_files.c.fingerprint == bundle.fingerprint
    stored = run(sa.select(bundle_files.c.name).where(own)).scalars().all()
    if not stored or (TRAINABLE in bundle.files and TRAINABLE not in stored):
        run(bundle_files.delete().where(own))
        rows = [{"name": name, "content": content} for name, content in bundle.to_files().items()]
        run(bundle_files.insert().values(fingerprint=bundle.fingerprint), rows)


def fingerprints_ever_active(connection: sa.Connection) -> set[str]:
    """From the manifests: bundles stored in data format 0001 lie under other keys."""
    manifests = sa.select(bundle_files.c.content).where(
        bundle_files.c.name == MANIFEST,
        bundle_files.c.fingerprint.in_(sa.select(versions.c.fingerprint)),
    )
    return {Manifest.model_validate_json(m).fingerprint for m in connection.scalars(manifests)}


def fingerprints_awaited(connection: sa.Connection) -> set[str]:
    """Those that unfinished jobs may yet make active."""
    requests = connection.scalars(sa.select(jobs.c.request).where(UNFINISHED)).all()
    announced = connection.scalars(sa.select(upcoming.c.fingerprint).where(STILL_UPCOMING))
    return {*announced, *(asked["fingerprint"] for asked in requests if "fingerprint" in asked)}


def _unused(connection: sa.Connection) -> set[str]:
    stored = sa.select(bundle_files.c.fingerprint).except_(sa.select(versions.c.fingerprint))
    return set(connection.scalars(stored)) - fingerprints_awaited(connection)


def drop_unused_bundles(database: Database) -> None:
    """With their vectors: what a refused, failed or cancelled switch left behind."""
    database.note(upcoming.delete().where(~STILL_UPCOMING))
    with database.snapshot() as connection:
        unused = _unused(connection)
    for fingerprint in unused:
        own = vectors.c.fingerprint == fingerprint
        embedded = [row.sample for row in database.rows(sa.select(vectors.c.sample).where(own))]
        for deletion in (
            *(vectors.delete().where(own, vectors.c.sample.in_(c)) for c in in_chunks(embedded)),
            bundle_files.delete().where(bundle_files.c.fingerprint == fingerprint),
        ):
            with database.write() as write:
                if fingerprint in _unused(write.connection):  # unless it was sent again
                    write.connection.execute(deletion)
