"""What a training run does, read from TOML."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from mien.embedding.fusion import BLACK, PAPER_KEPT_CLASSES, Colour
from mien.embedding.parsing import PERHAPS_CLOTHES
from mien.errors import BadInput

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
    teacher_weight: float = 40


class BaseRecipe(Section):
    seed: int = 0
    epochs: Annotated[float, Field(gt=0)]
    optimiser: Optimiser = Optimiser()
    trained_on: str = "The user's own data."
    terms: str = "Not stated."


class IdentityRecipe(BaseRecipe):
    people_per_batch: PositiveInt = 16
    samples_per_person: PositiveInt = 4
    validation_people: PositiveInt  # never trained on; they calibrate "unknown"
    start_from: Path | None = None  # a run folder
    loss: Loss = Loss()
    projection_shrinkage: Share | None = None  # None exports the features as they are


class ImageRecipe(IdentityRecipe):
    kind: Literal["image"]
    backbone: Literal["resnet18", "resnet34", "resnet50", "dinov2-small", "dinov2-base"] = (
        "resnet18"
    )
    pretrained: bool = True
    # The first so many blocks of each of a ResNet's stages. None keeps all.
    blocks: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] | None = None
    teacher: Path | None = None  # a run folder, whose embedding this network learns to give
    size: tuple[int, int] = (128, 64)
    # Smaller and so cheaper sizes to start on, each until a share of the run is done.
    early_sizes: tuple[tuple[Share, tuple[int, int]], ...] = ()
    widen_to: PositiveInt | None = None  # channels of a 1x1 convolution after a ResNet's last stage
    # Leave a ResNet's stem and first stage as `start_from` has them: a quarter faster.
    freeze_front: bool = False
    stripes: int = 0
    cdm: bool = True
    kept_classes: tuple[int, ...] = PAPER_KEPT_CLASSES
    blank: Colour = BLACK
    clothes_chance: Share = PERHAPS_CLOTHES  # above it, our parser's pixel is masked
    gca: bool = True
    erase: Share = 0.5
    relight: Share = 0
    grey: Share = 0
    recolour: Share = 0
    mirror_average: bool = False  # the export also embeds the mirror image, at twice the cost

    @model_validator(mode="after")
    def _stripes_fit(self) -> Self:
        heights = [self.size[0], *(height for _, (height, _) in self.early_sizes)]
        if min(heights) < ROWS_PER_FEATURE * self.stripes:
            raise ValueError(f"each size needs a height of {ROWS_PER_FEATURE} for every stripe")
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


class ParserRecipe(BaseRecipe):
    kind: Literal["parser"]
    batch: PositiveInt = 32
    pretrained: bool = True
    teacher_steps: PositiveInt = 400
    taught_crops: PositiveInt = 6000


class FinderRecipe(BaseRecipe):
    kind: Literal["finder"]
    start_from: Path  # a run of the parser
    batch: PositiveInt = 12
    crops: PositiveInt = 3000


Recipe = ImageRecipe | GaitRecipe | ParserRecipe | FinderRecipe
RECIPE: TypeAdapter[Recipe] = TypeAdapter(Annotated[Recipe, Field(discriminator="kind")])


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """`name` is a built-in recipe or a file; overrides are TOML lines such as `loss.x=0.1`."""
    path = Path(name) if Path(name).is_file() else RECIPES / f"{name}.toml"
    if not path.is_file():
        names = ", ".join(sorted(file.stem for file in RECIPES.glob("*.toml")))
        raise BadInput(f"There is no recipe {name!r}. Give a TOML file or one of: {names}.")
    try:
        fields = tomllib.loads(path.read_text("utf-8-sig"))
        for line in overrides:
            _merge(fields, tomllib.loads(line))
        return RECIPE.validate_python(fields)
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        raise BadInput(f"The recipe {name} or a --set value is wrong: {error}") from error


def _merge(fields: dict[str, Any], changes: dict[str, Any]) -> None:
    for key, value in changes.items():
        if isinstance(value, dict):
            _merge(fields.setdefault(key, {}), value)
        else:
            fields[key] = value
