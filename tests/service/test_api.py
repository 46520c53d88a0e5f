import csv
import hashlib
import io
import json
import stat
import subprocess
import sys

import httpx
import pytest
from PIL import Image

from mien.client import Client, Refused
from tests.support.files import photo, walk
from tests.support.server import KEY, eventually, mien


def test_the_contract_for_enrolling_and_finding(server):
    http = server.http
    empty = http.post("/query", files={"file": photo(1)}).json()
    assert (empty["decision"], empty["matches"]) == ("unknown", [])
    for person in range(4):
        files = [("file", photo(person, shot=shot)) for shot in range(2)]
        enrolled = http.post("/gallery", data={"person_id": f"p{person}"}, files=files)
        assert enrolled.status_code == 201
    assert [sample["modality"] for sample in enrolled.json()["samples"]] == ["image", "image"]

    answer = http.post(
        "/query", data={"top_k": 3}, files={"file": photo(3, outfit=1, shot=1)}
    ).json()
    assert {"query_id", "modality", "model_version", "decision", "threshold"} <= answer.keys()
    assert answer["decision"] == "match"
    assert answer["matches"][0]["person_id"] == "p3"
    assert answer["matches"][0]["sample_id"] == enrolled.json()["samples"][1]["sample_id"]
    scores = [match["score"] for match in answer["matches"]]
    assert scores == sorted(scores, reverse=True)
    assert len({match["person_id"] for match in answer["matches"]}) == 3

    assert [http.delete("/gallery/p3").status_code, http.delete("/gallery/p3").status_code] == [
        204,
        404,
    ]
    assert http.get("/gallery/p3").status_code == 404
    assert "p3" not in [match.person_id for match in server.client.query(photo(3)).matches]


def test_a_gallery_of_one_does_not_match_a_stranger(client):
    client.enrol("one", photo(1))
    answer = client.query(photo(3), clothes="same")
    assert (answer.decision, len(answer.matches)) == ("unknown", 1)


def test_the_same_file_is_stored_once_per_person(client):
    first = client.enrol("one", photo(1), photo(1)).samples
    again = client.enrol("one", ("renamed.png", photo(1))).samples
    assert [(s.sample_id, s.new) for s in first + again] == [
        (first[0].sample_id, new) for new in (True, False, False)
    ]
    (copy,) = client.enrol("other", photo(1)).samples
    assert (copy.new, copy.also_enrolled_as, again[0].also_enrolled_as) == (True, ["one"], [])
    assert client.enrol("one", photo(1), box=(5, 5, 118, 246)).samples[0].new


NAMES = [
    "李雷",
    "a/b/../c",
    "/",
    'O\'Neil "Bo"',
    "<img src=x>",
    "50% ?#&+",
    "=SUM(A1)",
    "x'; DROP TABLE people;--",
    "007",
    "a\\b",
]


def test_any_person_id_stays_text(server, client):
    for name in NAMES:
        client.enrol(name, photo(1))
        assert client.person(name).person_id == name
    assert {match.person_id for match in client.query(photo(1)).matches} == set(NAMES)
    assert [
        p["person_id"] for p in server.http.get("/gallery?containing=%25").json()["people"]
    ] == ["50% ?#&+"]
    cells = {
        row["person_id"] for row in csv.DictReader(io.StringIO(server.http.get("/audit.csv").text))
    }
    assert {"'=SUM(A1)", "李雷"} <= cells
    for name in NAMES:
        client.delete_person(name)
    assert not list(client.people())


def test_a_name_is_the_same_however_it_was_typed(client):
    client.enrol(" Zoe\u0308 ", photo(1))
    assert client.person("Zoë").samples
    for name in (" ", "a\nb", "a\0", "..", "x" * 201):
        with pytest.raises(Refused, match="person_id"):
            client.enrol(name, photo(1))


def test_people_are_paged(server, client):
    for person in range(5):
        client.enrol(f"p{person}", *(photo(1, shot=shot) for shot in range(person + 1)))
    counts, after = [], ""
    while after is not None:
        page = server.http.get("/gallery", params={"limit": 2, "after": after}).json()
        counts.append([person["sample_count"] for person in page["people"]])
        after = page["next"]
    assert counts == [[1, 2], [3, 4], [5]]


def test_rename_merge_and_delete_a_sample(client):
    client.enrol("a", photo(1), photo(2))
    client.enrol("b", photo(2), photo(3))
    with pytest.raises(Refused, match="already enrolled"):
        client.rename("a", "b")
    client.rename("a", "c")
    merged = client.merge("c", into="b").samples
    assert len(merged) == 3
    assert [(m.person_id, m.score) for m in client.query(photo(1)).matches] == [
        ("b", pytest.approx(1, abs=0.01))
    ]
    client.delete_sample(merged[0].sample_id)
    assert client.query(photo(1)).matches[0].score < 1
    for sample in merged[1:]:
        client.delete_sample(sample.sample_id)
    assert not list(client.people())


def test_filters(client):
    client.enrol("a", photo(1), camera="door", covariate="coat")
    client.enrol("b", photo(2), camera="hall")
    found = [
        [m.person_id for m in client.query(photo(1), **only).matches]
        for only in ({"camera": "hall"}, {"covariate": "coat"}, {"camera": "roof"})
    ]
    assert found == [["b"], ["a"], []]


def test_verify(client):
    assert client.verify(photo(1), photo(1, shot=1), clothes="same").decision == "match"
    assert client.verify(photo(1), photo(3), clothes="same").decision == "unknown"
    with pytest.raises(Refused, match="two of one kind"):
        client.verify(photo(1), walk(1))


def test_every_call_but_health_needs_a_key(server):
    for path, methods in server.http.get("/openapi.json").json()["paths"].items():
        for method in methods:
            for headers in ({}, {"Authorization": "Bearer wrông".encode()}):
                response = httpx.request(method, server.url + path, headers=headers)
                assert response.status_code == (200 if path in ("/healthz", "/readyz") else 401), (
                    path
                )
    assert response.headers["x-request-id"]


def test_roles_and_revocation(server, client):
    sample = client.enrol("one", photo(1)).samples[0].sample_id
    secrets = {
        role: client.create_key(f"{role} key", role).key for role in ("query", "enrol", "admin")
    }

    def status(role, method, path):
        return server.http.request(
            method, path, headers={"Authorization": f"Bearer {secrets[role]}"}
        ).status_code

    calls = [
        ("GET", f"/samples/{sample}/thumbnail"),
        ("GET", "/gallery"),
        ("GET", "/audit"),
        ("DELETE", "/gallery/one"),
    ]
    assert [[status(role, *call) for call in calls] for role in secrets] == [
        [403, 403, 403, 403],
        [200, 200, 403, 403],
        [200, 200, 200, 204],
    ]
    client.revoke_key("admin key")
    assert status("admin", "GET", "/gallery") == 401
    stored = (
        b"".join(path.read_bytes() for path in server.data.glob("*.db*")) + server.log.read_bytes()
    )
    assert not any(secret.encode() in stored for secret in (*secrets.values(), KEY))


def test_the_audit_log_says_who_did_what(server, client):
    client.enrol("audited", photo(1))
    desk = Client(server.url, client.create_key("desk", "query").key)
    answer = desk.query(photo(1, shot=1))
    desk.review(answer.query_id, "audited", confirmed=False)
    review, query = (entry for entry in client.audit() if entry.query_id == answer.query_id)
    assert (review.action, review.key_name, review.person_id) == ("reject", "desk", "audited")
    assert query.details["sha256"] == [hashlib.sha256(photo(1, shot=1)).hexdigest()]
    assert (query.details["model_version"], query.details["decision"]) == (
        answer.model_version,
        answer.decision,
    )
    client.delete_person("audited")
    assert [entry.person_id for entry in client.audit() if entry.query_id == answer.query_id] == [
        None,
        None,
    ]
    lines = [
        json.loads(line) for line in server.log.read_text().splitlines() if line.startswith("{")
    ]
    assert any(line.get("key_name") == "desk" and line["route"] == "POST /query" for line in lines)
    assert "audited" not in server.log.read_text()


def test_errors_are_problem_documents(server):
    for response in (
        server.http.get("/nowhere"),
        server.http.put("/query"),
        server.http.post("/query"),
        server.http.post("/query", data={"top_k": 0}, files={"file": photo(1)}),
        server.http.post(
            "/query", content=b"x", headers={"content-type": "multipart/form-data; boundary=b"}
        ),
    ):
        assert response.headers["content-type"] == "application/problem+json"
        assert response.json()["status"] == response.status_code in (400, 404, 405, 422)


def test_metrics_thumbnails_and_explanations(server, client):
    image, gait = client.enrol("one", photo(1), walk(1)).samples
    assert 'mien_samples{model="gait"} 1.0' in server.http.get("/metrics").text
    sizes = [
        Image.open(io.BytesIO(server.http.get(f"/samples/{s.sample_id}/thumbnail").content)).size
        for s in (image, gait)
    ]
    assert sizes == [(96, 192), (44, 64)]
    assert list(server.http.post("/explain", files={"file": walk(1)}).json()["pictures"]) == [
        "silhouettes"
    ]


def test_the_first_start_makes_a_key_and_limits_hold(start):
    server = start(api_key="", max_request_bytes=100_000)
    key_file = server.data / "api-key"
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    eventually(lambda: str(key_file) in server.log.read_text())
    headers = {"Authorization": f"Bearer {key_file.read_text().strip()}"}
    assert (
        server.http.post("/query", files={"file": b"x" * 200_000}, headers=headers).status_code
        == 413
    )
    opening = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    headers["content-type"] = "multipart/form-data; boundary=b"
    unsized = server.http.post(
        "/query", content=iter([opening, *[b"x" * 50_000] * 9]), headers=headers
    )
    assert (unsized.status_code, "MIEN_MAX_REQUEST_BYTES" in unsized.json()["detail"]) == (
        413,
        True,
    )
    assert "Another Mien server" in mien("serve", "--data", server.data, check=False).stderr


def test_schemathesis_finds_no_server_error(start, tmp_path):
    server = start()
    server.client.enrol("ada", photo(1))
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{server.url}/openapi.json",
        "--header",
        f"Authorization: Bearer {KEY}",
    ]
    options = [
        "--checks=not_a_server_error",
        "--max-examples=12",
        "--seed=1",
        "--suppress-health-check=all",
        "--phases=examples,coverage,fuzzing",
    ]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert server.log.read_text().count('"route"') > 300
