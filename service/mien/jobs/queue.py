"""Runs jobs from DBOS's durable queues. Every server is a worker; `mien worker` is nothing else."""

import hashlib
import logging
import socket
import threading
import time
from datetime import timedelta
from functools import partial
from importlib.util import find_spec
from typing import Protocol

import sqlalchemy as sa
from dbos import DBOS, SetWorkflowID

from mien.jobs.record import Jobs
from mien.schemas import Job
from mien.settings import Settings
from mien.store.database import Database
from mien.store.tables import now, workers

# A job holds its modality's queue to the end, so each model has one job at a time. While it does,
# its training goes through a queue that only workers with torch listen to.
MODEL_QUEUES, TRAINING_QUEUE = ("image", "gait"), "training"
HEARTBEAT_SECONDS = 5
DEAD_AFTER = timedelta(seconds=30)
logger = logging.getLogger(__name__)


def can_train() -> bool:
    return all(find_spec(package) for package in ("torch", "torchvision", "onnxscript"))


def any_worker_trains(database: Database) -> bool:
    return (
        database.row(
            workers.select().where(workers.c.trains, workers.c.seen_at > now() - DEAD_AFTER)
        )
        is not None
    )


def _in_progress(workflow: str) -> bool:
    found = DBOS.get_workflow_status(workflow)
    return found is not None and found.status in ("ENQUEUED", "PENDING")


class Runner(Protocol):
    """The steps of a job. Each may be repeated."""

    database: Database
    jobs: Jobs
    settings: Settings

    def enrol(self, job_id: str) -> None: ...

    def learn(self, job_id: str) -> None: ...


class Worker:
    """One per process, as DBOS is."""

    def __init__(self, runner: Runner, role: str) -> None:
        self.database, self.jobs, settings = runner.database, runner.jobs, runner.settings
        self.trains = settings.train and can_train()
        # The same name after a restart lets DBOS resume this worker's jobs at once.
        self.name = hashlib.sha256(
            f"{role} {socket.gethostname()} {settings.data.resolve()}".encode()
        ).hexdigest()[:16]
        self._stopping = threading.Event()
        url = self.database.url
        if self.database.is_sqlite:  # a file of its own keeps the queue's polling away from queries
            url = url.set(database=str(settings.data.resolve() / "queue.db"))
        DBOS(
            config={
                "name": "mien",
                "system_database_url": url.render_as_string(hide_password=False),
                "executor_id": self.name,
                "application_version": "1",  # of the workflows below, so that upgrades resume them
                "log_level": "ERROR",
            }
        )

        # DBOS stores the names below, so they must outlive any change to the code.
        step = partial(DBOS.step, retries_allowed=True, max_attempts=30, backoff_rate=1.2)

        @step(name="enrol")
        def enrol(job_id: str) -> None:
            runner.enrol(job_id)

        @step(name="learn")
        def learn(job_id: str) -> None:
            runner.learn(job_id)

        @step(name="wait")
        def wait_for_the_end(job_id: str, training: str) -> None:
            """Not DBOS's own wait: a cancelled job must free its model even if no trainer comes."""
            while not self.jobs.get(job_id).ended and _in_progress(training):
                time.sleep(1)

        @DBOS.workflow(name="train")
        def train(job_id: str) -> None:
            learn(job_id)

        @DBOS.workflow(name="update")
        def update(job_id: str, method: str) -> None:
            enrol(job_id)
            if method == "metric":
                learn(job_id)
            else:
                wait_for_the_end(
                    job_id, DBOS.enqueue_workflow(TRAINING_QUEUE, train, job_id).workflow_id
                )

        self._update = update

    def start(self) -> None:
        DBOS.listen_queues([*MODEL_QUEUES, *([TRAINING_QUEUE] if self.trains else [])])
        DBOS.launch()
        for queue in (*MODEL_QUEUES, TRAINING_QUEUE):
            DBOS.register_queue(queue, global_concurrency=1)
        self._tend()
        threading.Thread(target=self._keep_tending, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self.database.note(workers.update().where(workers.c.id == self.name).values(trains=False))

    def enqueue(self, job: Job) -> None:
        with SetWorkflowID(job.job_id):  # so that enqueuing twice runs it once
            DBOS.enqueue_workflow(job.modality, self._update, job.job_id, job.method)
        DBOS.wake_queue(job.modality)

    def _keep_tending(self) -> None:
        while not self._stopping.wait(HEARTBEAT_SECONDS):
            try:
                self._tend()
            except Exception:
                logger.exception("The job queue could not be tended; trying again shortly")

    def _tend(self) -> None:
        """Show a sign of life, take over from dead workers, and queue what a crash left out."""
        with self.database.write() as write:
            write.connection.execute(workers.delete().where(workers.c.id == self.name))
            write.connection.execute(
                workers.insert().values(id=self.name, trains=self.trains, seen_at=now())
            )
        dead = workers.c.seen_at < now() - DEAD_AFTER
        if names := [row.id for row in self.database.rows(sa.select(workers.c.id).where(dead))]:
            DBOS.recover_workflows(names)
            self.database.note(workers.delete().where(dead, workers.c.id.in_(names)))
        for job in self.jobs.with_work_left():
            if DBOS.get_workflow_status(job.job_id) is None:
                self.enqueue(job)
            elif not _in_progress(job.job_id):
                self.jobs.fail(job.job_id, "The job was interrupted too often. Send it again.")
