"""The gate, on synthetic vectors: a direction for each person, and noise around it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from mien.core.vectors import unit
from mien.gallery.slots import Entry
from mien.gallery.versions import Version
from mien.models.bundle import Calibration
from mien.updates.metric import baseline, metric_candidate
from mien.updates.tuning_trial import Group, TuningTrial
from mien.updates.validation import Outcome, Trial, p_value

BASE = Version("gait", "f", "shipped", Calibration(mean=0, std=0.1, shift=0.2))


class Population:
    """A coat moves vectors within the first four directions, and a bag within the next four."""

    def __init__(self, seed, people, dimensions=32, noise=0.3):
        self.random, self.noise = np.random.default_rng(seed), noise
        self.centres = self.random.normal(size=(people, dimensions))
        self.entries, self.vectors = [], np.zeros((0, dimensions), np.float32)

    def draw(self, each, covariate=None, strength=0):
        people = np.arange(len(self.centres)).repeat(each)
        vectors = self.centres[people]
        vectors = vectors + self.noise * self.random.normal(size=vectors.shape)
        moved = np.s_[:, 4:8] if covariate == "bag" else np.s_[:, :4]
        vectors[moved] += strength * self.random.normal(size=(len(people), 4))
        return people, unit(vectors)

    def enrol(self, each, covariate=None, strength=0):
        people, vectors = self.draw(each, covariate, strength)
        numbered = enumerate(people.tolist(), len(self.entries) + 1)
        self.entries += [Entry(n, person, covariate=covariate) for n, person in numbered]
        self.vectors = np.concatenate([self.vectors, vectors])
        return self

    def update(self, covariate, base=BASE):
        return metric_candidate(base, self.entries, self.vectors, covariate, lambda _: None)

    def fresh_rank1(self, version, *drawn):
        people, probes = self.draw(20, *drawn)
        old = [entry.covariate is None for entry in self.entries]
        best = (version.project(probes) @ version.project(self.vectors[old]).T).argmax(1)
        return 100 * np.mean(np.array([e.person for e in self.entries])[old][best] == people)


def test_a_covariate_that_hurts_is_learnt_and_fresh_probes_agree():
    gallery = Population(0, 40).enrol(5).enrol(3, "coat", 6)
    candidate = gallery.update("coat")
    old, coat = candidate.results
    assert candidate.objection is None
    assert (coat.before < 70, coat.after > 90, old.after) == (True, True, 100)
    assert gallery.fresh_rank1(candidate.version, "coat", 6) > 90
    calibration = candidate.version.calibration
    assert calibration.shift == pytest.approx(2 * calibration.std)  # a poor camera's allowance


@pytest.mark.parametrize("people", [8, 30])
def test_noise_is_not_promoted_nor_reported_as_a_gain(people):
    candidates = []
    for seed in range(20):
        gallery = Population(seed, people, 48).enrol(4)
        gallery.noise = 3.5
        candidates.append(gallery.enrol(3, "noise").update("noise"))
    rows = [candidate.results[1] for candidate in candidates]
    assert 10 < np.mean([row.before for row in rows]) < 80
    assert sum(candidate.objection is None for candidate in candidates) <= 1
    assert np.mean([row.after - row.before for row in rows]) < 2


def test_a_second_promotion_keeps_the_first():
    gallery = Population(1, 40).enrol(5).enrol(3, "coat", 6)
    first = gallery.update("coat").version
    second = gallery.enrol(3, "bag", 6).update("bag", first)
    assert second.objection is None
    for covariate in ("coat", "bag"):
        assert gallery.fresh_rank1(second.version, covariate, 6) > 90


def test_before_is_not_fitted_on_the_held_back_people():
    gallery = Population(2, 12).enrol(4).enrol(3, "coat", 6)
    first = gallery.update("coat").version
    held_back = Trial(gallery.entries, "coat").folds[0]
    before = baseline(first, gallery.entries, gallery.vectors)(held_back)
    seen = first.project(gallery.vectors)
    assert not np.allclose(before @ before.T, seen @ seen.T, atol=0.01)
    unknown = replace(first, covariate=None)
    assert np.array_equal(baseline(unknown, gallery.entries, gallery.vectors)(held_back), seen)


def test_the_gate_wants_a_gain_across_people_and_no_real_loss():
    trial, probes = (
        Trial(Population(0, 4).enrol(1).enrol(3, "coat").entries, "coat"),
        np.arange(200),
    )

    def outcome(coats_missed, bags_missed):
        missed = np.isin(probes, [*coats_missed, *range(100, 100 + bags_missed)])
        return Outcome(probes % 5, np.where(probes < 100, "coat", "bag"), 1 + missed, np.zeros(0))

    assert trial.objection(outcome(range(10), 9), outcome([], 10)) is None
    assert "'bag' lost more" in trial.objection(outcome(range(10), 9), outcome([], 11))
    assert "did not gain:" in trial.objection(outcome(range(10), 0), outcome(range(10, 20), 0))
    for few_or_of_one_person in (range(5), range(0, 100, 5)):
        assert "luck" in trial.objection(outcome(few_or_of_one_person, 0), outcome([], 0))


def test_the_sign_flip_test_is_the_sign_test_for_single_probes():
    gains = np.array([1] * 14 + [-1] * 5 + [0] * 9)
    assert p_value(gains) == pytest.approx(binomtest(14, 19, alternative="greater").pvalue)


@pytest.mark.parametrize("seed", range(5))
def test_each_round_of_tuning_keeps_back_three_groups(seed):
    gallery = Population(seed, 4 + 5 * seed).enrol(1 + seed).enrol(4, "coat")
    trial = TuningTrial(gallery.entries, "coat")
    for round_ in trial.rounds:
        seen = ~round_.unseen
        taught, others, later = (set(trial.people[round_.probes[group]]) for group in Group)
        assert taught == set(trial.people[seen & trial.new])
        assert others and others.isdisjoint(taught | later)
        assert later and later.isdisjoint(trial.people[seen])
    assert np.all(np.sum([round_.probes[Group.LATER] for round_ in trial.rounds], 0) == 1)


def judged(gallery, tuned):
    """`tuned` gives a round's vectors, for a share."""
    trial = TuningTrial(gallery.entries, "coat")
    blends = {share: [unit(tuned(round_, share)) for round_ in trial.rounds] for share in (0.5, 1)}
    return trial.judge(BASE, gallery.vectors, blends)


def test_tuning_is_promoted_by_the_share_that_harms_no_group():
    gallery = Population(0, 40).enrol(5).enrol(4, "coat", 4)
    cured = gallery.vectors * (np.arange(32) >= 4)
    noise = np.random.default_rng(0).normal(size=cured.shape)

    def spoilt_for(group, shares):
        return lambda round_, share: (
            cured + (share in shares) * noise * round_.probes[group][:, None]
        )

    for group in Group:
        assert group.value in judged(gallery, spoilt_for(group, (0.5, 1))).objection
    for spoilt, sound in ((1, 0.5), (0.5, 1)):
        judgement = judged(gallery, spoilt_for(Group.LATER, [spoilt]))
        assert (judgement.objection, judgement.share) == (None, sound)
    old, coat = judgement.results
    assert (old.after, coat.before < 90, coat.after > 99) == (100, True, True)


def test_tuning_that_only_stirs_the_vectors_is_not_promoted():
    def stirred(seed):
        gallery = Population(seed, 16).enrol(4).enrol(4, "coat", 4)
        turn = np.eye(32) + 0.01 * gallery.random.normal(size=(32, 32))
        return judged(gallery, lambda *_: gallery.vectors @ turn)

    assert sum(stirred(seed).objection is None for seed in range(20)) <= 1


def test_tuning_that_changes_nothing_keeps_the_calibration():
    gallery = Population(0, 16).enrol(4).enrol(4, "coat", 4)
    judgement = judged(gallery, lambda *_: gallery.vectors)
    assert "did not gain" in judgement.objection
    assert dict(judgement.calibration) == pytest.approx(dict(BASE.calibration), abs=1e-4)
