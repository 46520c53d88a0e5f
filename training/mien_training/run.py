"""A run folder: the resolved recipe, where its data is, and its checkpoint."""

import subprocess
from pathlib import Path

from pydantic import BaseModel

import mien
from mien.core.errors import BadInput
from mien.models.bundle import SHIPPED
from mien_training.checkpoints import CHECKPOINT, load_section
from mien_training.engine import rank
from mien_training.recipe import Recipe

RUN_FILE = "run.json"


class Source(BaseModel):
    """A data set: a folder, and the name of its layout."""

    layout: str
    folder: Path


class Provenance(BaseModel):
    credits: list[str] = []
    terms: list[str] = []

    def for_card(self) -> dict[str, str]:
        credits, terms = (filter(None, dict.fromkeys(x)) for x in (self.credits, self.terms))
        return {"trained_on": "; ".join(credits) + ".", "terms": " ".join(terms) or "Not stated."}


def is_run(folder: Path) -> bool:
    return (folder / RUN_FILE).is_file()


class Run(BaseModel):
    folder: Path
    recipe: Recipe
    dataset: str
    data: Path
    more_data: list[Source] = []
    masks: Path | None = None  # SCHP's, for `data`
    parser: Path | None = None  # a parser bundle other than the shipped one
    ccp: Path | None = None
    pascal: Path | None = None
    inria: Path | None = None
    backgrounds: Path | None = None
    source: str = ""
    inherited: Provenance = Provenance()  # recorded, since those models may be gone by the export

    @property
    def sources(self) -> list[Source]:
        return [Source(layout=self.dataset, folder=self.data), *self.more_data]

    @property
    def checkpoint(self) -> Path:
        return self.folder / CHECKPOINT

    @property
    def finished(self) -> bool:
        progress = load_section(self.checkpoint, "run")
        return bool(progress["done"] == progress["steps"])

    @property
    def parser_bundle(self) -> Path:
        return self.parser or SHIPPED / "parser"

    @classmethod
    def load(cls, folder: Path) -> Run:
        if not (folder / CHECKPOINT).is_file():
            raise BadInput(f"{folder} holds no checkpoint. Give the --out folder of `mien train`.")
        return cls.model_validate_json((folder / RUN_FILE).read_bytes()).model_copy(
            update={"folder": folder}
        )

    def begin(self) -> None:
        """Record the run, unless that would resume another recipe's checkpoint."""
        if self.checkpoint.exists():
            earlier = Run.load(self.folder)
            layouts = [[source.layout for source in run.sources] for run in (earlier, self)]
            if earlier.recipe != self.recipe or layouts[0] != layouts[1]:
                raise BadInput(f"{self.folder} holds a run of another recipe. Choose a new --out.")
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        self.source = _source_version()
        if rank() == 0:
            (self.folder / RUN_FILE).write_text(self.model_dump_json(indent=1), "utf-8")


def _source_version() -> str:
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists():
        return mien.__version__
    describe = ["git", "-C", str(checkout), "describe", "--always", "--dirty"]
    return subprocess.run(describe, capture_output=True, text=True, check=False).stdout.strip()
