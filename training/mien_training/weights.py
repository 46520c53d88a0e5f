"""Trained weights: those that a bundle carries, and starting a run from them."""

from pathlib import Path

from safetensors.torch import load, save
from torch import Tensor, nn

from mien.core.errors import BadInput
from mien.models.bundle import TRAINABLE, Bundle
from mien_training.checkpoints import load_section
from mien_training.run import Run, is_run


def trainable_file(graph: nn.Module) -> bytes:
    """Kernels and matrices in float16, which halves the file."""
    return save(
        {
            name: (weight.half() if weight.ndim > 1 else weight).cpu().contiguous()
            for name, weight in graph.state_dict().items()
        }
    )


def trainable_weights(folder: Path) -> dict[str, Tensor]:
    """Of a run or of a bundle, named as in an objective: `network.stem...`."""
    if is_run(folder):
        return load_section(Run.load(folder).checkpoint, "model")
    if (file := Bundle.load(folder).files.get(TRAINABLE)) is None:
        raise BadInput(
            f"{folder} has no trainable weights, so training cannot start from it. "
            "Give it as --teacher instead."
        )
    return load(file)


def start_from(folder: Path, objective: nn.Module) -> None:
    """What is new here, such as GCA, starts fresh. So does the classifier of these people."""
    shapes = {name: weight.shape for name, weight in objective.state_dict().items()}
    fitting = {
        name: weight
        for name, weight in trainable_weights(folder).items()
        if name.startswith("network.") and shapes.get(name) == weight.shape
    }
    if not fitting:
        raise BadInput(f"{folder} holds another kind of network than this recipe's.")
    objective.load_state_dict(fitting, strict=False)
