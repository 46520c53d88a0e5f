"""The paper's two experiments, on all of CASIA-B's subjects, from scratch."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from rich.console import Console

from mien.core.errors import BadInput
from mien.core.limits import Limits
from mien.evaluation.gait_sets import GALLERY_SEQUENCES, Recording, casia_b
from mien.evaluation.inputs import read_walks
from mien.vision.intake import Intake
from mien_training.incremental.learner import Learner
from mien_training.incremental.memory import LabelledWalk
from mien_training.incremental.methods import ICaRL, ILGaCo, Joint, LwF, Method
from mien_training.networks.gait import gait_network
from mien_training.recipe import GaitRecipe, load_recipe

Scores = dict[str, float]  # rank-1 by covariate
PLOTTED, JOINT = "iLGaCo, memory 5,000", "joint training"
METHODS: dict[str, tuple[type[Method], int]] = {
    PLOTTED: (ILGaCo, 5000),
    "iLGaCo, memory 1,500": (ILGaCo, 1500),
    "iCaRL, memory 5,000": (ICaRL, 5000),
    "LwF": (LwF, 0),
    JOINT: (Joint, 0),
}
FIRST_STEP_FACTOR = 2  # the first covariate starts from random weights


@dataclass(frozen=True)
class Experiment:
    train: tuple[str, ...]
    test: tuple[str, ...]
    covariate: Callable[[Recording], str]
    order: tuple[str, ...]


EXPERIMENTS = {
    "views": Experiment(
        GALLERY_SEQUENCES,
        ("nm-05", "nm-06"),
        lambda r: r.view,
        tuple(f"{v:03}" for v in range(0, 181, 18)),
    ),
    "conditions": Experiment(
        (*GALLERY_SEQUENCES, "bg-01", "cl-01"),
        ("nm-05", "nm-06", "bg-02", "cl-02"),
        lambda r: r.condition,
        ("normal", "bag", "coat"),
    ),
}


def run_experiment(
    name: str, data: Path, out: Path, overrides: Sequence[str]
) -> tuple[list[str], list[list[str]]]:
    """The table's headings and rows. Methods that `out` already holds are not run again."""
    experiment, recipe = EXPERIMENTS[name], load_recipe("incremental", overrides)
    assert isinstance(recipe, GaitRecipe)
    out.mkdir(parents=True, exist_ok=True)
    file, described = out / f"{name}.json", recipe.model_dump(mode="json")
    saved = json.loads(file.read_text()) if file.exists() else {"recipe": described, "results": {}}
    if saved["recipe"] != described:
        raise BadInput(f"{file} holds results of another recipe. Choose a new --out.")
    results: dict[str, list[Scores]] = saved["results"]
    if missing := [method for method in METHODS if method not in results]:
        train, test = _walks(experiment, data)
        for method in missing:
            results[method] = _run(method, experiment, recipe, train, test)
            file.write_text(json.dumps(saved, indent=1))
    _plot(results[PLOTTED], out / f"{name}.svg")
    last = {method: [*steps[-1].values()] for method, steps in results.items()}
    bound = np.mean(last[JOINT])
    rows = [
        [method, *(f"{x:.1f}" for x in (np.mean(scores), bound - np.mean(scores), *scores))]
        for method, scores in last.items()
    ]
    return ["method", "mean", "below joint", *results[PLOTTED][-1]], rows


def _walks(experiment: Experiment, data: Path) -> tuple[list[LabelledWalk], list[LabelledWalk]]:
    split = casia_b(data)
    used = [r for r in split.train + split.test if r.sequence in experiment.train + experiment.test]
    people = sorted({recording.person for recording in used})
    train: list[LabelledWalk] = []
    test: list[LabelledWalk] = []
    for recording, walk in read_walks(used, Intake(Limits())):
        labelled = LabelledWalk(
            walk.silhouettes, people.index(recording.person), experiment.covariate(recording)
        )
        (train if recording.sequence in experiment.train else test).append(labelled)
    return train, test


def _run(
    name: str,
    experiment: Experiment,
    recipe: GaitRecipe,
    train: list[LabelledWalk],
    test: list[LabelledWalk],
) -> list[Scores]:
    torch.manual_seed(recipe.seed)
    kind, capacity = METHODS[name]
    method = kind(
        Learner(gait_network(recipe), 1 + max(walk.person for walk in train), recipe), capacity
    )
    order = [
        covariate for covariate in experiment.order if any(w.covariate == covariate for w in train)
    ]
    # The recipe's epochs, over all of the training walks, are shared out between the increments.
    total = recipe.epochs * len(train) / (recipe.people_per_batch * recipe.samples_per_person)
    steps = max(1, round(total / (len(order) - 1 + FIRST_STEP_FACTOR)))

    def scores() -> Scores:
        classify = method.classifier()
        return {
            c: 100 * float(np.mean([classify(w) == w.person for w in test if w.covariate == c]))
            for c in order
        }

    if name == JOINT:
        method.start(train, max(1, round(total)))
        return [scores()]
    history = []
    for covariate in order:
        Console(stderr=True).log(f"{name}: learning {covariate}")
        walks = [walk for walk in train if walk.covariate == covariate]
        if covariate == order[0]:
            method.start(walks, FIRST_STEP_FACTOR * steps)
        else:
            method.learn(walks, steps)
        if name == PLOTTED or covariate == order[-1]:
            history.append(scores())
    return history


def _plot(history: list[Scores], file: Path) -> None:
    figure = Figure((7, 3.8), layout="constrained")
    axes, covariates = figure.subplots(), list(history[0])
    for number, covariate in enumerate(covariates):
        axes.plot(
            covariates,
            [scores[covariate] for scores in history],
            "o-" if number < 10 else "k.--",
            label=covariate,
            markersize=3,
        )
    axes.set(xlabel="covariate just learnt", ylabel="rank-1 (%)", ylim=(0, 101), title=PLOTTED)
    figure.legend(title="tested on", loc="outside right center")
    figure.savefig(file, metadata={"Date": None})
