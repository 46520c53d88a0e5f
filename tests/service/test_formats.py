"""Data folders as earlier versions wrote them, with drawn people and toy models. Never edit one."""

import shutil
from pathlib import Path

import pytest

from mien.demo.drawing import portrait_with_labels
from tests.support.covariates import plain_walk
from tests.support.files import photo, picture

FORMATS = Path(__file__).parent / "formats"


def test_format_0001_opens_whole(start, tmp_path):
    client = start(shutil.copytree(FORMATS / "0001", tmp_path / "old")).client
    assert [person.sample_count for person in client.people()] == [4, 5, 4, 4, 4, 4, 2, 2, 1]
    assert [(key.name, key.role) for key in client.list_keys()] == [("desk", "query")]
    assert [(job.covariate, job.promoted) for job in client.jobs()] == [("bag", True)]
    assert [entry.person_id for entry in client.audit() if entry.action == "confirm"] == ["drawn-3"]

    # The user's own gait version still answers, with its stored bundle and projection.
    answer = client.query(plain_walk(3, 2))
    assert (answer.model_version, answer.matches[0].person_id) == ("gait-4", "drawn-3")
    assert answer.matches[0].score == pytest.approx(0.97, abs=0.01)

    # The pictures were embedded again by today's shipped models, from their stored inputs.
    found = client.query(photo(1), camera="door", covariate="red shirt").matches
    assert [(match.person_id, match.score > 0.999) for match in found] == [("drawn-1", True)]
    pixels, labels = portrait_with_labels(2)
    best = client.query(picture(pixels), mask=picture(labels)).matches[0]
    assert (best.person_id, best.score > 0.999) == ("drawn/李", True)
