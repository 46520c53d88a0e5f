"""Puts the parts together for one data folder."""

import logging
import os
import threading
import time
from datetime import timedelta

from threadpoolctl import threadpool_limits

from mien.access.audit import AuditLog
from mien.access.keys import Keys, new_secret
from mien.core.workload import Workload
from mien.gallery.bundles import drop_unused_bundles
from mien.gallery.enrolment import Enroller
from mien.gallery.live import Embedders
from mien.gallery.people import People
from mien.identification.footage import erase_stray_footage
from mien.identification.results import expire_results
from mien.jobs.queue import Worker
from mien.settings import Settings
from mien.store.database import Database
from mien.store.tables import now
from mien.updates.installing import adopt_shipped_models
from mien.updates.runner import JobRunner

PREPARE_SECONDS, HOUSEKEEPING_SECONDS, COMPACTION_SECONDS = 0.25, 10, 600
logger = logging.getLogger(__name__)


def admin_key(settings: Settings) -> str:
    if key := settings.known_key():
        return key
    partial = settings.key_file.with_suffix(".partial")
    with open(partial, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(new_secret() + "\n")
        file.flush()
        os.fsync(file.fileno())
    partial.replace(settings.key_file)
    return admin_key(settings)


class Service:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings, self.database = settings, database
        self.admin_key = admin_key(settings)
        self.workload = Workload(settings.threads, settings.heavy_memory_bytes)
        self.keys, self.audit, self.people = Keys(database), AuditLog(database), People(database)
        embedders = Embedders(database, settings.threads)
        self.enroller = Enroller(database, embedders)
        runner = JobRunner(database, embedders, settings)
        self.jobs, self.live, self.intake = runner.jobs, runner.live, runner.intake
        self.worker = Worker(runner, "server")

    def start(self) -> None:
        # A request's products are small: more threads for them would only spin against the models'.
        threadpool_limits(1, "blas")
        adopt_shipped_models(self.database)
        self._tidy()
        self.live.current()
        _ = self.intake.parser, self.intake.detector  # loaded and checked now, not by a first query
        self.worker.start()
        for chore in (self._keep_house, self._prepare_switches):
            threading.Thread(target=chore, daemon=True).start()

    def _prepare_switches(self) -> None:
        while True:
            time.sleep(PREPARE_SECONDS)
            try:
                self.worker.report_prepared(self.live.prepare())
            except Exception:
                logger.exception("Upcoming model versions could not be loaded; trying again")
                time.sleep(HOUSEKEEPING_SECONDS)

    def _tidy(self) -> None:
        if days := self.settings.retention_days:
            self.people.expire(now() - timedelta(days=days))
        self.jobs.drop_abandoned_uploads()
        expire_results(self.database, now() - timedelta(hours=self.settings.identify_result_hours))
        erase_stray_footage(self.database)
        self.database.scrub()

    def _keep_house(self) -> None:
        compacted = time.monotonic()
        while True:
            time.sleep(HOUSEKEEPING_SECONDS)
            try:
                self._tidy()
                drop_unused_bundles(self.database)
                compact = time.monotonic() - compacted > COMPACTION_SECONDS
                compacted = time.monotonic() if compact else compacted
                for served in self.live.current().values():  # erasure reaches an idle replica too
                    if compact:
                        served.index.compact()
            except Exception:
                logger.exception("Housekeeping failed; trying again shortly")
