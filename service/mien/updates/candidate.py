"""What an update method proposes for one model."""

from dataclasses import dataclass

from mien.gallery.versions import Version
from mien.models.bundle import Bundle
from mien.schemas import CovariateResult


@dataclass(frozen=True)
class Candidate:
    base: Version
    version: Version
    results: list[CovariateResult]
    objection: str | None
    bundle: Bundle | None = None  # if it is a new one
    gain: str = "gained on held-back people, and nothing lost over a point."
