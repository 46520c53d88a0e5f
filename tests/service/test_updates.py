import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mien.client import Refused
from mien.core.vectors import unit
from mien.demo.drawing import walk_silhouettes
from mien.gallery.slots import Entry
from mien.gallery.versions import Version
from mien.models.bundle import SHIPPED, Bundle, Calibration
from mien.schemas import CovariateResult
from mien.updates.metric import metric_candidate
from mien.updates.validation import Trial
from tests.support.covariates import (
    PEOPLE,
    SHOTS,
    enrol_everyone,
    parcels,
    plain_walk,
    walk_with_a_parcel,
)
from tests.support.files import frame_files, photo, tarred, walk, write_tree, zipped
from tests.support.server import eventually

BASE = Version("gait", "f", "shipped", Calibration(mean=0, std=0.1))


def synthetic_gallery(coat_strength):
    """A coat moves every vector within the same few directions."""
    random = np.random.default_rng(0)
    people, coats = np.arange(40).repeat(8), np.tile(np.arange(8) >= 5, 40)
    vectors = random.normal(size=(40, 32))[people] + 0.3 * random.normal(size=(320, 32))
    vectors[coats, :4] += coat_strength * random.normal(size=(coats.sum(), 4))
    return [
        Entry(n, int(people[n]), covariate="coat" if coats[n] else None) for n in range(320)
    ], unit(vectors)


def test_the_metric_update_learns_a_covariate_that_hurts():
    candidate = metric_candidate(BASE, *synthetic_gallery(6), "coat", lambda _: None)
    old, coat = candidate.results
    assert candidate.objection is None
    assert (coat.before < 70, coat.after > 90, old.after) == (True, True, 100)


def test_the_gate_refuses_no_gain_and_any_real_loss():
    entries, vectors = synthetic_gallery(0)
    assert (
        "did not gain" in metric_candidate(BASE, entries, vectors, "coat", lambda _: None).objection
    )

    def objection(bag_after):
        rows = ("coat", 50, 90), ("bag", 90, bag_after)
        results = [
            CovariateResult(model="gait", covariate=c, probes=99, before=b, after=a)
            for c, b, a in rows
        ]
        return Trial(entries, "coat").objection(results)

    assert objection(89) is None
    assert "'bag' lost more than a point" in objection(88.9)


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
    assert all(answer.matches[0].score > 0.999 for answer in asking.result())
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
        ({"one/a.npy": walk(1), "one/b.png": photo(1)}, "both pictures and walks"),
        ({"a.npy": walk(1)}, "not in a person's folder"),
        ({"one/../../a.npy": walk(1)}, "outside"),
        ({"__MACOSX/x": b"x"}, "no samples"),
    ],
)
def test_a_faulty_archive_changes_nothing(client, files, cause):
    client.enrol("one", walk(1, shot=1))
    jobs = client.jobs()
    with pytest.raises(Refused, match=cause):
        client.start_update(zipped(files), "coat")
    assert (len(client.person("one").samples), client.jobs()) == (1, jobs)


def test_ilgaco_is_refused_with_the_cure_when_nobody_trains(client):
    with pytest.raises(Refused, match="mien worker"):
        client.start_update(parcels(1), "parcel", "ilgaco")


def test_a_job_resumes_after_kill_9(start):
    server = start()
    enrol_everyone(server.client)
    job_id = server.client.start_update(parcels(), "parcel")
    eventually(lambda: server.client.job(job_id).status != "queued")
    server.kill()
    job = server.start().client.wait(job_id)
    assert (job.status, len(job.report.versions)) == ("succeeded", 1)
    assert (
        sum(person.sample_count for person in server.client.people())
        == PEOPLE * SHOTS + job.samples
    )


def test_ilgaco_runs_in_a_worker_is_cancelled_and_resumes(start):
    server = start()
    client, worker = (
        server.client,
        start(server.data, command="worker", ilgaco_steps=24, ilgaco_memory=60),
    )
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
    eventually(lambda: client.job(job_id).progress > 0.1, 240)
    worker.kill()
    worker.start()
    job = client.wait(job_id)
    assert (job.status, job.promoted) == ("succeeded", True), job.reason + worker.log.read_text()
    answer = client.query(walk_with_a_parcel(0, 0))
    assert ([answer.model_version], answer.matches[0].score > 0.999) == (job.report.versions, True)
    assert client.job(cancelled).status == "cancelled"
    eventually(lambda: not list((server.data / "jobs").iterdir()))


def test_a_bundle_is_checked_before_it_is_installed(server, client):
    files, before = Bundle.load(SHIPPED / "gait").to_files(), client.versions()
    with pytest.raises(Refused, match="hash"):
        client.install(zipped(files | {"model.onnx": b"x"}))
    with pytest.raises(Refused, match="embeds nobody"):
        client.install(zipped(Bundle.load(SHIPPED / "parser").to_files()))
    assert client.versions() == before
    installed = server.run("models", "install", SHIPPED / "gait").stdout.split()[0]
    assert client.query(walk(1)).model_version == installed
