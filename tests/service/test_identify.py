"""POST /identify: what it finds, and the life of a video's job."""

import csv
import io
import json
import sqlite3
from contextlib import closing

import numpy as np
import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mien.client import Client, Refused
from mien.core.box import Box
from mien.core.limits import Limits
from mien.demo.drawing import street
from mien.demo.film import Passage, scenes
from mien.identification.footage import PIECE, StoredFootage, store_footage
from mien.identification.sightings import Claim, outdone
from mien.jobs.attempt import Stopped
from mien.media.video import Video
from mien.store.database import Database
from mien.store.tables import footage
from tests.support.files import photo, picture, video, walk, wide_scene, write_tree
from tests.support.films import CROSSING, SIZE, STRANGER, enrol_people, filmed, long_film, names
from tests.support.server import eventually, mien

THREE = (*CROSSING, STRANGER)


def ended(client, job_id):
    eventually(lambda: client.identification(job_id).ended)
    return client.identification(job_id)


def under_way(client):
    job_id = client.start_identification(long_film())
    eventually(lambda: 0 < client.identification(job_id).progress < 1)
    return job_id


def holds(folder, content):
    return any(content[-3000:-2900] in file.read_bytes() for file in folder.glob("*.db*"))


def count(server, table):
    with closing(sqlite3.connect(server.data / "mien.db")) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_everyone_in_a_photo_is_answered_from_left_to_right(server, client):
    enrol_people(client)
    answer = server.http.post("/identify", files={"file": picture(wide_scene(2, 8))})
    assert (answer.status_code, answer.json()["status"]) == (200, "succeeded")
    known, stranger = answer.json()["people"]
    assert {"decision", "reason", "cues", "threshold", "matches", "box"} <= known.keys()
    assert (known["decision"], known["matches"][0]["person_id"]) == ("match", "p2")
    assert (stranger["decision"], stranger["reason"]) == ("unknown", "below_threshold")
    for seen, x in ((known, 100), (stranger, 450)):
        assert Box(x, 80, 128, 256).shared(box := Box(*seen["box"])) > 0.9 * box.area > 60 * 200
    assert names(client.identify(photo(1, shot=3))) == ["p1"]
    assert client.identify(picture(street(480, 640))).people == []


def test_nobody_is_in_two_places_at_once(client):
    enrol_people(client)
    twins = client.identify(picture(wide_scene(2, 2)))
    assert names(twins).count("p2") <= 1 and len(twins.people) == 2


@given(st.lists(st.tuples(st.integers(0, 2), st.floats(0, 1), st.integers(0, 9)), max_size=12))
def test_a_claim_falls_only_to_a_stronger_one_that_stands(drawn):
    claims = [Claim(n, who, score, at, at + 3) for n, (who, score, at) in enumerate(drawn)]
    standing = [claim for claim in claims if claim.number not in outdone(claims)]
    for claim in claims:
        rivals = [
            other.score
            for other in standing
            if other != claim
            and other.person == claim.person
            and abs(other.start - claim.start) < 3
        ]
        assert not rivals if claim in standing else max(rivals) >= claim.score


def test_a_video_gives_each_appearance_with_its_times_and_path(server, client):
    enrol_people(client)
    accepted = server.http.post("/identify", files={"file": filmed(*THREE)})
    job_id = accepted.json()["job_id"]
    assert (accepted.status_code, accepted.headers["location"]) == (202, f"/identify/{job_id}")
    result = ended(client, job_id)
    assert (result.status, result.progress, names(result)) == ("succeeded", 1, ["p1", "p2", None])
    truth = [boxes for _, boxes in scenes(THREE, SIZE)]
    for seen, passage in zip(result.people, THREE, strict=True):
        shown = [number / 25 for number, boxes in enumerate(truth) if passage in boxes]
        assert (seen.start, seen.end) == pytest.approx((shown[0], shown[-1]), abs=0.7)
        assert len(seen.path) >= 5 * (seen.end - seen.start) and seen.frames >= 25
        fits = [truth[round(25 * p.time)][passage].iou(Box(*p.box)) for p in seen.path]
        assert np.mean(np.array(fits) > 0.5) > 0.8

    audited = [
        e for e in client.audit() if e.action == "query" and e.details.get("job_id") == job_id
    ]
    assert {(e.person_id, e.details.get("start")) for e in audited} == {
        ("p1", result.people[0].start),
        ("p2", result.people[1].start),
        (None, None),
    }
    client.review(result.people[0].query_id, "p1", confirmed=True)
    eventually(lambda: not holds(server.data, filmed(*THREE)))

    client.rename("p2", "renamed")
    client.delete_person("p1")
    assert names(client.identification(job_id)) == [None, "renamed", None]
    assert '"p1"' not in server.http.get(f"/identify/{job_id}").text
    assert server.http.delete(f"/identify/{job_id}").status_code == 204
    assert server.http.get(f"/identify/{job_id}").status_code == 404


def test_clothes_changed_never_uses_the_clothes(client):
    enrol_people(client)
    (seen,) = client.identify(filmed(Passage(2, outfit=1)), clothes="changed").people
    assert (seen.matches[0].person_id, "clothes" in seen.cues) == ("p2", False)


def test_a_result_is_for_its_key_and_for_admins(server, client):
    own, other = (Client(server.url, client.create_key(n, "query").key) for n in ("own", "other"))
    job_id = own.start_identification(video([street(*SIZE)] * 10))
    assert ended(own, job_id).people == client.identification(job_id).people == []
    for call in (other.identification, other.delete_identification):
        with pytest.raises(Refused) as refusal:
            call(job_id)
        assert refusal.value.status == 404
    assert own.identification(job_id).status == "succeeded"


@pytest.mark.parametrize(
    ("make", "fields", "status"),
    [
        (lambda: b"just some words", {}, 415),
        (lambda: filmed(*CROSSING)[:900], {}, 422),
        (lambda: walk(1), {}, 422),
        (lambda: photo(1), {"box": "0,0,9,9"}, 422),
    ],
)
def test_what_cannot_be_identified_is_refused_and_leaves_no_job(server, make, fields, status):
    before = server.client.jobs("identify")
    assert server.http.post("/identify", data=fields, files={"file": make()}).status_code == status
    assert (server.client.jobs("identify"), count(server, "footage")) == (before, 0)


def test_a_running_job_can_be_cancelled_or_deleted(server, client):
    cancelled = under_way(client)
    assert holds(server.data, long_film())
    waiting = client.start_identification(filmed(*CROSSING))
    client.delete_identification(waiting)
    client.cancel(cancelled)
    result = client.identification(cancelled)
    assert (result.status, result.people) == ("cancelled", [])
    client.delete_identification(under_way(client))
    eventually(lambda: not holds(server.data, long_film()))
    assert len(client.identify(filmed(*CROSSING)).people) == 2
    assert count(server, "footage") == 0
    assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize("lost", [0, 1])
def test_a_video_that_is_erased_while_it_is_read_is_not_taken_for_damaged(tmp_path, lost, capfd):
    noise = np.random.default_rng(0).integers(0, 256, (12, 480, 640, 3), np.uint8)
    content = video(noise, "matroska", "ffv1")
    assert len(content) > 2 * PIECE
    with closing(Database.at(tmp_path / "db")) as database:
        file = StoredFootage(database, "a", store_footage(database, "a", io.BytesIO(content)))
        assert len(list(Video(file, Limits()).frames())) == len(noise)
        database.note(footage.delete().where(footage.c.number == 1 + lost))
        with pytest.raises(Stopped):
            list(Video(StoredFootage(database, "a", len(content)), Limits()).frames())
    assert not capfd.readouterr().err


def test_a_job_outlives_a_kill_and_its_result_expires(start, tmp_path):
    server = start(max_identify_seconds=60)
    enrol_people(client := server.client)
    with pytest.raises(Refused, match="MIEN_MAX_IDENTIFY_SECONDS"):
        client.identify(video([street(48, 64)] * 70, rate=1))
    job_id = under_way(client)
    mien("backup", tmp_path / "backup.db", "--data", server.data)
    assert not holds(tmp_path, long_film())
    eventually(lambda: count(server, "sightings"))
    server.kill_during(job_id)
    assert names(ended(server.start().client, job_id)) == ["p1", "p2"] * 8
    assert len(list(client.audit("p1"))) == 1 + 8  # the enrolment, and each match once

    server.kill()
    server.settings["identify_result_hours"] = 1e-6
    assert server.start().http.get(f"/identify/{job_id}").status_code == 404
    assert [count(server, t) for t in ("footage", "sightings", "sighting_matches")] == [0, 0, 0]


def test_another_replica_finishes_the_job_of_one_that_died(start, postgres):
    first = start(database_url=(url := postgres.new_database()))
    enrol_people(first.client)
    first.kill_during(job_id := under_way(first.client))
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("UPDATE workers SET seen_at = '2000-01-01'")  # spares the wait
        client = start(database_url=url).client
        assert names(ended(client, job_id)) == ["p1", "p2"] * 8
        eventually(lambda: not connection.execute("SELECT 1 FROM footage").fetchone())
    client.delete_person("p2")
    assert names(client.identification(job_id)) == ["p1", None] * 8
    client.delete_identification(job_id)


def test_the_command_prints_and_annotates_a_folder(server, client, tmp_path):
    enrol_people(client)
    client.rename("p2", "=two")
    files = {"door/a.mp4": filmed(*CROSSING), "b.png": picture(wide_scene(2, 8)), "c.jpg": b"x"}
    folder, out = write_tree(tmp_path / "in", files), tmp_path / "out"
    done = server.run("identify", folder, "--csv", "--annotate", out, check=False)
    assert (done.returncode, "c.jpg" in done.stderr) == (1, True)
    assert [(r["person_id"], bool(r["end"])) for r in csv.DictReader(io.StringIO(done.stdout))] == [
        ("'=two", False),
        ("", False),
        ("p1", True),
        ("'=two", True),
    ]

    def has_a_green_box(pixels):
        return np.sum(np.abs(np.asarray(pixels, int) - (43, 213, 118)).max(2) < 50) > 100

    assert has_a_green_box(Image.open(out / "b.png.annotated.jpg"))
    with (out / "door/a.mp4.annotated.mp4").open("rb") as file:
        frames = [frame.pixels for frame in Video(file, Limits()).frames()]
    assert len(frames) == len(list(scenes(CROSSING, SIZE)))
    assert (has_a_green_box(frames[0]), has_a_green_box(frames[40])) == (False, True)

    (result,) = json.loads(server.run("identify", folder / "door", "--json").stdout)
    assert [len(seen["path"]) > 10 for seen in result["people"]] == [True, True]
    table = server.run("identify", folder / "b.png").stdout
    assert "=two" in table and "below_threshold" in table
