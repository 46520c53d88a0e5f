"""Identity and triplet losses. Features come in parts: [batch, parts, channels]."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mien_training.recipe import Loss


def _distances(features: Tensor) -> Tensor:
    """Equations 5 and 6, per part, on unit vectors: [parts, batch, batch]."""
    unit = F.normalize(features.transpose(0, 1), dim=2)
    return (2 - 2 * unit @ unit.transpose(1, 2)).clamp_min(1e-8).sqrt()


def batch_hard_triplet(features: Tensor, people: Tensor, margin: float) -> Tensor:
    """Equation 7, with each anchor's farthest positive and nearest negative."""
    distance, same = _distances(features), people[:, None] == people
    d_pos = distance.masked_fill(~same, 0).amax(2)
    d_neg = distance.masked_fill(same, torch.inf).amin(2)
    return F.relu(margin + d_pos - d_neg).mean()


def batch_all_triplet(features: Tensor, people: Tensor, margin: float) -> Tensor:
    """GaitSet's loss: per part, the mean over the triplets that still violate the margin."""
    distance, same = _distances(features), people[:, None] == people
    anchors, positives = same.triu(1).logical_or(same.tril(-1)).nonzero(as_tuple=True)
    d_pos, d_neg = distance[:, anchors, positives, None], distance[:, anchors]
    violation = F.relu(margin + d_pos - d_neg) * ~same[anchors]
    return (violation.sum((1, 2)) / (violation > 0).sum((1, 2)).clamp_min(1)).mean()


class PartClassifier(nn.Module):
    def __init__(self, parts: int, channels: int, people: int, cosine_scale: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(parts, channels, people) * 0.01)
        self.cosine_scale = cosine_scale

    def forward(self, features: Tensor) -> Tensor:
        weight: Tensor = self.weight
        if self.cosine_scale:
            features = F.normalize(features, dim=2) * self.cosine_scale
            weight = F.normalize(weight, dim=1)
        return torch.einsum("bpc,pcn->bnp", features, weight)  # [batch, people, parts]


class TwoStageObjective(nn.Module):
    """Equations 8 and 9: identity loss alone, then weighted with the triplet loss."""

    def __init__(
        self,
        network: nn.Module,
        classifier: PartClassifier,
        triplet: Callable[[Tensor, Tensor, float], Tensor],
        settings: Loss,
    ) -> None:
        super().__init__()
        self.network, self.classifier = network, classifier
        self.triplet, self.settings = triplet, settings

    def forward(self, progress: float, inputs: Tensor, people: Tensor) -> Tensor:
        return self.of_features(progress, self.network(inputs).float(), people)

    def of_features(self, progress: float, features: Tensor, people: Tensor) -> Tensor:
        loss = self.settings
        with torch.autocast(features.device.type, enabled=False):
            logits = self.classifier(features)
            margin = F.one_hot(people, logits.shape[1]) * loss.cosine_margin * loss.cosine_scale
            targets = people[:, None].expand(-1, logits.shape[2])
            l_id = F.cross_entropy(
                logits - margin[..., None], targets, label_smoothing=loss.label_smoothing
            )
            if progress < loss.identity_only:
                return l_id
            l_tri = self.triplet(features, people, loss.triplet_margin)
        return loss.identity_weight * l_id + loss.triplet_weight * l_tri


def distillation(logits: Tensor, previous_logits: Tensor, temperature: float = 2) -> Tensor:
    """Hinton's loss for each sample: the cross-entropy of both models' softened outputs."""
    soft_targets = (previous_logits / temperature).softmax(1)
    return F.cross_entropy(logits / temperature, soft_targets, reduction="none").mean(1)
