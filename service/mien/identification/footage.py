"""A job's video. It waits in the database, in pieces, so that any replica can read it."""

import io
from functools import lru_cache, partial
from typing import IO

import sqlalchemy as sa

from mien.core.workload import stop_if_abandoned
from mien.jobs.attempt import Stopped
from mien.jobs.record import ABANDONED_AFTER
from mien.store.database import Database
from mien.store.tables import UNFINISHED, footage, jobs, now

PIECE = 2**21  # bytes; each is a short transaction, so that other writers get their turns


def store_footage(database: Database, job_id: str, file: IO[bytes]) -> int:
    """Returns its size."""
    file.seek(0)
    for number, content in enumerate(iter(partial(file.read, PIECE), b"")):
        stop_if_abandoned()
        database.note(footage.insert(), job=job_id, number=number, content=content)
    return file.tell()


def erase_footage(database: Database, job_id: str) -> None:
    own = footage.c.job == job_id
    for (number,) in database.rows(sa.select(footage.c.number).where(own)):
        database.note(footage.delete().where(own, footage.c.number == number))
    database.scrub()


def erase_stray_footage(database: Database) -> None:
    """What a killed process left: of ended jobs, and of requests that were never accepted."""
    its_job = sa.exists().where(jobs.c.id == footage.c.job)
    ended, abandoned = its_job.where(~UNFINISHED), footage.c.created_at < now() - ABANDONED_AFTER
    stray = sa.select(footage.c.job).distinct().where(ended | (~its_job & abandoned))
    for (job_id,) in database.rows(stray):
        erase_footage(database, job_id)


class StoredFootage(io.RawIOBase):
    def __init__(self, database: Database, job_id: str, size: int) -> None:
        self.size, self._position = size, 0
        own = sa.select(footage.c.content).where(footage.c.job == job_id)

        @lru_cache(2)  # a demuxer goes to and fro between a file's index and its frames
        def piece(number: int) -> bytes:
            if (row := database.row(own.where(footage.c.number == number))) is None:
                raise Stopped
            return bytes(row.content)

        self._piece = piece

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        if self._position >= self.size:
            return b""
        number, start = divmod(self._position, PIECE)
        content = self._piece(number)[start : None if size < 0 else start + size]
        self._position += len(content)
        return content
