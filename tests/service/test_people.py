"""What the API says about the people who are enrolled."""

import io

import numpy as np
from PIL import Image

from mien.demo.drawing import portrait_with_labels
from tests.support.files import npy, photo, walk


def walk_from_the_front():
    return npy(np.stack([portrait_with_labels(1, shot=shot)[1] > 0 for shot in range(30)]))


def test_enrolment_says_what_would_help(client):
    def coverage(file):
        answer, person = client.enrol("one", file), client.person("one")
        assert (answer.cues, answer.views, answer.gaps) == (person.cues, person.views, person.gaps)
        return sorted(answer.cues), answer.views, answer.gaps

    every_cue = ["body", "clothes", "gait"]
    assert coverage(walk(1)) == (["gait"], ["side"], ["no_picture", "one_view"])
    assert coverage(photo(1)) == (every_cue, ["side"], ["one_view"])
    assert coverage(walk_from_the_front()) == (every_cue, ["front", "side"], [])
    client.delete_sample(client.person("one").samples[0].sample_id)
    assert client.person("one").views == ["front"]
    assert client.enrol("two", photo(2)).gaps == ["no_walk"]


def test_the_list_counts_everyone_and_names_a_picture(server, client):
    picture = client.enrol("ann", walk(1), photo(1)).samples[1].sample_id
    client.enrol("anna", walk(2))
    client.enrol("bo", photo(3))
    page = server.http.get("/gallery", params={"containing": "AN", "limit": 1}).json()
    assert (page["total"], page["people"][0]["first_picture_id"]) == (2, picture)
    page = server.http.get("/gallery", params={"after": "ann"}).json()
    assert (page["total"], page["people"][0]["first_picture_id"]) == (3, None)
    full = server.http.get(f"/samples/{picture}/thumbnail", params={"full": True})
    assert Image.open(io.BytesIO(full.content)).size == (128, 256)
