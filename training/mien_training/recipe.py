"""What a training run does, read from TOML."""

import json
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from mien.core.errors import BadInput
from mien.core.parsing import CLOTHES_THRESHOLD, PAPER_KEPT_CLASSES
from mien.core.pixels import BLACK, Colour

RECIPES = Path(__file__).parent / "recipes"
ROWS_PER_FEATURE = 16
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Optimiser(Section):
    name: Literal["adam", "adamw", "muon"] = "muon"
    rate: float = 1e-3
    weight_decay: float = 0.05
    # Tenfold decays, evenly spread over the run. Without them: warm up, then fall in a line.
    tenfold_decays: int = 0


class Loss(Section):
    identity_only: Share = 0  # the first of the paper's two stages, as a share of the run
    identity_weight: float = 1
    triplet_weight: float = 1
    triplet_margin: float = 0.3
    label_smoothing: Share = 0
    cosine_scale: float = 0  # 0 is a plain linear classifier
    cosine_margin: float = 0
    teacher_weight: float = 40  # of the cosine distance from the teacher's vector
    ranking_weight: float = 0  # of ranking other crops as the teacher does


class BaseRecipe(Section):
    seed: int = 0
    epochs: Annotated[float, Field(gt=0)]
    start_from: Path | None = None  # a run's folder or a bundle
    optimiser: Optimiser = Optimiser()
    # For the model's card, beside what the data's layouts tell.
    trained_on: str = ""
    terms: str = ""


class IdentityRecipe(BaseRecipe):
    people_per_batch: PositiveInt = 16
    samples_per_person: PositiveInt = 4
    validation_people: PositiveInt  # of each data set; never trained on, they calibrate "unknown"
    loss: Loss = Loss()
    projection_shrinkage: Share | None = None  # None exports the features as they are


class ImageRecipe(IdentityRecipe):
    kind: Literal["image"]
    backbone: Literal["resnet18", "resnet34", "resnet50", "dinov2-small", "dinov2-base"] = (
        "resnet18"
    )
    pretrained: bool = True
    # The first so many blocks of each of a ResNet's stages. None keeps all.
    blocks: tuple[PositiveInt, PositiveInt, PositiveInt, NonNegativeInt] | None = None
    instance_norm: bool = False  # of the input, which takes out a camera's exposure and tint
    pooling: Literal["max+mean", "learnt"] = "max+mean"  # learnt: a weight for each position
    embedding: PositiveInt | None = None  # outputs of a last linear layer; a teacher sets them
    teacher: Path | None = None  # a run's folder or a bundle, whose embedding this network learns
    outfits: NonNegativeInt = 0  # invented for each crop, beside its own, and shown to the teacher
    taught_per_batch: NonNegativeInt = 0  # crops in a batch that have only the teacher's answer
    size: tuple[int, int] = (128, 64)
    # Smaller and so cheaper sizes to start on, each until a share of the run is done.
    early_sizes: tuple[tuple[Share, tuple[int, int]], ...] = ()
    widen_to: PositiveInt | None = None  # channels of a 1x1 convolution after a ResNet's last stage
    # Leave a ResNet's stem and first stage as `start_from` has them: a quarter faster.
    freeze_front: bool = False
    freeze_stem: bool = False
    head_zoom: bool = False
    stripes: int = 0
    cdm: bool = True
    kept_classes: tuple[int, ...] = PAPER_KEPT_CLASSES
    blank: Colour = BLACK
    # A colour for the background. Of our parser's parts, CDM then keeps only hair and skin.
    background: Colour | None = None
    clothes_chance: Share = CLOTHES_THRESHOLD  # above it, our parser's pixel is masked
    gca: bool = True
    erase: Share = 0.5
    relight: Share = 0
    grey: Share = 0
    recolour: Share = 0
    # Chances of spoiling a crop. Its teacher sees it unspoilt.
    other_camera: Share = 0
    other_background: Share = 0
    other_box: Share = 0
    other_outline: Share = 0
    half_hidden: Share = 0
    mirror_average: bool = False  # the export also embeds the mirror image, at twice the cost

    @property
    def input_size(self) -> tuple[int, int]:
        return self.size

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        heights = [self.size[0], *(height for _, (height, _) in self.early_sizes)]
        if min(heights) < ROWS_PER_FEATURE * self.stripes:
            raise ValueError(f"each size needs a height of {ROWS_PER_FEATURE} for every stripe")
        if self.teacher and self.backbone.startswith("dinov2"):
            raise ValueError("only a ResNet can learn from a teacher")
        return self


class GaitRecipe(IdentityRecipe):
    kind: Literal["gait"]
    network: Literal["gaitset", "snippetset"] = "snippetset"
    width: PositiveInt = 32
    set_size: PositiveInt = 8  # frames or snippets drawn from a walk for one sample
    early_set_size: PositiveInt = 6
    early_share: Share = 0  # of the run, on those smaller and so cheaper sets
    outfit: Share = 0  # chance of a drawn coat or bag
    degrade: Share = 0  # chance of each flaw of another camera or segmenter
    mirror: Share = 0
    # Mends rough silhouettes for the network. "train" trains it alone, and "keep" all but it.
    restorer: Literal["none", "train", "keep"] = "none"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.restorer != "none" and self.network == "gaitset":
            raise ValueError("only the snippetset network has a restorer")
        return self


class ParserRecipe(BaseRecipe):
    kind: Literal["parser"]
    batch: PositiveInt = 32
    pretrained: bool = True
    teacher_steps: PositiveInt = 400
    taught_crops: PositiveInt = 6000


class DetectorRecipe(BaseRecipe):
    kind: Literal["detector"]
    batch: PositiveInt = 16
    pretrained: bool = True
    freeze_front: bool = False  # the backbone up to stride 4, which is the slowest part to train
    crops: PositiveInt = 4000  # to paste into scenes
    ccp_photos: NonNegativeInt = 120
    background_photos: NonNegativeInt = 800


Recipe = ImageRecipe | GaitRecipe | ParserRecipe | DetectorRecipe
RECIPE: TypeAdapter[Recipe] = TypeAdapter(Annotated[Recipe, Field(discriminator="kind")])


def _recipe_file(name: str) -> Path:
    return Path(name) if Path(name).is_file() else RECIPES / f"{name}.toml"


def is_recipe(name: str) -> bool:
    return _recipe_file(name).is_file()


def recipe_fields(name: str) -> dict[str, Any]:
    """`name` is a built-in recipe or a file."""
    if not (path := _recipe_file(name)).is_file():
        names = ", ".join(sorted(file.stem for file in RECIPES.glob("*.toml")))
        raise BadInput(f"There is no recipe {name!r}. Give a TOML file or one of: {names}.")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{path} is not TOML: {error}") from error


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    return build_recipe(recipe_fields(name), overrides)


def build_recipe(fields: dict[str, Any], overrides: Sequence[str] = ()) -> Recipe:
    """Overrides are lines such as `loss.triplet_margin=0.1`."""
    for line in overrides:
        _merge(fields, _override(line))
    try:
        return RECIPE.validate_python(fields)
    except ValidationError as error:
        raise BadInput(" ".join(map(_fault, error.errors()))) from error


def _override(line: str) -> dict[str, Any]:
    key, equals, value = line.partition("=")
    # A shell strips the quotes that TOML wants around a name or a path.
    for text in (value, json.dumps(value.strip(), ensure_ascii=False)):
        with suppress(tomllib.TOMLDecodeError):
            if equals:
                return tomllib.loads(f"{key}={text}")
    raise BadInput(f"--set takes KEY=VALUE, as in epochs=10, and not {line!r}.")


def _fault(error: ErrorDetails) -> str:
    kind, *path = map(str, error["loc"] or ("",))
    key, message = ".".join(path), error["msg"].removeprefix("Value error, ")
    if error["type"] != "extra_forbidden":
        return f"The recipe's {key} is wrong: {message}." if key else f"In the recipe, {message}."
    recipes = {get_args(r.model_fields["kind"].annotation)[0]: r for r in get_args(Recipe)}
    section = recipes[kind].model_fields[path[0]].annotation if path[1:] else recipes[kind]
    near = get_close_matches(path[-1], section.model_fields, 1)
    advice = f"Did you mean {near[0]}?" if near else f"It has {', '.join(section.model_fields)}."
    return f"The recipe has no key {key}. {advice}"


def _merge(fields: dict[str, Any], changes: dict[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(fields.get(key), dict):
            _merge(fields[key], value)
        else:
            fields[key] = value
