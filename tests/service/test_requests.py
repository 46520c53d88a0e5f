"""No part of a request is ignored without a word."""

import json
import re

import numpy as np
import pytest

from mien.models.bundle import SHIPPED, Bundle
from tests.support.files import photo, walk, write_tree

FILE = {"files": {"file": photo(1)}}


@pytest.mark.parametrize(
    ("method", "path", "request_", "cause"),
    [
        ("POST", "/query", FILE | {"data": {"clothing": "same"}}, "no field `clothing`.*`clothes`"),
        ("POST", "/query", FILE | {"data": {"threshold": "0.99"}}, "no field `threshold`"),
        ("POST", "/query?top_k=1", FILE, "no query parameter `top_k`"),
        ("POST", "/query", {"files": [("file", photo(1))] * 2}, "`file` is given 2 times"),
        ("POST", "/gallery", FILE | {"data": {"person_id": ["a", "b"]}}, "given 2 times"),
        ("POST", "/gallery", FILE | {"data": {"person_id": b"Zo\xeb"}}, "not UTF-8"),
        ("POST", "/query", {"json": {"file": "a.jpg"}}, "multipart"),
        ("GET", "/gallery?contains=a", {}, "no query parameter `contains`"),
        ("POST", "/keys", {"json": {"name": "a", "role": "query", "days": 1}}, "`days`"),
        ("DELETE", "/samples/1", {"json": {"dry_run": True}}, "no body"),
    ],
)
def test_what_a_call_would_ignore_is_refused(server, method, path, request_, cause):
    response = server.http.request(method, path, **request_)
    assert response.status_code == 422
    assert re.search(cause, response.json()["detail"])


def test_unknown_has_its_reason(client):
    client.enrol("one", photo(1), camera="door")
    answers = [
        client.query(photo(1)),
        client.query(photo(3), clothes="same"),
        client.query(walk(1)),
        client.query(photo(1), camera="roof"),
        client.verify(photo(1), photo(1)),
        client.verify(photo(1), photo(3), clothes="same"),
    ]
    low, nothing = "below_threshold", "nothing_to_compare"
    assert [answer.reason for answer in answers] == [None, low, nothing, nothing, None, low]


def test_embed_gives_the_vectors_that_a_search_compares(server, client, tmp_path):
    client.enrol("one", photo(1), walk(1))
    enrolled = server.http.post("/embed", **FILE).json()
    probe = client.embed(photo(1, shot=1))
    for cue, clothes in (("clothes", "same"), ("body", "changed")):
        answer = client.query(photo(1, shot=1), clothes=clothes)
        strangers = Bundle.load(SHIPPED / clothes).manifest.calibration
        likeness = np.arctanh(np.dot(enrolled["vectors"][cue], probe.vectors[cue]))
        z = (likeness - strangers.mean - strangers.shift) / strangers.std
        assert answer.matches[0].score == pytest.approx(np.tanh(z / 6), abs=1e-3)
        assert probe.model_versions[cue] == answer.model_version
    printed = json.loads(server.run("embed", write_tree(tmp_path, {"a": walk(1)}) / "a").stdout)
    assert list(printed["vectors"]) == ["gait"]
    assert np.linalg.norm(printed["vectors"]["gait"]) == pytest.approx(1)
    assert next(client.audit()).action == "embed"
