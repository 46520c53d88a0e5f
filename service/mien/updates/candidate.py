"""What an update method proposes for one model."""

from dataclasses import dataclass, field

from mien.gallery.versions import Version
from mien.schemas import CovariateResult


@dataclass(frozen=True)
class Candidate:
    base: Version
    version: Version
    results: list[CovariateResult]
    objection: str | None
    exemplars: list[tuple[int, int, int]] = field(default_factory=list)  # sample, window, rank
