"""A model bundle: ONNX files and a manifest that says all there is to know about them."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Final, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from mien.core.errors import BadInput
from mien.core.limits import Limits
from mien.core.parsing import CLOTHES_THRESHOLD
from mien.core.pixels import BLACK, Colour
from mien.core.spaces import Space
from mien.media.archives import open_archive

MANIFEST = "bundle.json"
MODEL: Final = "model.onnx"
PARSER: Final = "parser.onnx"
TRAINABLE: Final = "trainable.safetensors"
OPENVINO_GRAPH: Final = "model.xml"
OPENVINO_WEIGHTS: Final = "model.bin"
FileName = Literal["model.onnx", "parser.onnx", "trainable.safetensors", "model.xml", "model.bin"]
FILES: tuple[str, ...] = (MANIFEST, *get_args(FileName))
INPUT_SETTINGS = {"role", "input_size", "blank", "clothes_chance", "background", "preprocessing"}

_PACKAGED = Path(__file__).parents[1] / "shipped_models"
SHIPPED = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "models"


class Calibration(BaseModel):
    """The upper tail of strangers' scores, as a normal distribution of atanh(score)."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    mean: float
    std: float = Field(validation_alias="spread", serialization_alias="spread")  # the stored key
    shift: float = 0  # how far a poor camera may raise all of them


class Preprocessing(BaseModel):
    """An imported network takes (bytes - mean) / std, as floats [batch, 3, height, width]."""

    model_config = ConfigDict(allow_inf_nan=False)

    channels: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[float, float, float] = (0, 0, 0)  # in the order of `channels`
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (1, 1, 1)


class Manifest(BaseModel):
    format: Literal[1, 2] = 2  # format 1 has no `background` and no `preprocessing`
    role: Space | Literal["parser", "detector"]
    input_size: tuple[int, int]
    dimensions: int
    kept_classes: tuple[int, ...] | None = None  # CDM's, where the model uses it
    blank: Colour = BLACK  # what CDM leaves in place of the other classes
    clothes_chance: float = CLOTHES_THRESHOLD  # above it, the parser's pixel counts as clothing
    background: Colour | None = None  # what CDM leaves in its place, so that the outline shows
    preprocessing: Preprocessing | None = None  # of an imported network
    sha256: dict[FileName, str]
    reference: list[float]  # a sample of the output for a fixed input
    calibration: Calibration | None = None
    trained_on: str
    terms: str
    recipe: dict[str, Any]
    figures: dict[str, float] = {}

    @property
    def fingerprint(self) -> str:
        """Names what makes the vectors: the networks, and how their input is prepared."""
        maker = [
            self.sha256.get(MODEL),
            self.sha256.get(PARSER),
            self.kept_classes,
            self.sha256.get(OPENVINO_GRAPH),
            self.sha256.get(OPENVINO_WEIGHTS),
            self.model_dump(include=INPUT_SETTINGS),
        ]
        return sha256(json.dumps(maker).encode())[:16]


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    files: dict[str, bytes]

    @property
    def fingerprint(self) -> str:
        return self.manifest.fingerprint

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> Bundle:
        try:
            manifest = Manifest.model_validate_json(files.get(MANIFEST, b""))
        except ValidationError as error:
            raise BadInput(
                f"{MANIFEST} is missing or wrong; give a folder made by `mien export`. {error}"
            ) from error
        needed: set[str] = {MODEL, PARSER} if manifest.kept_classes is not None else {MODEL}
        if manifest.preprocessing and MODEL not in manifest.sha256:
            needed = needed - {MODEL} | {OPENVINO_GRAPH, OPENVINO_WEIGHTS}
        hashes: dict[str, str] = {str(name): digest for name, digest in manifest.sha256.items()}
        for name in needed | hashes.keys():
            if sha256(files.get(name, b"")) != hashes.get(name):
                raise BadInput(f"{name} is missing or does not match its hash. Export it again.")
        return cls(manifest, {name: files[name] for name in hashes})

    @classmethod
    def load(cls, folder: Path) -> Bundle:
        return cls.from_files(
            {n: (folder / n).read_bytes() for n in FILES if (folder / n).is_file()}
        )

    @classmethod
    def from_archive(cls, file: IO[bytes], limits: Limits) -> Bundle:
        with open_archive(file, limits) as entries:
            return cls.from_files(
                {e.path.name: e.open().read() for e in entries if e.path.name in FILES}
            )

    def to_files(self) -> dict[str, bytes]:
        return {MANIFEST: self.manifest.model_dump_json(indent=1).encode() + b"\n"} | self.files


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
