import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from mien.client import Refused
from mien.demo.drawing import portrait_with_labels, walk_silhouettes
from mien.demo.film import Passage
from mien.models.bundle import SHIPPED, TRAINABLE, Bundle
from mien.updates.training_plan import JUDGEMENT
from tests.support.bundles import cell_bundle
from tests.support.covariates import (
    PEOPLE,
    SHOTS,
    enrol_everyone,
    parcels,
    plain_walk,
    tinted_photo,
    walk_with_a_parcel,
)
from tests.support.files import frame_files, photo, picture, tarred, walk, write_tree, zipped
from tests.support.films import filmed
from tests.support.server import eventually

BLACK = picture(np.zeros((256, 128, 3), np.uint8))


def test_an_update_is_promoted_under_load_and_rolls_back(start):
    server = start()
    client, done = server.client, threading.Event()
    enrol_everyone(client)
    old = client.query(plain_walk(0, 0)).model_version

    def keep_asking():
        answers = []
        while not done.is_set():
            answers.append(client.query(plain_walk(0, 0)))
        return answers

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(keep_asking)
        try:
            accepted = server.http.post(
                "/incremental-update", data={"covariate": "parcel"}, files={"file": parcels()}
            )
            client.enrol("latecomer", plain_walk(50, 0))
            client.delete_person("p19")
            job = client.wait(accepted.json()["job_id"])
        finally:
            done.set()
    assert (accepted.status_code, accepted.headers["location"]) == (
        202,
        f"/incremental-update/{job.job_id}",
    )
    assert (job.status, job.promoted, job.progress) == ("succeeded", True, 1), job.reason
    assert {row.covariate for row in job.report.covariates} == {None, "parcel"}
    # A query under one version against vectors of another would not find its own walk at 1.
    assert min(answer.matches[0].score for answer in asking.result()) > 0.98
    assert [s.covariate for s in client.person("p0").samples] == [None] * SHOTS + ["parcel"] * SHOTS
    for version in (*job.report.versions, old):
        answer = client.query(plain_walk(50, 0), top_k=99)
        assert (answer.model_version, answer.matches[0].person_id) == (version, "latecomer")
        assert len(answer.matches) == PEOPLE
        server.run("models", "rollback", "gait", check=version != old)


def test_too_little_data_is_enrolled_but_not_promoted(server, client, tmp_path):
    client.enrol("Zoë", walk(1))
    frames = frame_files(walk_silhouettes(1, 12, coat=True), "Zoe\u0308/monday/")
    folder = write_tree(
        tmp_path, frames | {"Zoe\u0308/b.npy": walk(1, coat=True), ".DS_Store": b"x"}
    )
    job = json.loads(server.run("update", folder, "--covariate", "coat", "--json").stdout)
    assert (job["status"], job["promoted"], job["samples"]) == ("succeeded", False, 2)
    assert "Too little data" in job["reason"]
    assert [(p["person_id"], len(p["sample_ids"])) for p in job["people"]] == [("Zoë", 2)]
    assert len(client.person("Zoë").samples) == 3
    assert job["job_id"] in server.run("jobs", "list", "--json").stdout


def test_pictures_are_judged_for_both_models(client):
    for person in range(6):
        client.enrol(f"p{person}", photo(person), photo(person, shot=1))
    files = {f"wrapper/p{p}/{n}.png": photo(p, outfit=n, shot=n) for p in range(6) for n in (2, 3)}
    job = client.wait(client.start_update(tarred(files), "other clothes"))
    assert {row.model for row in job.report.covariates} == {"changed", "same"}
    for version in client.versions():
        if version.origin == "shipped":
            client.activate(version.version)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"one/a.npy": walk(1), "two/a.npy": walk(1), "three/a.npy": walk(1)}, "'three', 'two'"),
        ({"top/nobody/a.npy": walk(1)}, "'nobody'"),
        ({"one/a.npy": walk(1), "one/b.npy": b"x", "one/c.mp4": b""}, "one/b.npy: .* one/c.mp4: "),
        ({"one/a.npy": walk(1), "one/b.png": photo(1)}, "pictures and walks: one/a.npy.*one/b.png"),
        ({"a.npy": walk(1)}, "not in a person's folder"),
        ({"one/../../a.npy": walk(1)}, "outside"),
        ({"__MACOSX/x": b"x"}, "no samples"),
        ({"110/cl-01/090/090.npy": walk(1)}, "nobody is enrolled as '110'"),
        ({"110/090/a.npy": walk(1)}, "nobody is enrolled as '110'"),
        ({"one/090/a.npy": walk(1), "one/x/a.npy": walk(1)}, "ambiguous.*'090', 'one'"),
        ({"one/7/a.npy": walk(1), "090/a.npy": walk(1)}, "ambiguous.*'one', 'one/7'"),
        ({".bob/a.npy": walk(1), "one/a.npy": walk(1)}, "'.bob'"),
        (
            {"one/0.png": BLACK, "one/1.png": photo(1), "one/2.png": photo(2)},
            "0.png: no person[^/]*$",
        ),
    ],
)
def test_a_faulty_archive_changes_nothing(client, files, cause):
    for name in ("one", "one/7", "090"):
        client.enrol(name, walk(1, shot=1))
    jobs = client.jobs()
    with pytest.raises(Refused, match=cause):
        client.start_update(zipped(files), "coat")
    assert (len(client.person("one").samples), client.jobs()) == (1, jobs)


def test_a_zip_with_names_in_a_code_page_is_explained(client):
    client.enrol("Иван", walk(1))
    archive = zipped({"NAME/a.npy": walk(2)}).replace(b"NAME", "Иван".encode("cp866"))
    with pytest.raises(Refused, match="not in UTF-8"):
        client.start_update(archive, "coat")


def test_ids_with_a_dot_or_a_slash_receive_their_samples(server, client, tmp_path):
    server.run("enroll", write_tree(tmp_path / "people", {".bob/a.npy": walk(1)}))
    client.enrol("site/7", walk(2))
    files = {".bob/a.npy": walk(2), "site/7/cl-01/090/a.npy": walk(2, shot=1)}
    done = server.run("update", write_tree(tmp_path / "coats", files), "--covariate", "coat")
    job = client.jobs()[0]
    received = {person.person_id: person.sample_ids for person in job.people}
    assert received == {n: [client.person(n).samples[1].sample_id] for n in (".bob", "site/7")}
    assert "A file of .bob is also enrolled as site/7" in done.stderr
    entries = (entry for entry in client.audit() if entry.details.get("job_id") == job.job_id)
    assert {
        e.person_id: e.details["sample_ids"] for e in entries if e.action == "enrol"
    } == received


def test_a_picture_of_part_of_a_body_is_refused(client):
    client.enrol("one", photo(1))
    head_and_chest = picture(portrait_with_labels(1)[0][:100])
    with pytest.raises(Refused) as enrolment:
        client.enrol("one", head_and_chest)
    with pytest.raises(Refused, match="one/b") as update:
        client.start_update(zipped({"one/a.png": photo(2), "one/b.png": head_and_chest}), "coat")
    assert str(enrolment.value).partition(": ")[2] in str(update.value)
    assert len(client.person("one").samples) == 1


def test_a_video_gives_an_update_the_samples_that_enrolment_takes(client):
    film = filmed(Passage(1))
    client.enrol("enrolled", film)
    client.enrol("updated", walk(1))
    job = client.wait(client.start_update(zipped({"updated/a.mp4": film}), "coat"))
    enrolled, updated = (client.person(name).samples for name in ("enrolled", "updated"))
    assert [(s.modality, s.covariate) for s in updated[1:]] == [
        (s.modality, "coat") for s in enrolled
    ]
    assert {s.modality for s in enrolled} == {"gait", "image"}
    assert (job.modality, job.samples) == ("gait", len(enrolled))


def test_ilgaco_tunes_a_picture_model_and_passes_over_one_without_weights(start):
    client = start(train=True, ilgaco_steps=60).client
    for person in range(16):
        client.enrol(f"p{person}", *(photo(person, shot=shot) for shot in range(3)))
    shipped = Bundle.load(SHIPPED / "changed")
    del shipped.files[TRAINABLE], shipped.manifest.sha256[TRAINABLE]
    shipped.manifest.clothes_chance += 0.001  # so that it is another bundle
    client.install(zipped(shipped.to_files()), force=True)
    files = {f"p{p}/{n}.png": tinted_photo(p, n) for p in range(12) for n in range(3, 7)}
    job = client.wait(client.start_update(zipped(files), "blue camera", "ilgaco"))
    assert "Model changed: It has no trainable weights" in job.reason
    assert job.promoted, job.reason
    answer = client.query(photo(15), clothes="same")
    assert [answer.model_version] == job.report.versions
    assert (answer.matches[0].person_id, answer.matches[0].score > 0.99) == ("p15", True)


def test_ilgaco_is_refused_with_the_cure_when_nobody_trains(client):
    with pytest.raises(Refused, match="mien worker"):
        client.start_update(parcels(1), "parcel", "ilgaco")


def test_a_job_resumes_after_kill_9(start):
    server = start()
    enrol_everyone(server.client)
    job_id = server.client.start_update(parcels(), "parcel")
    server.kill_during(job_id)
    job = server.start().client.wait(job_id)
    assert (job.status, len(job.report.versions)) == ("succeeded", 1)
    assert (
        sum(person.sample_count for person in server.client.people())
        == PEOPLE * SHOTS + job.samples
    )


def trainers(*workers):
    children = (
        child for worker in workers for child in psutil.Process(worker.process.pid).children()
    )
    return [child for child in children if child.status() != psutil.STATUS_ZOMBIE]


def test_ilgaco_is_cancelled_resumed_and_taken_over_by_one_trainer(start):
    training = {"ilgaco_steps": 60, "ilgaco_memory": 60}
    server = start(**training)
    client, worker = server.client, start(server.data, command="worker", **training)
    enrol_everyone(client)

    def submitted():
        try:
            return client.start_update(parcels(), "parcel", "ilgaco")
        except Refused as refusal:
            assert refusal.status == 409  # the worker is still starting

    cancelled, job_id = eventually(submitted), submitted()
    eventually(lambda: client.job(cancelled).status == "running")
    assert client.job(job_id).status == "queued"
    assert client.cancel(cancelled).status == "cancelled"
    eventually(lambda: client.job(job_id).progress > 0.05, 240)
    worker.kill()
    worker.start()
    eventually(lambda: trainers(worker))

    # The worker freezes, and seems dead. A server that can train takes its job.
    server.kill()
    with server.paused_writers() as database:
        worker.process.send_signal(signal.SIGSTOP)
        database.execute("UPDATE workers SET seen_at = '2000-01-01 00:00:00'")
    server.settings["train"] = True
    server.start()
    eventually(lambda: trainers(server))
    eventually(lambda: not trainers(worker))
    assert not (server.data / "jobs" / job_id / "gait" / JUDGEMENT).exists()  # it left early
    assert client.job(job_id).status == "running"
    worker.process.send_signal(signal.SIGCONT)

    job = client.wait(job_id)
    assert (job.status, job.promoted) == ("succeeded", True), job.reason + worker.log.read_text()
    answer = client.query(walk_with_a_parcel(0, 0))
    assert ([answer.model_version], answer.matches[0].score > 0.99) == (job.report.versions, True)
    assert client.job(cancelled).status == "cancelled"
    eventually(lambda: not list((server.data / "jobs").iterdir()))

    job_id = client.start_update(parcels(), "parcel", "ilgaco")
    eventually(lambda: trainers(server, worker))
    for person in range(PEOPLE):
        client.delete_person(f"p{person}")
    job = client.wait(job_id)
    assert (job.status, "erased" in job.reason) == ("succeeded", True), job.reason


def test_a_bundle_is_checked_before_it_is_installed(server, client):
    files, before = Bundle.load(SHIPPED / "gait").to_files(), client.versions()
    with pytest.raises(Refused, match="hash"):
        client.install(zipped(files | {"model.onnx": b"x"}))
    with pytest.raises(Refused, match="embeds nobody"):
        client.install(zipped(Bundle.load(SHIPPED / "parser").to_files()))
    assert client.versions() == before
    installed = server.run("models", "install", SHIPPED / "gait").stdout.split()[0]
    assert client.query(walk(1)).model_version == installed


def test_a_clearly_worse_model_needs_force(server, client, tmp_path):
    for person in range(5):
        client.enrol(f"p{person}", *(photo(person, shot=shot) for shot in range(3)))
    before, blind = client.query(photo(1), clothes="same").model_version, cell_bundle(blind=True)
    with pytest.raises(Refused, match="clearly worse") as refusal:
        client.install(zipped(blind.to_files()))
    assert refusal.value.status == 409
    folder = write_tree(tmp_path, blind.to_files())
    assert "--force" in server.run("models", "install", folder, check=False).stderr
    assert client.query(photo(1), clothes="same").model_version == before
    forced = server.run("models", "install", folder, "--force").stdout.split()[0]
    assert client.query(photo(1), clothes="same").model_version == forced
    job = client.wait(client.start_activation(before))
    assert (job.kind, job.samples, job.report.versions) == ("activate", 15, [before])
    assert [job.kind for job in client.jobs(None)[:2]] == ["activate", "install"]
    assert {job["kind"] for job in server.http.get("/incremental-update").json()} <= {"update"}
