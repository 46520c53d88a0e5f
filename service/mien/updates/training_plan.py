"""What the service and its training process tell each other, through a job's folder.

The folder holds numbers and weights only. Walks stay in the database, where erasure reaches them.
"""

from pathlib import Path

from pydantic import BaseModel

PLAN, MEMORY, BUNDLE = "plan.json", "memory.json", "bundle"


class TrainingPlan(BaseModel):
    fingerprint: str  # of the bundle to start from
    covariate: str
    sample_ids: list[int]
    people: list[int]  # the classifier's outputs, in order


class NewMemory(BaseModel):
    """Written last, so that it also marks the training as complete."""

    exemplars: list[tuple[int, int, int]]  # sample, window, rank


def save_whole(message: BaseModel, file: Path) -> None:
    partial = file.with_suffix(".partial")
    partial.write_text(message.model_dump_json())
    partial.replace(file)
