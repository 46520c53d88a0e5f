"""`mien evaluate`: the shipped models, or one of your own, on a data set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mien.core.errors import BadInput
from mien.core.spaces import CUE_OF, PICTURE_SPACES, Space
from mien.core.vectors import Vectors
from mien.evaluation.gait_sets import GAIT_SETS, cross_view_rank1
from mien.evaluation.image_sets import IMAGE_SETS, Protocol, Shot
from mien.evaluation.inputs import CropReader, holds_walks, read_walks, usable
from mien.evaluation.models import Model, bundle_model
from mien.evaluation.open_set import Labelled, OpenSet, open_set
from mien.evaluation.ranking import Ranking
from mien.models.bundle import SHIPPED
from mien.schemas import Clothes
from mien.settings import load_settings
from mien.vision.intake import Intake

Table = tuple[list[str], list[list[str]]]


@dataclass
class Results:
    rankings: dict[str, Ranking] = field(default_factory=dict)
    open_sets: dict[str, OpenSet] = field(default_factory=dict)
    by_view: dict[str, dict[str, float]] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)  # why each unusable file was left out

    def tables(self) -> Iterator[Table]:
        def row(name: str, *values: float) -> list[str]:
            return [name, *(str(x) if isinstance(x, int) else f"{x:.1f}" for x in values)]

        if self.rankings:
            rows = [
                row(n, r.queries, r.cmc[0], r.cmc[4], r.cmc[9], r.mean_ap)
                for n, r in self.rankings.items()
            ]
            yield ["protocol", "queries", "rank-1", "rank-5", "rank-10", "mAP"], rows
        if self.open_sets:
            rows = [
                row(n, o.people, o.rank1, o.strangers_accepted, o.enrolled_accepted)
                for n, o in self.open_sets.items()
            ]
            yield (
                [
                    "protocol",
                    "people enrolled",
                    "rank-1",
                    "strangers accepted",
                    "enrolled accepted",
                ],
                rows,
            )
        if self.by_view:
            views = list(next(iter(self.by_view.values())))
            yield (
                ["probe", *views],
                [row(name, *scores.values()) for name, scores in self.by_view.items()],
            )
        if self.skipped:
            yield ["skipped"], [[reason] for reason in self.skipped]


def side_by_side(by_model: dict[str, Results]) -> Results:
    """One model's results as they are; several models' under their names."""
    if len(by_model) == 1:
        return next(iter(by_model.values()))
    joined = Results()
    for model, results in by_model.items():
        joined.rankings |= {f"{model}: {name}": r for name, r in results.rankings.items()}
        joined.open_sets |= {f"{model}: {name}": r for name, r in results.open_sets.items()}
        joined.by_view |= {f"{model}: {name}": r for name, r in results.by_view.items()}
        joined.skipped = list(dict.fromkeys(joined.skipped + results.skipped))
    return joined


def labelled(shots: Sequence[Shot], vectors: Mapping[Space, Vectors]) -> Labelled:
    return Labelled(
        vectors, np.array([s.person for s in shots]), np.array([s.camera for s in shots])
    )


def measure(
    data: Path, dataset: str, model: Model | Path | None, clothes: Clothes, masks: Path | None
) -> Results:
    """Without a model, the shipped ones that a query with these `clothes` would use."""
    settings, results = load_settings(), Results()
    intake = Intake(settings)
    walks = dataset == "casia-b" or (dataset == "folder" and holds_walks(data, settings))
    # A user's own photos are read as the service would; public sets are crops already.
    read = CropReader(data, masks, intake if dataset == "folder" else None)
    shipped = [SHIPPED / space for space in (("gait",) if walks else PICTURE_SPACES[clothes])]
    models = [
        one if isinstance(one, Model) else bundle_model(one, read)
        for one in ([model] if model else shipped)
    ]
    if walks != (models[0].space == "gait"):
        raise BadInput(
            f"The data holds {'walks' if walks else 'pictures'}, which this model does not embed."
        )
    if walks:
        _measure_walks(results, data, dataset, models[0], intake)
    else:
        _measure_pictures(results, data, dataset, models, read)
    return results


def _measure_walks(
    results: Results, data: Path, dataset: str, model: Model, intake: Intake
) -> None:
    assert model.embed_walk, "it is a gait model"
    skipped = results.skipped if dataset == "folder" else None
    embedded = {
        recording: model.embed_walk(walk)
        for recording, walk in read_walks(GAIT_SETS[dataset](data).test, intake, skipped)
    }
    if not embedded:
        raise BadInput(f"{data} holds no usable walk of a test person.")
    vectors = np.stack(list(embedded.values()))
    if dataset == "casia-b":
        results.by_view = cross_view_rank1(list(embedded), vectors)
    else:
        shots = [Shot(r.path, r.person, str(r.path)) for r in embedded]
        _score(results, {"leave one out": Protocol(shots, shots)}, shots, {model: vectors})


def _measure_pictures(
    results: Results, data: Path, dataset: str, models: Sequence[Model], read: CropReader
) -> None:
    protocols = IMAGE_SETS[dataset](data).protocols
    if dataset == "folder":
        own = usable(protocols["leave one out"].gallery, read, results.skipped)
        protocols = {"leave one out": Protocol(own, own)}
    shots = list(dict.fromkeys(shot for p in protocols.values() for shot in p.queries + p.gallery))
    if not shots or not all(p.queries and p.gallery for p in protocols.values()):
        problem = f"{data} has no usable test pictures of a {dataset} layout."
        raise BadInput(" ".join([problem, *results.skipped[:3]]))
    vectors = {model: model.embed_shots(shots) for model in models if model.embed_shots}
    _score(results, protocols, shots, vectors)


def _score(
    results: Results,
    protocols: Mapping[str, Protocol],
    shots: Sequence[Shot],
    vectors: Mapping[Model, Vectors],
) -> None:
    """A ranking for each model alone, and the service's answer from all of them."""
    everyone = labelled(shots, {model.space: own for model, own in vectors.items()})
    calibrations = {model.space: model.calibration for model in vectors if model.calibration}
    rows = {shot: row for row, shot in enumerate(shots)}
    for name, protocol in protocols.items():
        queries, gallery = (
            everyone[np.array([rows[shot] for shot in side])]
            for side in (protocol.queries, protocol.gallery)
        )
        for number, space in enumerate(everyone.vectors):
            ranking = protocol.score(queries.vectors[space], gallery.vectors[space])
            results.rankings[f"{name}, by {CUE_OF[space]}" if number else name] = ranking
        if calibrations and (findable := len(set(queries.people) & set(gallery.people))) > 1:
            results.open_sets[name] = open_set(
                gallery, queries, findable // 2, calibrations, load_settings().stranger_rate, 3
            )
