"""What a key may see and do, and what the audit log then says."""

import csv
import json
import time
import uuid
from datetime import timedelta, timezone

import httpx
import pytest

from mien.client import Client, Refused
from tests.support.files import photo


def new_key(client, role="query"):
    return client.create_key(uuid.uuid4().hex, role)


def test_a_query_key_sees_only_what_its_own_answers_hold(server, client):
    samples = [client.enrol(f"p{n}", photo(n)).samples[0].sample_id for n in range(3)]
    mine, other = new_key(client).key, new_key(client).key
    Client(server.url, other).query(photo(0))
    Client(server.url, mine).query(photo(1), top_k=1)
    statuses = [
        server.http.get(
            f"/samples/{n}/thumbnail", headers={"Authorization": f"Bearer {mine}"}
        ).status_code
        for n in (*samples, 10**9)
    ]
    assert statuses == [403, 200, 403, 403]
    with pytest.raises(Refused, match="at most 10"):
        Client(server.url, mine).query(photo(1), top_k=1000)


@pytest.mark.parametrize("path", ["/keys", "/query"])
def test_a_key_revoked_during_its_request_is_refused(server, client, path):
    key, minted = new_key(client, "admin"), {"name": "minted", "role": "admin"}
    content = {"json": minted} if path == "/keys" else {"files": {"file": photo(1)}}
    request = httpx.Request("POST", server.url, **content)
    with server.begin(path, request.headers, request.read()[:-1], key.key) as connection:
        time.sleep(0.2)
        client.revoke_key(key.name)
        connection.sendall(request.read()[-1:])
        assert b" 401 " in connection.recv(100)
    assert "minted" not in [key.name for key in client.list_keys()]


def verdicts(client, query_id):
    entries = (e for e in client.audit() if e.query_id == query_id and e.action != "query")
    return [(e.action, e.person_id, e.details) for e in entries]


def test_a_review_is_bound_to_its_own_answer(server, client):
    client.enrol("a", photo(1))
    client.enrol("b", photo(2))
    desk, other = (Client(server.url, new_key(client).key) for _ in range(2))
    query_id = desk.query(photo(1), top_k=1).query_id
    for reviewer, name, status in ((other, "a", 403), (desk, "b", 422), (desk, "nobody", 422)):
        with pytest.raises(Refused) as refusal:
            reviewer.review(query_id, name, confirmed=True)
        assert refusal.value.status == status
    client.rename("a", "renamed")
    client.rename("b", "a")
    desk.review(query_id, "a", confirmed=True)
    client.review(query_id, "renamed", confirmed=False)
    assert verdicts(client, query_id) == [
        ("reject", "renamed", {}),
        ("confirm", "renamed", {"superseded": True}),
    ]


def test_a_search_names_its_matches_and_no_one_else(client):
    for name, person in (("a", 1), ("b", 1), ("c", 2)):
        client.enrol(name, photo(person))
    both = client.query(photo(1), clothes="same").query_id
    assert client.query(photo(3), clothes="same").decision == "unknown"
    unknown, found, *_ = client.audit()
    assert (unknown.person_id, unknown.details["matches"]) == (None, [])
    assert sorted(found.details["matches"]) == ["a", "b"]
    for name, searches in (("a", [both]), ("b", [both]), ("c", [])):
        assert [entry.query_id for entry in client.audit(name)] == [*searches, None]


def test_renames_and_merges_are_told_until_the_person_is_erased(server, client):
    names = first, second, kept = [uuid.uuid4().hex for _ in range(3)]
    sample = client.enrol(first, photo(1)).samples[0].sample_id
    client.enrol(kept, photo(2))
    client.review(query_id := client.query(photo(1)).query_id, first, confirmed=True)
    client.rename(first, second)
    client.merge(second, kept)
    merge, rename, *_ = client.audit(kept)
    assert merge.details == {
        "from": second,
        "to": kept,
        "sample_ids": [sample],
        "dropped_as_copies": [],
    }
    assert (rename.details["from"], rename.details["to"]) == (first, second)
    assert verdicts(client, query_id) == [("confirm", second, {"merged_into": kept})]
    client.delete_person(kept)
    stored = b"".join(path.read_bytes() for path in server.data.glob("*.db*"))
    assert [
        n for n in names if n in server.http.get("/audit.csv").text or n.encode() in stored
    ] == []


def test_a_key_is_told_its_name_and_role(server, client):
    key = new_key(client)
    me = Client(server.url, key.key).me()
    assert (me.name, me.role, me.limits["max_video_seconds"]) == (key.name, "query", 300)
    assert "api_key" not in me.limits


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_the_audit_filters_agree_in_the_api_the_export_and_the_command(request, start, database):
    if database == "sqlite":
        server = request.getfixturevalue("server")
    else:
        server = start(database_url=request.getfixturevalue("postgres").new_database())
    key = new_key(server.client, "enrol")
    with Client(server.url, key.key) as desk:
        desk.enrol("=a", photo(1))
        desk.review(desk.query(photo(1)).query_id, "=a", confirmed=True)
        desk.query(photo(3), clothes="same")
    server.client.query(photo(1))
    unknown, confirm, match, enrol = server.client.audit(key_name=key.name)
    middle = confirm.at.astimezone(timezone(timedelta(hours=-7)))
    for filters, expected in (
        ({"person_id": "=a"}, [confirm, match, enrol]),
        ({"action": "query"}, [unknown, match]),
        ({"decision": "unknown"}, [unknown]),
        ({"since": middle}, [unknown, confirm]),
        ({"until": middle, "decision": "match"}, [match]),
    ):
        filters["key_name"] = key.name
        assert list(server.client.audit(**filters)) == expected
        exported = server.http.get("/audit.csv", params=filters).text.splitlines()[1:]
        assert [int(row[0]) for row in csv.reader(exported)] == [entry.id for entry in expected]
    options = [f"--{name.replace('_', '-')}={value}" for name, value in filters.items()]
    (row,) = csv.DictReader(server.run("audit", "--csv", *options).stdout.splitlines())
    assert (row["person_id"], json.loads(row["details"])) == ("'=a", match.details)
    for wrong in ("action=search", "since=0001-01-01T00:00%2B05:00", "key=a", "key_name=%00"):
        assert server.http.get(f"/audit?{wrong}").status_code == 422
