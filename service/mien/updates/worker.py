"""`mien worker`: a process that only runs jobs."""

import logging
import os
import signal
import threading

from mien.core.errors import BadInput
from mien.gallery.live import Embedders
from mien.jobs.queue import Worker, can_train
from mien.logs import configure_logs
from mien.settings import Settings
from mien.store.database import locked_database
from mien.updates.runner import JobRunner

logger = logging.getLogger(__name__)


def work_until_stopped(settings: Settings) -> None:
    if not can_train():
        raise BadInput("A worker needs Mien's `train` extra. A server runs `metric` jobs itself.")
    configure_logs()
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    with locked_database(settings, "worker") as database:
        worker = Worker(
            JobRunner(database, Embedders(database, settings.threads), settings), "worker"
        )
        worker.start()
        logger.info("The worker is ready")
        stopped.wait()
        worker.stop()
    os._exit(0)  # without waiting for a running job, which resumes at the next start
