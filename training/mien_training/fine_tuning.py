"""The recipe of `mien train --from`: the model's own, made gentle."""

from pathlib import Path
from typing import Any

from mien.core.errors import BadInput
from mien.models.bundle import MANIFEST, SHIPPED, Bundle
from mien_training.run import Run, is_run
from mien_training.weights import trainable_weights

RATE_SHARE = 0.15  # of the rate that trained the model
EPOCHS = 10
# A model may have been trained in batches that only a GPU gets through. --set lifts these.
LIMITS = {"people_per_batch": 12, "samples_per_person": 4, "outfits": 1, "batch": 16}


def model_folder(name: str) -> Path:
    for folder in (Path(name), SHIPPED / name):
        if is_run(folder) or (folder / MANIFEST).is_file():
            return folder.resolve()
    shipped = ", ".join(sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}")))
    raise BadInput(f"{name} is no bundle and no run. Give such a folder, or one of: {shipped}.")


def fine_tuning_fields(model: Path) -> dict[str, Any]:
    trainable_weights(model)  # refuses a bundle that has none
    fields = (
        Run.load(model).recipe.model_dump() if is_run(model) else Bundle.load(model).manifest.recipe
    )
    fields |= {"epochs": EPOCHS, "start_from": model, "trained_on": "", "terms": ""}
    fields["optimiser"]["rate"] *= RATE_SHARE
    fields |= {key: min(fields[key], most) for key, most in LIMITS.items() if key in fields}
    if fields.get("restorer") == "train":
        fields["restorer"] = "keep"
    if fields["kind"] == "image":
        fields["early_sizes"] = ()
        if fields.get("embedding"):
            # It teaches itself, on invented outfits too, so that it keeps what it knew.
            fields |= {"teacher": model, "taught_per_batch": 16}
            fields["loss"] |= {"teacher_weight": 4, "identity_only": 0}
    return fields
