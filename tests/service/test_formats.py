"""Data folders as earlier versions wrote them, with drawn people and toy models. Never edit one."""

import lzma
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import psycopg
import pytest
import sqlalchemy as sa
from alembic import command, config

from mien.client import Client
from mien.demo.drawing import portrait_with_labels
from tests.support.bundles import cell_bundle
from tests.support.covariates import plain_walk, walk_with_a_parcel
from tests.support.files import photo, picture, write_tree, zipped
from tests.support.films import CROSSING, filmed
from tests.support.server import KEY, mien

FORMATS = Path(__file__).parent / "formats"
RELEASE = "0194db5"  # 0.1.0
DOOR_KEYS = {  # of the toy data; they open nothing else
    "sqlite": "mien_oPuIZH3qARG_3IfH_OTbd8ON0IQs8M46HgIWo44NAkE",
    "postgresql": "mien_X3Km_Hv1m50XngcU7YS0S9xH_A908yqSZSgDyrlMG6A",
}


def best_cosine(client, person):
    """Of a new walk with the two that are enrolled. A search must find it among the stored ones."""
    assert client.query(plain_walk(person, 0)).matches[0].score > 0.9
    *enrolled, new = (client.embed(plain_walk(person, shot)).vectors["gait"] for shot in range(3))
    return np.dot(enrolled, new).max()


def test_format_0001_opens_whole(start, tmp_path):
    client = start(shutil.copytree(FORMATS / "0001", tmp_path / "old")).client
    assert [person.sample_count for person in client.people()] == [4, 5, 4, 4, 4, 4, 2, 2, 1]
    assert [(key.name, key.role) for key in client.list_keys()] == [("desk", "query")]
    assert [(job.covariate, job.promoted) for job in client.jobs()] == [("bag", True)]
    assert [entry.person_id for entry in client.audit() if entry.action == "confirm"] == ["drawn-3"]

    # The user's own gait version still answers, with its stored bundle and projection.
    answer = client.query(plain_walk(3, 2))
    assert (answer.model_version, answer.matches[0].person_id) == ("gait-4", "drawn-3")
    assert best_cosine(client, 3) == pytest.approx(0.97, abs=0.01)

    # Today's shipped models embed the pictures again, from their stored inputs.
    assert client.query(photo(1)).matches[0].person_id == "drawn-1"
    upgrades = [client.wait(job.job_id) for job in client.jobs("upgrade")]
    assert [job.promoted for job in upgrades] == [True, True]
    assert client.query(photo(1)).model_version in [job.report.versions[0] for job in upgrades]
    found = client.query(photo(1), camera="door", covariate="red shirt").matches
    assert [(match.person_id, match.score > 0.99) for match in found] == [("drawn-1", True)]
    pixels, labels = portrait_with_labels(2)
    best = client.query(picture(pixels), mask=picture(labels)).matches[0]
    assert (best.person_id, best.score > 0.99) == ("drawn/李", True)


@pytest.mark.parametrize(
    ("source", "database"),
    [("killed", "sqlite"), ("dump", "postgresql"), ("backup", "sqlite"), ("backup", "postgresql")],
)
def test_a_service_of_format_0001_goes_on_where_it_was_killed(
    start, request, tmp_path, source, database
):
    data, settings = tmp_path / "old", {}
    if database == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
    if source == "killed":
        with tarfile.open(FORMATS / "0001-killed.tar.xz") as archive:
            archive.extractall(data, filter="data")
    elif source == "dump":
        with psycopg.connect(settings["database_url"]) as connection:
            connection.execute(lzma.decompress((FORMATS / "0001-postgresql.sql.xz").read_bytes()))
    else:
        (backup := tmp_path / "backup").write_bytes(
            lzma.decompress((FORMATS / "0001-backup.db.xz").read_bytes())
        )
        mien("restore", backup, "--data", data, **settings)
    server = start(data, **settings)
    client, door = (
        server.client,
        Client(server.url, DOOR_KEYS["postgresql" if source == "dump" else "sqlite"]),
    )

    interrupted, finished = client.jobs()
    assert [(p.person_id, len(p.sample_ids)) for p in client.wait(interrupted.job_id).people] == [
        ("drawn-3", 2)
    ]
    assert (finished.covariate, finished.report.versions) == ("bag", ["gait-4"])
    assert [person.person_id for person in finished.people] == ["drawn-1", "drawn-3", "Émile"]
    assert [key.name for key in client.list_keys() if key.revoked_at] == ["gone"]
    assert server.http.get("/gallery?containing=emi").json()["people"][0]["person_id"] == "Émile"
    (search,) = (e for e in client.audit() if (e.key_name, e.action) == ("door", "query"))
    door.review(search.query_id, "drawn-3", confirmed=True)

    # The learnt projection and the installed bundle stay; only the shipped model is replaced.
    (upgrade,) = client.jobs("upgrade")
    assert client.wait(upgrade.job_id).report.versions == ["changed-6"]
    active = {v.version: v.covariate for v in client.versions() if v.active}
    assert active == {"gait-4": "bag", "same-5": None, "changed-6": None}
    assert best_cosine(door, 3) == pytest.approx(0.97, abs=0.01)
    client.enrol("new", photo(5))
    for _ in ("upgraded", "rolled back"):
        for clothes in ("same", "changed"):
            assert door.query(photo(1), clothes=clothes).matches[0].score > 0.99
            assert door.query(photo(5), clothes=clothes).matches[0].score > 0.99
        client.activate("changed-1")
    assert len(door.identify(filmed(*CROSSING)).people) == 2


def test_format_0002_gains_the_tables_for_videos(start, tmp_path):
    data, alembic = shutil.copytree(FORMATS / "0001", tmp_path / "old"), config.Config()
    alembic.set_main_option("script_location", "mien.store:migrations")
    engine = sa.create_engine(f"sqlite:///{data}/mien.db", poolclass=sa.NullPool)
    with engine.begin() as alembic.attributes["connection"]:
        command.upgrade(alembic, "0002")
    assert {"footage", "former_names"} & {*sa.inspect(engine).get_table_names()} == {"former_names"}
    client = start(data).client
    assert [(job.covariate, job.promoted) for job in client.jobs()] == [("bag", True)]
    assert [bool(seen.matches) for seen in client.identify(filmed(*CROSSING)).people] == [True] * 2


RELEASED_CLIENT = """
import sys, mien
from mien.client import Client
url, key, source = sys.argv[1:]
assert mien.__file__.startswith(source)
with Client(url, key) as client:
    client.enrol("ada", "a.png", "walk.npy", camera="door")
    client.enrol("bo", "b.png", box=(0, 0, 128, 256))
    answer = client.query("a.png", top_k=3, clothes="same")
    client.review(answer.query_id, answer.matches[0].person_id, confirmed=True)
    assert client.verify("a.png", "a.png").decision == answer.decision == "match"
    installed = client.install("bundle.zip")
    assert client.query("a.png", clothes="same").model_version == installed.version
    assert client.activate(installed.replaced).active
    job = client.wait(client.start_update("update.zip", "parcel"))
    assert (job.status, client.jobs()[0]) == ("succeeded", job)
    client.rename("bo", "cy")
    client.delete_sample(client.merge("cy", "ada").samples[0].sample_id)
    client.revoke_key(client.create_key("released", "query").name)
    assert client.versions() and client.list_keys() and list(client.audit())
    assert [person.sample_count for person in client.people()] == [3]
    client.delete_person("ada")
"""


def test_the_released_client_still_works(server, tmp_path):
    source = subprocess.run(
        ["git", "archive", RELEASE, "service"], cwd=FORMATS.parents[2], capture_output=True
    )
    if source.returncode:
        pytest.skip("this checkout lacks the release's commit")
    subprocess.run(["tar", "-x"], input=source.stdout, cwd=tmp_path, check=True)
    files = {"a.png": photo(1), "b.png": photo(2), "walk.npy": plain_walk(1, 0)}
    files["update.zip"] = zipped({"ada/1.npy": walk_with_a_parcel(1, 0)})
    write_tree(tmp_path, files | {"bundle.zip": zipped(cell_bundle().to_files())})
    program = [sys.executable, "-c", RELEASED_CLIENT, server.url, KEY, tmp_path]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "service")}
    done = subprocess.run(program, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
