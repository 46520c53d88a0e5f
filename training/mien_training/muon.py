"""Muon (Jordan et al., 2024) for convolution kernels, in float32.

PyTorch's own works in bf16, which takes seconds a step on a processor that must emulate it.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
QUINTIC = 3.4445, -4.775, 2.0315  # lifts small singular values fastest
ITERATIONS = 4
ADAM_RMS = 0.2  # an update is scaled to Adam's usual size, so that one rate serves both


def orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz, on the small Gram matrix: the singular values end near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp_min(1e-7)
    gram, (a, b, c) = matrix @ matrix.T, QUINTIC
    product = identity = torch.eye(len(gram), device=gram.device)
    for _ in range(ITERATIONS):
        factor = a * identity + b * gram + c * gram @ gram
        product, gram = factor @ product, factor @ gram @ factor
    return product @ matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            if kernel.grad is None:
                continue
            mean = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            mean.lerp_(kernel.grad, 1 - MOMENTUM)
            update = orthogonalised(kernel.grad.lerp(mean, MOMENTUM).flatten(1))
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            scale = ADAM_RMS * max(update.shape) ** 0.5
            kernel.sub_(update.reshape(kernel.shape), alpha=group["lr"] * scale)
