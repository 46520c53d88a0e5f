"""The one training loop: seeded, resumable, on CPU or CUDA, alone or under torchrun."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TextColumn
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, Dataset

from mien_training.checkpoints import load_section, save_tensors
from mien_training.optimisers import Stepper
from mien_training.recipe import Optimiser

Draw = Callable[[np.random.Generator, float], Sequence[NDArray[Any]]]
SECONDS_BETWEEN_CHECKPOINTS = 60


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def processes() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def low_precision() -> torch.autocast:
    """bf16 where the hardware has it; emulated, it is slower than float32."""
    on_gpu = torch.cuda.is_available()
    native = (
        torch.cuda.is_bf16_supported(False) if on_gpu else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.autocast(device().type, torch.bfloat16, enabled=native)


def place(model: nn.Module) -> None:
    model.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


@dataclass
class _Batches(Dataset[list[Tensor]]):
    draw: Draw
    steps: int
    seed: int

    def __getitem__(self, step: int) -> list[Tensor]:
        random = np.random.default_rng([self.seed, step, rank()])
        return [torch.from_numpy(array) for array in self.draw(random, step / self.steps)]


def fit(
    objective: nn.Module,
    draw: Draw,
    steps: int,
    optimiser: Optimiser,
    seed: int = 0,
    checkpoint: Path | None = None,
    on_step: Callable[[float], None] | None = None,
) -> None:
    """Minimise `objective(progress, *draw(random, progress))`, where progress runs 0 to 1."""
    place(objective.train())
    stepper, done = Stepper(objective, optimiser), 0
    if checkpoint and checkpoint.exists():
        objective.load_state_dict(load_section(checkpoint, "model"))
        stepper.restore(load_section(checkpoint, "optimiser"))
        done = int(load_section(checkpoint, "run")["done"])
    model = objective
    if processes() > 1:
        if not distributed.is_initialized():
            distributed.init_process_group()
        model = nn.parallel.DistributedDataParallel(objective)
    on_gpu = torch.backends.cudnn.benchmark = torch.cuda.is_available()
    loader = DataLoader(
        _Batches(draw, steps, seed),
        batch_size=None,
        sampler=range(done, steps),
        num_workers=(os.cpu_count() or 1) // processes() if on_gpu else 0,
        pin_memory=on_gpu,
    )
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    loss_column = TextColumn("loss {task.fields[loss]:.3f}")
    quiet = rank() > 0 or on_step is not None
    saved, mean_loss = time.monotonic(), torch.zeros((), device=device())
    with Progress(*columns, loss_column, console=Console(stderr=True), disable=quiet) as bar:
        task = bar.add_task("Training", total=steps, completed=done, loss=0.0)
        for step, batch in enumerate(loader, done):
            torch.manual_seed(seed + step * processes() + rank())  # a resumed run draws the same
            inputs = [tensor.to(device(), non_blocking=True) for tensor in batch]
            with low_precision():
                loss = model(step / steps, *inputs)
            objective.zero_grad()
            loss.backward()
            stepper.step(step / steps)
            mean_loss += (loss.detach() - mean_loss) / min(step - done + 1, 50)
            bar.update(task, advance=1, loss=mean_loss)
            if on_step:
                on_step((step + 1) / steps)
            due = step + 1 == steps or time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS
            if checkpoint and due and rank() == 0:
                run = {"done": torch.tensor(step + 1), "steps": torch.tensor(steps)}
                state = objective.state_dict()
                save_tensors(checkpoint, model=state, optimiser=stepper.state(), run=run)
                saved = time.monotonic()
                if not bar.console.is_terminal:
                    bar.console.log(f"step {step + 1} of {steps}, loss {mean_loss:.3f}")
    objective.eval()
