"""What an `ilgaco` job trains: the split models, and tuning on synthetic features."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from mien.core.observation import Crop, Observation, Walk
from mien.demo.drawing import portrait_with_labels
from mien.embedding.embedder import Embedder
from mien.gallery.slots import Entry
from mien.gallery.versions import Version
from mien.jobs.attempt import Progress
from mien.models.bundle import SHIPPED, Bundle, Calibration
from mien_training.incremental.job import remembered
from mien_training.incremental.top import Top, split_model
from mien_training.incremental.tuning import Tuner
from tests.support.covariates import aligned

SILENT = Progress(lambda _: None)
PEOPLE, TAUGHT, SIZE = 40, 24, 80
DIRECTIONS = {None: np.s_[:0], "bag": np.s_[:6], "coat": np.s_[6:12], "view": np.s_[12:18]}


@pytest.mark.parametrize("space", ["gait", "same", "changed"])
def test_front_and_top_together_give_the_served_vector(space):
    bundle = Bundle.load(SHIPPED / space)
    seen = Observation(crops=(Crop(portrait_with_labels(1)[0]),), walk=Walk(aligned(1, 0)))
    model = split_model(bundle)
    with torch.no_grad():
        vector = model.top(torch.from_numpy(model.pooled(seen, 1)))[0].numpy()
    assert vector @ Embedder(bundle, 1)(seen) > 0.97


def test_the_memory_keeps_every_new_sample_and_an_equal_share_of_the_old():
    tags = [None] * 10 + ["bag"] * 5 + ["coat"] * 8
    entries = [Entry(n, n // len(tags), covariate=tag) for n, tag in enumerate(tags * 3)]
    kept = remembered(entries, np.random.default_rng(0).normal(size=(69, 4)), "coat", 12)
    for person in range(3):
        own = [entry.covariate for entry in kept if entry.person == person]
        assert own == [None] * 2 + ["bag"] * 2 + ["coat"] * 8


def test_three_lessons_help_those_who_sent_none_and_none_is_forgotten():
    random = np.random.default_rng(0)
    centres = random.normal(size=(PEOPLE, SIZE))

    def draw(people, each, covariate):
        owners = np.repeat(people, each)
        features = centres[owners] + 0.4 * random.normal(size=(len(owners), SIZE))
        moved = features[:, DIRECTIONS[covariate]]
        moved += 8 * random.normal(size=moved.shape)
        return owners, features.astype(np.float32)

    def enrol(people, covariate):
        for person, row in zip(*draw(people, 4, covariate), strict=True):
            pooled[Entry(len(pooled), int(person), covariate=covariate)] = row[None]
        return pooled

    @torch.no_grad()
    def rank1():
        def embed(features):
            return version.project(top(torch.from_numpy(features)).numpy())

        gallery, owners = embed(np.concatenate([*pooled.values()])), [e.person for e in pooled]
        return {
            tag: 100 * np.mean(np.take(owners, (embed(rows) @ gallery.T).argmax(1)) == people)
            for tag, (people, rows) in probes.items()
        }

    pooled, layer = {}, nn.Linear(SIZE, SIZE, bias=False)
    nn.init.eye_(layer.weight)
    top, version = (
        Top(nn.Sequential(layer), nn.Identity()),
        Version("gait", "f", "shipped", Calibration(mean=0, std=0.1)),
    )
    probes = {tag: draw(range(TAUGHT, PEOPLE), 20, tag) for tag in DIRECTIONS}
    enrol(range(PEOPLE), None)
    learnt = {None: rank1()[None]}
    for covariate in ("bag", "coat", "view"):
        tuner = Tuner(top, version, enrol(range(TAUGHT), covariate), covariate, 100)
        before, judgement = rank1(), tuner.judge(SILENT)
        assert judgement.objection is None
        tuned = tuner.tune(judgement.share, SILENT)
        top, version = tuned.top, replace(version, projection=tuned.projection)
        after = rank1()
        assert 100 - after[covariate] < (100 - before[covariate]) / 2
        assert all(after[tag] >= best - 1 for tag, best in learnt.items()), (learnt, after)
        learnt[covariate] = after[covariate]
