"""Which processes are alive, and what each can do."""

from datetime import timedelta

from mien.store.database import Database, Row
from mien.store.tables import now, workers

HEARTBEAT_SECONDS = 5
DEAD_AFTER = timedelta(seconds=30)


def _alive(database: Database) -> list[Row]:
    return list(database.rows(workers.select().where(workers.c.seen_at > now() - DEAD_AFTER)))


def any_worker_trains(database: Database) -> bool:
    return any(worker.trains for worker in _alive(database))


def all_servers_prepared(database: Database, job_id: str) -> bool:
    """Have they all built the indexes of this job's upcoming versions?"""
    return all(w.prepared is None or job_id in w.prepared for w in _alive(database))
