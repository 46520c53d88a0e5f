"""The one way that a model version becomes active: by update, install, upgrade or rollback."""

import time
from collections.abc import Callable, Sequence

import sqlalchemy as sa

from mien.access.audit import record_step
from mien.core.errors import MienError
from mien.core.spaces import modality_of
from mien.gallery.bundles import store_bundle
from mien.gallery.live import Embedders
from mien.gallery.people import stored_inputs
from mien.gallery.versions import Version, mark_active
from mien.jobs.attempt import Attempt, Progress
from mien.jobs.workers import all_servers_prepared
from mien.models.bundle import Bundle
from mien.store.database import Database, Write, in_chunks
from mien.store.encoding import pack_vector
from mien.store.tables import samples, upcoming, vectors

BATCH = 32
EMBEDDED_AT = 0.95  # of the progress
PREPARING_SECONDS = 600


def switch(
    attempt: Attempt,
    embedders: Embedders,
    wanted: Sequence[Version],
    progress: Progress,
    finish: Callable[[Write, list[str]], None],
    new_bundles: Sequence[Bundle] = (),
) -> None:
    """The old versions serve until the last transaction, which also holds `finish`."""
    database, job_id = attempt.database, attempt.job.job_id
    own = upcoming.c.job == job_id
    with database.write() as write:  # from here on, enrolments embed with the new versions too
        attempt.update(write.connection)
        for bundle in new_bundles:
            store_bundle(write, bundle)
        write.connection.execute(upcoming.delete().where(own))
        rows = [version.columns() for version in wanted]
        write.connection.execute(upcoming.insert().values(job=job_id, embedded=False), rows)
    for number, version in enumerate(wanted):
        start, end = (EMBEDDED_AT * n / len(wanted) for n in (number, number + 1))
        embed_gallery(database, embedders, version, progress.stage(start, end))
    with database.write() as write:
        attempt.update(write.connection)
        write.connection.execute(upcoming.update().where(own).values(embedded=True))
    _wait_for_servers(database, job_id, progress)
    with database.write() as write:
        names = [mark_active(write, version, job_id) for version in wanted]
        record_step(write, attempt.key_name, "switch model", job_id=job_id, model_versions=names)
        write.connection.execute(upcoming.delete().where(own))
        finish(write, names)


def embed_gallery(
    database: Database, embedders: Embedders, version: Version, progress: Progress
) -> None:
    """From the stored inputs, beside the old vectors. No lock is held while the model runs."""
    embed, fingerprint = embedders[version.fingerprint], version.fingerprint
    embedded = sa.exists().where(
        vectors.c.sample == samples.c.id, vectors.c.fingerprint == fingerprint
    )
    lacking = sa.select(samples.c.id).where(
        samples.c.modality == modality_of(version.space), ~embedded
    )
    batches = list(in_chunks([row.id for row in database.rows(lacking)], BATCH))
    for number, batch in enumerate(batches):
        progress(number / len(batches))
        stored = stored_inputs(database, batch)
        made = {n: pack_vector(embed(content.observation())) for n, content in stored.items()}
        with database.write() as write:  # not for samples that were erased meanwhile
            left = write.connection.scalars(lacking.where(samples.c.id.in_(made)))
            if rows := [{"sample": n, "vector": made[n]} for n in left]:
                write.connection.execute(vectors.insert().values(fingerprint=fingerprint), rows)


def _wait_for_servers(database: Database, job_id: str, progress: Progress) -> None:
    deadline = time.monotonic() + PREPARING_SECONDS
    while not all_servers_prepared(database, job_id):
        if time.monotonic() > deadline:
            raise MienError("A server could not load the new version. Its log says why.")
        progress(EMBEDDED_AT)
        time.sleep(0.05)
