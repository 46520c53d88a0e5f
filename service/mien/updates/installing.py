"""Jobs that switch to a given version: an install, a rollback, or an upgrade's new weights."""

import uuid
from typing import Any

import sqlalchemy as sa

from mien.access.audit import record_change, record_step
from mien.access.keys import SYSTEM
from mien.core.errors import BadInput
from mien.core.spaces import SPACES, Space, modality_of
from mien.embedding.calibration import calibrate, check_enough_people
from mien.embedding.embedder import Embedder
from mien.gallery.bundles import fingerprints_awaited, fingerprints_ever_active, store_bundle
from mien.gallery.live import Embedders
from mien.gallery.versions import Version, find_version, load_version, mark_active
from mien.jobs.attempt import Attempt
from mien.jobs.record import add_job
from mien.models.bundle import SHIPPED, Bundle, Calibration
from mien.schemas import JobKind, Report
from mien.store.database import Database, Write
from mien.store.tables import samples, versions
from mien.updates.comparison import compare_with_active, embed_trial_samples
from mien.updates.switch import switch
from mien.updates.validation import NotPromoted

COMPARED_AT = 0.1  # of the progress


def submit_install(database: Database, key_name: str, bundle: Bundle, force: bool) -> str:
    space = bundle.manifest.role
    if space == "parser" or space == "detector":
        raise BadInput("This bundle embeds nobody. Install a `changed`, `same` or `gait` one.")
    Embedder.checked(bundle, threads=1)
    if not bundle.manifest.calibration:
        owners = sa.select(sa.func.count(samples.c.person.distinct()))
        count = database.rows(owners.where(samples.c.modality == modality_of(space)))[0][0]
        check_enough_people(count, "The gallery")
    with database.write() as write:
        return _submit_bundle(write, "install", key_name, space, bundle, force)


def submit_activation(database: Database, key_name: str, name: str) -> str:
    space = find_version(database, name).model
    with database.write() as write:
        return _submit(write, "activate", key_name, space, version=name)


def adopt_shipped_models(database: Database) -> None:
    """At once on the first start, and by a job after an upgrade. A user's own choice stays."""
    for space in SPACES:
        bundle = Bundle.load(SHIPPED / space)
        assert bundle.manifest.calibration, "the shipped bundles have theirs"
        with database.write() as write:
            connection = write.connection
            origin = connection.scalar(_origin(space, versions.c.active))
            known = fingerprints_ever_active(connection) | fingerprints_awaited(connection)
            if origin is None:
                store_bundle(write, bundle)
                first = Version(space, bundle.fingerprint, "shipped", bundle.manifest.calibration)
                record_step(
                    write, SYSTEM, "switch model", model_versions=[mark_active(write, first)]
                )
            elif origin == "shipped" and bundle.fingerprint not in known:
                _submit_bundle(write, "upgrade", SYSTEM, space, bundle, force=True)


def run_switch(attempt: Attempt, embedders: Embedders) -> None:
    database, request, kind = attempt.database, attempt.request, attempt.job.kind
    if kind == "activate":
        version, verdict = load_version(database, int(request["version"].rpartition("-")[2])), ""
    else:
        version, verdict = _judged(attempt, embedders)

    def finish(write: Write, names: list[str]) -> None:
        if kind == "upgrade":
            replaced = sa.select(versions.c.replaced).where(versions.c.active)
            was_active = versions.c.id.in_(replaced.correlate(None))
            if write.connection.scalar(_origin(version.space, was_active)) != "shipped":
                raise NotPromoted("A version of your own became active meanwhile, and stays.")
        attempt.succeed(write, f"{names[0]} is active. {verdict}".strip(), Report(versions=names))

    switch(attempt, embedders, [version], attempt.progress.stage(COMPARED_AT, 1), finish)


def _judged(attempt: Attempt, embedders: Embedders) -> tuple[Version, str]:
    database, request, verdict = attempt.database, attempt.request, ""
    space, fingerprint = request["model"], request["fingerprint"]
    calibration = request["calibration"] and Calibration(**request["calibration"])
    if not calibration or not request["force"]:
        progress = attempt.progress.stage(0, COMPARED_AT)
        trial = embed_trial_samples(database, embedders[fingerprint], space, progress)
        calibration = calibration or calibrate(trial.vectors, trial.people.tolist(), "The gallery")
        if not request["force"]:
            verdict = compare_with_active(database, embedders, space, trial)
    origin = "shipped" if attempt.job.kind == "upgrade" else "installed"
    return Version(space, fingerprint, origin, calibration), verdict


def _origin(space: Space, which: sa.ColumnElement[bool]) -> sa.Select[str]:
    return sa.select(versions.c.origin).where(versions.c.space == space, which)


def _submit_bundle(
    write: Write, kind: JobKind, key_name: str, space: Space, bundle: Bundle, force: bool
) -> str:
    store_bundle(write, bundle)
    # A stored bundle of this fingerprint may have another calibration.
    calibration = bundle.manifest.calibration and bundle.manifest.calibration.model_dump()
    request = {"fingerprint": bundle.fingerprint, "calibration": calibration, "force": force}
    return _submit(write, kind, key_name, space, **request)


def _submit(write: Write, kind: JobKind, key_name: str, space: Space, **request: Any) -> str:
    job_id, modality = uuid.uuid4().hex, modality_of(space)
    count = write.connection.scalar(
        sa.select(sa.func.count()).where(samples.c.modality == modality)
    )
    add_job(write, job_id, kind, key_name, modality, model=space, samples=count, **request)
    record_change(write, key_name, f"start {kind}", job_id=job_id, model=space, **request)
    return job_id
