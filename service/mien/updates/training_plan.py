"""What the service and its training process tell each other, through a job's folder.

The folder holds numbers and weights only. Samples stay in the database, where erasure reaches them.
"""

import sys
from collections.abc import Callable
from pathlib import Path

from fasteners import InterProcessLock
from pydantic import BaseModel

# In a folder for each model. The judgement is written last, and so marks the training as complete.
PLAN, BUNDLE, PROJECTION, JUDGEMENT = "plan.json", "bundle", "projection.npz", "judgement.json"
NOTHING_LEFT, SUPERSEDED = 3, 4  # the training process's exit statuses


class TrainingPlan(BaseModel):
    version: int  # to start from
    covariate: str
    sample_ids: list[int]


def save_whole(message: BaseModel, file: Path) -> None:
    file.parent.mkdir(exist_ok=True)
    partial = file.with_suffix(".partial")
    partial.write_text(message.model_dump_json())
    partial.replace(file)


def trainer_lock(folder: Path) -> InterProcessLock:
    """A training process holds it for as long as it lives."""
    return InterProcessLock(folder / "lock")


def take_over(folder: Path, attempt: int, while_waiting: Callable[[], None]) -> None:
    """Tells any earlier attempt's training process to end, and waits until it has."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"attempt-{attempt}").touch()
    lock = trainer_lock(folder)
    while not lock.acquire(timeout=1):
        while_waiting()
    lock.release()


def exit_if_superseded(folder: Path, attempt: int) -> None:
    marks = (int(mark.name.removeprefix("attempt-")) for mark in folder.glob("attempt-*"))
    if max(marks, default=None) != attempt:
        sys.exit(SUPERSEDED)
