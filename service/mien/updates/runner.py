"""Runs a job of any kind to its end. Each step can be repeated."""

import logging
import shutil
import time
from contextlib import suppress

from mien.core.errors import MienError, NotFound
from mien.gallery.live import Embedders, LiveGallery
from mien.identification.footage import erase_footage
from mien.identification.job import identify_video
from mien.jobs.attempt import Attempt, Stopped
from mien.jobs.record import Jobs
from mien.schemas import Report
from mien.settings import Settings
from mien.store.database import TRANSIENT_ERRORS, Database
from mien.updates.installing import run_switch
from mien.updates.learning import job_folder, run_update
from mien.updates.submission import enrol_uploads
from mien.updates.validation import NotPromoted
from mien.vision.intake import Intake

logger = logging.getLogger(__name__)


class JobRunner:
    def __init__(self, database: Database, embedders: Embedders, settings: Settings) -> None:
        self.database, self.embedders, self.settings = database, embedders, settings
        self.jobs, self.live = Jobs(database), LiveGallery(database, embedders, settings)
        self.intake = Intake(settings, settings.threads)

    def enrol(self, job_id: str) -> None:
        with suppress(NotFound):  # a video's job was deleted
            enrol_uploads(self.database, self.embedders, self.jobs.get(job_id))

    def run(self, job_id: str) -> None:
        with suppress(Stopped):
            self._run(Attempt(self.database, job_id))
        # If another attempt took over, returning now would tell the queue that the job is done.
        while not self.jobs.has_ended(job_id):
            time.sleep(1)
        shutil.rmtree(job_folder(self.settings, job_id), ignore_errors=True)
        erase_footage(self.database, job_id)

    def _run(self, attempt: Attempt) -> None:
        try:
            if attempt.job.kind == "update":
                run_update(attempt, self.embedders, self.settings)
            elif attempt.job.kind == "identify":
                identify_video(attempt, self.intake, self.live)
            else:
                run_switch(attempt, self.embedders)
        except NotPromoted as refusal:
            with self.database.write() as write:
                attempt.succeed(write, str(refusal), Report(versions=[]))
        except (Stopped, *TRANSIENT_ERRORS):  # the database will be back, and the queue tries again
            raise
        except Exception as error:
            known = isinstance(error, MienError)
            attempt.fail(str(error) if known else "An internal error; see the log.")
            logger.exception("Job %s failed", attempt.job.job_id)
