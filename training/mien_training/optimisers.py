"""Optimisers and their rate schedules."""

import torch
from torch import Tensor, nn

from mien_training.muon import Muon
from mien_training.recipe import Optimiser


class Stepper:
    """One or two torch optimisers behind one `step`, with state that safetensors can hold."""

    def __init__(self, model: nn.Module, settings: Optimiser) -> None:
        self.settings = settings
        trained = [weight for weight in model.parameters() if weight.requires_grad]
        muon = settings.name == "muon"
        kernels = [w for w in trained if muon and w.ndim == 4 and min(w.shape[:2]) >= 16]
        rest = [w for w in trained if not any(w is kernel for kernel in kernels)]
        decay = settings.weight_decay
        alike: dict[tuple[float, float], list[Tensor]] = {}
        scales = _rate_scales(model)
        for weight in rest:
            alike.setdefault((decay * (weight.ndim > 1), scales.get(weight, 1)), []).append(weight)
        groups = [{"params": w, "weight_decay": d, "scale": s} for (d, s), w in alike.items()]
        adam = torch.optim.Adam if settings.name == "adam" else torch.optim.AdamW
        self.optimisers: list[torch.optim.Optimizer] = [adam(groups, fused=True)]
        if kernels:
            self.optimisers.append(Muon(kernels, decay))

    def rate(self, progress: float) -> float:
        if decays := self.settings.tenfold_decays:
            return self.settings.rate * 0.1 ** int(progress * (decays + 1))
        return self.settings.rate * min(0.02 + progress / 0.05, 1, (1 - progress) / 0.8)

    def step(self, progress: float) -> None:
        for optimiser in self.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = self.rate(progress) * group.get("scale", 1)
            optimiser.step()

    def state(self) -> dict[str, Tensor]:
        return {
            f"{number}.{weight}.{name}": value
            for number, optimiser in enumerate(self.optimisers)
            for weight, values in optimiser.state_dict()["state"].items()
            for name, value in values.items()
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        states = [optimiser.state_dict() for optimiser in self.optimisers]
        for key, value in tensors.items():
            number, weight, name = key.split(".")
            if value.ndim == 4:  # the fused step needs the layout of the weight itself
                value = value.contiguous(memory_format=torch.channels_last)
            states[int(number)]["state"].setdefault(int(weight), {})[name] = value
        for optimiser, state in zip(self.optimisers, states, strict=True):
            optimiser.load_state_dict(state)


def _rate_scales(model: nn.Module) -> dict[Tensor, float]:
    """A network that wants some weights trained more gently has a `rate_scales` method."""
    scales: dict[Tensor, float] = {}
    for module in model.modules():
        scales |= getattr(module, "rate_scales", dict)()
    return scales
