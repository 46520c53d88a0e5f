"""Runs jobs from DBOS's durable queues. Every server is a worker; `mien worker` is nothing else."""

import hashlib
import logging
import socket
import threading
import time
from functools import partial
from importlib.util import find_spec
from typing import Protocol

import sqlalchemy as sa
from dbos import DBOS, SetWorkflowID

from mien.jobs.record import Jobs
from mien.jobs.workers import DEAD_AFTER, HEARTBEAT_SECONDS
from mien.schemas import Job
from mien.settings import Settings
from mien.store.database import IDLE_TRANSACTION_SECONDS, Database
from mien.store.tables import now, workers

# A job holds its queue to the end, so each modality has one update at a time. While it does, its
# training goes through a queue that only workers with torch listen to. Switches have queues of
# their own, so that a rollback does not wait for training.
JOB_QUEUES, TRAINING_QUEUE = ("image", "gait", "image-switch", "gait-switch"), "training"
VIDEO_QUEUE = "video"  # only servers hold the gallery's indexes, and each takes one video at a time
logger = logging.getLogger(__name__)


def can_train() -> bool:
    return all(find_spec(package) for package in ("torch", "torchvision", "onnxscript"))


def _in_progress(workflow: str) -> bool:
    found = DBOS.get_workflow_status(workflow)
    return found is not None and found.status in ("ENQUEUED", "PENDING")


class Runner(Protocol):
    """The steps of a job. Each may be repeated."""

    database: Database
    jobs: Jobs
    settings: Settings

    def enrol(self, job_id: str) -> None: ...

    def run(self, job_id: str) -> None: ...


class Worker:
    """One per process, as DBOS is."""

    def __init__(self, runner: Runner, role: str) -> None:
        self.database, self.jobs, settings = runner.database, runner.jobs, runner.settings
        self.trains = settings.train and can_train()
        # The same name after a restart lets DBOS resume this worker's jobs at once.
        self.name = hashlib.sha256(
            f"{role} {socket.gethostname()} {settings.data.resolve()}".encode()
        ).hexdigest()[:16]
        self._serves = role == "server"
        self._prepared: list[str] | None = [] if self._serves else None
        self._stopping, self._reporting = threading.Event(), threading.Lock()
        url = self.database.url
        if self.database.is_sqlite:  # a file of its own keeps the queue's polling away from queries
            url = url.set(database=str(settings.data.resolve() / "queue.db"))
        DBOS(
            config={
                "name": "mien",
                "system_database_url": url.render_as_string(hide_password=False),
                "executor_id": self.name,
                "application_version": "1",  # of the workflows below, so that upgrades resume them
                "sys_db_idle_transaction_timeout_sec": IDLE_TRANSACTION_SECONDS,
                "log_level": "ERROR",
            }
        )

        # DBOS stores the names below, so they must outlive any change to the code.
        step = partial(DBOS.step, retries_allowed=True, max_attempts=30, backoff_rate=1.2)

        @step(name="enrol")
        def enrol(job_id: str) -> None:
            runner.enrol(job_id)

        @step(name="learn")
        def run(job_id: str) -> None:
            runner.run(job_id)

        @step(name="wait")
        def wait_for_the_end(job_id: str, training: str) -> None:
            """Not DBOS's own wait: a cancelled job must free its model even if no trainer comes."""
            while not self.jobs.has_ended(job_id) and _in_progress(training):
                time.sleep(1)

        @DBOS.workflow(name="train")
        def train(job_id: str) -> None:
            run(job_id)

        @DBOS.workflow(name="update")
        def whole_job(job_id: str, method: str | None) -> None:
            enrol(job_id)
            if method != "ilgaco":
                run(job_id)
            else:
                wait_for_the_end(
                    job_id, DBOS.enqueue_workflow(TRAINING_QUEUE, train, job_id).workflow_id
                )

        self._whole_job = whole_job

    def start(self) -> None:
        able = {TRAINING_QUEUE: self.trains, VIDEO_QUEUE: self._serves}
        DBOS.listen_queues([*JOB_QUEUES, *filter(able.get, able)])
        DBOS.launch()
        for queue in (*JOB_QUEUES, TRAINING_QUEUE):
            DBOS.register_queue(queue, global_concurrency=1)
        DBOS.register_queue(VIDEO_QUEUE, worker_concurrency=1, polling_interval_sec=0.2)
        self._tend()
        threading.Thread(target=self._keep_tending, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self.trains, self._prepared = False, None
        self._show_life()

    def report_prepared(self, job_ids: list[str]) -> None:
        """The jobs whose upcoming indexes this server has built."""
        if self._prepared not in (job_ids, None):
            self._prepared = job_ids
            self._show_life()

    def enqueue(self, job: Job) -> None:
        queues = {"update": job.modality, "identify": VIDEO_QUEUE}
        queue = queues.get(job.kind, f"{job.modality}-switch")
        with SetWorkflowID(job.job_id):  # so that enqueuing twice runs it once
            DBOS.enqueue_workflow(queue, self._whole_job, job.job_id, job.method)
        DBOS.wake_queue(queue)

    def _show_life(self) -> None:
        with self._reporting, self.database.noting() as connection:
            able = {"trains": self.trains, "prepared": self._prepared}
            connection.execute(workers.delete().where(workers.c.id == self.name))
            connection.execute(workers.insert().values(id=self.name, seen_at=now(), **able))

    def _keep_tending(self) -> None:
        while not self._stopping.wait(HEARTBEAT_SECONDS):
            try:
                self._tend()
            except Exception:
                logger.exception("The job queue could not be tended; trying again shortly")

    def _tend(self) -> None:
        """Show a sign of life, take over from dead workers, and queue what a crash left out."""
        self._show_life()
        dead = workers.c.seen_at < now() - DEAD_AFTER
        if names := [row.id for row in self.database.rows(sa.select(workers.c.id).where(dead))]:
            DBOS.recover_workflows(names)
            self.database.note(workers.delete().where(dead, workers.c.id.in_(names)))
        for job in self.jobs.with_work_left():
            if DBOS.get_workflow_status(job.job_id) is None:
                self.enqueue(job)
            elif not _in_progress(job.job_id):
                self.jobs.fail(job.job_id, "The job was interrupted too often. Send it again.")
