"""Checkpoints, in safetensors."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor

CHECKPOINT = "checkpoint.safetensors"


def save_tensors(path: Path, **sections: dict[str, Tensor]) -> None:
    """Replace the file in one step, so that a killed run keeps its last checkpoint."""
    tensors = {
        f"{section}.{name}": value.detach().cpu().contiguous()
        for section, values in sections.items()
        for name, value in values.items()
    }
    partial = path.with_suffix(".partial")
    save_file(tensors, partial)
    partial.replace(path)


def load_section(path: Path, section: str) -> dict[str, Tensor]:
    prefix = section + "."
    return {k.removeprefix(prefix): v for k, v in load_file(path).items() if k.startswith(prefix)}


def remembered(path: Path, compute: Callable[[], list[NDArray[Any]]]) -> list[NDArray[Any]]:
    """A teacher's answers, kept in the run's folder so that a resumed run need not ask again."""
    if not path.exists():
        partial = path.with_suffix(f".{os.getpid()}.npz")
        np.savez_compressed(partial, *compute())
        partial.replace(path)
    with np.load(path) as arrays:
        return list(arrays.values())
