"""The answer on synthetic vectors, where the truth is known."""

import numpy as np
import pytest

from mien.core.vectors import unit
from mien.embedding.calibration import fit_tail, impostor_scores
from mien.evaluation.open_set import Labelled, answers
from mien.gallery.decision import Question, decide
from mien.gallery.index import VectorIndex
from mien.gallery.scoring import Probe, Scorer
from mien.gallery.slots import Entry
from tests.service.test_index import filled, population
from tests.support.files import photo

PRIOR = fit_tail(impostor_scores(*population(3, 100, 4)[::-1]))
POOR_CAMERA = 0.6


def labelled(people, vectors, camera):
    return Labelled({"same": vectors}, people, np.full(len(people), camera))


def accepted(gallery, probes, calibration=PRIOR):
    """The shares of the probes that match anyone, and that match their own person."""
    sides = labelled(*gallery, 0), labelled(*probes, 1)
    right, matched, _ = np.transpose(list(answers(*sides, {"same": calibration}, 0.01)))
    return matched.mean(), (right * matched).mean()


def strangers(shift=0.0):
    people, vectors = population(5, 1000, 1, shift)
    return people - 1000, vectors


def enrolled_and_sought(count, shift=0.0):
    people, vectors = population(4, count, 5, shift)
    sought = np.arange(len(people)) % 5 == 0
    return (people[~sought], vectors[~sought]), (people[sought], vectors[sought])


@pytest.mark.parametrize(
    ("count", "shift"), [(1, 0), (10, 0), (300, 0), (20, POOR_CAMERA), (300, POOR_CAMERA)]
)
def test_strangers_are_refused_and_enrolled_people_accepted(count, shift):
    gallery, own = enrolled_and_sought(count, shift)
    assert accepted(gallery, strangers(shift))[0] <= 0.02
    assert accepted(gallery, own)[1] >= 0.9


def test_one_person_from_a_poor_camera_does_not_match_everyone():
    poor = fit_tail(impostor_scores(*population(3, 100, 4, POOR_CAMERA)[::-1]))
    wary = PRIOR.model_copy(update={"shift": poor.mean - PRIOR.mean})
    gallery, _ = enrolled_and_sought(1, POOR_CAMERA)
    blind, guarded = (accepted(gallery, strangers(POOR_CAMERA), c)[0] for c in (PRIOR, wary))
    assert guarded < 0.02 < blind


def test_a_second_id_or_a_thousand_frames_affect_nobody_else():
    (people, vectors), (sought, probes) = enrolled_and_sought(100)
    frames = unit(vectors[0] + np.random.default_rng(0).normal(0, 0.02, (1000, 64)))
    others = sought[1:], probes[1:]
    before = accepted((people, vectors), others)[1]
    for owner, more in ((100, vectors[:4]), (0, frames)):
        gallery = np.append(people, [owner] * len(more)), np.vstack([vectors, more])
        assert accepted(gallery, others)[1] >= before - 0.02
        assert accepted(gallery, strangers())[0] <= 0.02


def test_a_cue_that_has_changed_does_not_drag_the_other_down():
    (people, vectors), (sought, probes) = enrolled_and_sought(50)
    scorers = dict.fromkeys(("same", "changed"), Scorer(filled(people, vectors), PRIOR))
    for person, probe, other_clothes in zip(sought[:20], probes, strangers()[1], strict=False):
        ranked = decide(
            scorers, [Probe("same", other_clothes), Probe("changed", probe)], Question()
        )
        assert (ranked.hits[0].person, ranked.reason, ranked.cues) == (person, None, ["body"])
    both = decide(scorers, [Probe("same", probes[0]), Probe("changed", probes[0])], Question())
    assert both.cues == ["clothes", "body"]


@pytest.mark.parametrize("covariate", ["coat", None])
@pytest.mark.parametrize("bulk", [0.9, 1.5])  # at 1.5, all twenty coats outrank the owner
def test_enrolled_coats_do_not_draw_the_coats_of_others(covariate, bulk):
    (people, vectors), (sought, probes) = enrolled_and_sought(40)
    coat, taught, others = bulk * np.eye(64)[0], people < 20, sought >= 20
    owners, samples = (
        np.append(people, people[taught]),
        np.vstack([vectors, unit(vectors[taught] + coat)]),
    )
    tags = [None] * len(people) + [covariate] * taught.sum()
    scorers = {"gait": Scorer(index := VectorIndex(64), PRIOR)}
    index.apply([Entry(n, int(owners[n]), covariate=tag) for n, tag in enumerate(tags)], samples)
    in_coats = unit(probes[others] + coat)
    first = [decide(scorers, [Probe("gait", one)], Question()).hits[0].person for one in in_coats]
    assert np.mean(owners[(in_coats @ samples.T).argmax(1)] == sought[others]) < 0.6
    assert np.mean(first == sought[others]) > 0.95


def test_companions_who_score_as_high_show_that_the_camera_is_to_blame():
    people, vectors = population(7, 4, 1, shift=1.2)
    scorers = {"same": Scorer(filled(people[:1], vectors[:1]), PRIOR)}
    stranger, *companions = ([Probe("same", vector)] for vector in vectors[1:])
    assert decide(scorers, stranger, Question()).reason is None
    assert decide(scorers, stranger, Question(), companions).reason == "below_threshold"


def test_an_answer_names_its_cues_and_can_be_made_stricter(client):
    for person in range(3):
        client.enrol(f"p{person}", photo(person))
    answer = client.query(photo(1))
    assert (answer.matches[0].person_id, {*answer.cues}) == ("p1", {"clothes", "body"})
    assert 0.98 < answer.matches[0].score <= 1
    assert client.query(photo(1), clothes="changed").cues == ["body"]
    assert client.query(photo(1), stranger_rate=1e-6).threshold > answer.threshold


def test_one_person_under_two_ids_is_ambiguous_and_listed_until_merged(client):
    for name, person in (("ada", 1), ("bob", 2), ("ada again", 1)):
        client.enrol(name, photo(person))
    assert client.query(photo(1)).reason == "ambiguous"
    assert client.query(photo(2)).decision == "match"
    assert set(client.duplicates()[0].person_ids) == {"ada", "ada again"}
    client.merge("ada again", "ada")
    assert client.query(photo(1)).decision == "match"
    assert all("ada again" not in pair.person_ids for pair in client.duplicates())
