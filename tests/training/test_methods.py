"""The papers' equations, each against a plain restatement."""

import copy
import itertools
import re

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F

from mien.core.errors import BadInput
from mien.embedding.windows import windows
from mien_training import losses
from mien_training.data.people import PersonSampler
from mien_training.engine import fit
from mien_training.export.convert import ExportMismatch, check, to_onnx
from mien_training.incremental.learner import CrossDistillation
from mien_training.incremental.memory import herding, trimmed
from mien_training.muon import orthogonalised
from mien_training.networks.gait import GaitSet, SnippetSet
from mien_training.networks.gca import gca
from mien_training.networks.reid import ReidNetwork
from mien_training.optimisers import Stepper
from mien_training.recipe import RECIPES, Loss, Optimiser, load_recipe

PEOPLE = torch.tensor([0, 0, 0, 1, 1, 2, 2])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_gca_follows_equations_1_to_3():
    block, x = gca(64), torch.randn(2, 64, 4, 3)
    omega = torch.sigmoid(F.conv1d(x.mean((2, 3))[:, None], block[0].conv.weight, padding="same"))
    a = x * omega.view(2, 64, 1, 1)
    assert torch.allclose(block(x), a * torch.sigmoid(a), atol=1e-6)


def test_the_papers_recipe():
    recipe = load_recipe("paper")
    network = ReidNetwork(recipe).eval()
    assert network.feature_map(torch.zeros(1, *recipe.size, 3, dtype=torch.uint8)).shape == (
        1,
        2048,
        24,
        12,
    )
    assert [type(stage) for stage in network.attention] == [nn.Sequential] * 3 + [nn.SiLU]
    rates = [
        Stepper(nn.Linear(1, 1), recipe.optimiser).rate(epoch / recipe.epochs)
        for epoch in (0, 19, 20, 119)
    ]
    assert rates == pytest.approx([3.5e-4, 3.5e-4, 3.5e-5, 3.5e-9])
    assert recipe.people_per_batch * recipe.samples_per_person == 32


@pytest.mark.parametrize("file", sorted(RECIPES.glob("*.toml")), ids=lambda file: file.stem)
def test_every_recipe_loads(file):
    assert (
        load_recipe(file.stem, ['start_from="run"'] * (file.stem == "finder") + ["seed=3"]).seed
        == 3
    )


def test_an_override_needs_no_quotes_and_a_mistyped_key_is_named():
    assert str(load_recipe("same", ["start_from=/runs/é 1"]).start_from) == "/runs/é 1"
    for line, message in (
        ("epoch=1", "no key epoch. Did you mean epochs?"),
        ("loss.triplet_margn=1", "no key loss.triplet_margn. Did you mean triplet_margin?"),
        ("epochs=many", "epochs is wrong"),
        ("epochs", "KEY=VALUE"),
    ):
        with pytest.raises(BadInput, match=re.escape(message)):
            load_recipe("same", [line])


def test_a_recipe_that_is_no_text_is_named(tmp_path):
    (file := tmp_path / "gait").write_bytes(b"\x80\x04")
    with pytest.raises(BadInput, match="is not TOML"):
        load_recipe(str(file))


def test_stripes_need_not_divide_the_height_but_must_fit():
    recipe = load_recipe("paper", ["backbone=resnet18", "size=[96,48]", "stripes=4"])
    assert ReidNetwork(recipe)(torch.zeros(2, *recipe.size, 3)).shape == (2, 5, 512)
    with pytest.raises(BadInput, match="for every stripe"):
        load_recipe("same", ["size=[48,48]", "stripes=4"])


def test_a_person_with_many_pictures_has_each_drawn_as_often_as_the_others():
    people = [str(person) for person in range(20) for _ in range(4 if person % 2 else 16)]
    sampler, random = PersonSampler(people, range(len(people))), np.random.default_rng(0)
    drawn = [number for _ in range(3000) for _, number in sampler.draw(random, 2, 4)]
    times = np.bincount(drawn, minlength=len(people))
    assert times.max() < 2 * times.min()


def test_triplet_losses():
    features = torch.randn(7, 1, 5)
    d = torch.cdist(*[F.normalize(features[:, 0])] * 2)
    violations = {}
    for a, p, n in itertools.permutations(range(7), 3):
        if PEOPLE[a] == PEOPLE[p] != PEOPLE[n]:
            violations.setdefault(a, []).append(max(0, 0.2 + float(d[a, p] - d[a, n])))
    hardest, active = (
        map(max, violations.values()),
        [v for own in violations.values() for v in own if v],
    )
    assert losses.batch_hard_triplet(features, PEOPLE, 0.2) == pytest.approx(
        np.mean([*hardest]), abs=1e-5
    )
    assert losses.batch_all_triplet(features, PEOPLE, 0.2) == pytest.approx(
        np.mean(active), abs=1e-5
    )


def test_the_two_stages():
    features, classifier = torch.randn(7, 1, 5), losses.PartClassifier(1, 5, 3, 0)
    settings = Loss(identity_only=0.25, identity_weight=0.1, triplet_weight=0.9)
    objective = losses.TwoStageObjective(
        nn.Identity(), classifier, losses.batch_hard_triplet, settings
    )
    l_id, l_tri = (
        F.cross_entropy(features[:, 0] @ classifier.weight[0], PEOPLE),
        losses.batch_hard_triplet(features, PEOPLE, 0.3),
    )
    assert torch.isclose(objective(0.24, features, PEOPLE), l_id)
    assert torch.isclose(objective(0.25, features, PEOPLE), 0.1 * l_id + 0.9 * l_tri)


def test_ilgaco_distils_on_memory_samples_only():
    logits, m = torch.randn(7, 3, 1), torch.arange(7) < 2
    soft = -((-logits / 2).softmax(1) * (logits / 2).log_softmax(1)).sum((1, 2))
    expected = F.cross_entropy(logits[..., 0], PEOPLE) + (m * soft).mean()
    assert torch.isclose(
        CrossDistillation(nn.Identity(), torch.neg)(0, logits, PEOPLE, m), expected
    )


@given(st.integers(0, 99))
def test_herding_starts_nearest_the_mean_and_never_repeats(seed):
    features = np.random.default_rng(seed).normal(size=(20, 4))
    order = herding(features, 30)
    assert order[0] == np.linalg.norm(features - features.mean(0), axis=1).argmin()
    assert (sorted(order), herding(features, 5)) == (list(range(20)), order[:5])


def test_the_memory_is_shared_equally():
    memory = {(view, person): list(range(20)) for view in range(11) for person in range(124)}
    assert set(map(tuple, trimmed(memory, 5000).values())) == {(0, 1, 2)}  # the paper's three
    assert len(trimmed(memory, 100)) == 100


@pytest.mark.parametrize(
    ("make", "shape"), [(GaitSet, (62, 256)), (lambda: SnippetSet(8), (32, 32))]
)
def test_shared_frames_give_what_training_computes_on_one_window(make, shape):
    network, frames = make().eval(), torch.randint(0, 256, (60, 64, 44), dtype=torch.uint8)
    numbers = (
        torch.arange(22, 50, network.step)[:, None] + torch.arange(network.span) - network.span // 2
    )
    with torch.no_grad():
        alone = network(frames[numbers].permute(0, 2, 3, 1)[None])[0]
        shared = network.over_windows(frames, torch.from_numpy(windows(60)))[2]
    assert alone.shape == shape
    assert torch.allclose(alone, shared, atol=1e-5)


class Toy(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(16, 16, 3), nn.BatchNorm2d(16), nn.Conv2d(16, 2, 3))

    def forward(self, progress, x):
        return (self.layers(x).float() - 1).square().mean()


@pytest.mark.parametrize("name", ["muon", "adamw"])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch, name):
    monkeypatch.setattr("mien_training.engine.SECONDS_BETWEEN_CHECKPOINTS", 0)

    def draw(random, progress):
        return [random.normal(size=(4, 16, 6, 6)).astype(np.float32)]

    def interrupt(progress):
        if progress > 0.5:
            raise InterruptedError

    unbroken, resumed, optimiser = Toy(), Toy(), Optimiser(name=name)
    with pytest.raises(InterruptedError):
        fit(
            copy.deepcopy(unbroken),
            draw,
            10,
            optimiser,
            checkpoint=tmp_path / "c",
            on_step=interrupt,
        )
    start = unbroken.layers[0].weight.clone()
    fit(unbroken, draw, 10, optimiser)
    fit(resumed, draw, 10, optimiser, checkpoint=tmp_path / "c")
    assert not torch.equal(start, unbroken.layers[0].weight)
    assert all(
        map(torch.equal, unbroken.state_dict().values(), resumed.state_dict().values(), strict=True)
    )


def test_an_export_that_differs_is_refused():
    class Graph(nn.Linear):
        def forward(self, x):
            return (super().forward(x),)

    graph, feed = Graph(8, 8), {"x": np.ones((3, 8), np.float32)}
    model = to_onnx(graph, feed, (0,))
    check(graph, model, [feed, {"x": np.ones((1, 8), np.float32)}], 0.9999)
    with pytest.raises(ExportMismatch):
        check(Graph(8, 8), model, [feed], 0.9999)


@pytest.mark.parametrize("shape", [(16, 144), (96, 16)])
def test_muon_keeps_a_gradients_directions_and_evens_out_their_sizes(shape):
    gradient = torch.randn(shape) * torch.logspace(0, -1, shape[1])
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)
    rotated = left.T @ orthogonalised(gradient) @ right.T
    sizes = rotated.diagonal()
    assert torch.allclose(rotated, sizes.diag(), atol=0.01)
    assert 0.6 < sizes.min() <= sizes.max() < 1.3
