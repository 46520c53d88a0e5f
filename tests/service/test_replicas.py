import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import sqlalchemy as sa

from mien.settings import Settings
from mien.store.database import Database
from tests.support.bundles import cell_bundle
from tests.support.covariates import enrol_everyone, parcels, plain_walk
from tests.support.files import photo, zipped
from tests.support.server import free_port


def test_replicas_share_everything_and_outlive_each_other_and_the_database(start, postgres):
    url = postgres.new_database()
    first, second = (
        start(database_url=url),
        start(database_url=url.replace("@", f"@127.0.0.1:{free_port()},")),
    )
    for person, (writer, reader) in enumerate([(first, second), (second, first)] * 3):
        writer.client.enrol("seen", photo(person))
        assert reader.client.query(photo(person)).matches[0].score > 0.999
        writer.client.delete_person("seen")
        assert not reader.client.query(photo(person)).matches

    enrol_everyone(first.client)
    second.kill()  # so that the job is the first one's
    job_id = first.client.start_update(parcels(), "parcel")
    first.kill_during(job_id)
    with psycopg.connect(url) as connection:  # spares the wait for both to count as dead
        connection.execute("UPDATE workers SET seen_at = '2000-01-01'")
    job = second.start().client.wait(job_id)
    assert job.promoted

    postgres.stop()
    refused = second.http.post("/query", files={"file": plain_walk(0, 0)})
    postgres.start()
    assert (refused.status_code, "retry-after" in refused.headers) == (503, True)
    for replica in (second, first.start()):
        answer = replica.client.query(plain_walk(0, 0))
        assert ([answer.model_version], answer.matches[0].person_id) == (job.report.versions, "p0")
    assert second.client.wait(second.client.start_update(parcels(2), "again")).status == "succeeded"

    installed = first.client.install(zipped(cell_bundle().to_files())).version
    assert second.client.query(photo(1), clothes="same").model_version == installed
    assert all(
        json.loads(line)
        for line in second.log.read_text().splitlines()
        if "Mien serves" not in line
    )


def test_a_writer_frozen_elsewhere_stops_no_query(start, postgres):
    server = start(database_url=(url := postgres.new_database()))
    server.client.enrol("one", photo(1))

    def enrol(person):
        return server.http.post("/gallery", data={"person_id": person}, files={"file": photo(2)})

    with psycopg.connect(url) as frozen, ThreadPoolExecutor(12) as pool:
        frozen.execute("UPDATE state SET revision = revision + 1")
        writes = pool.map(enrol, range(12))
        assert server.client.query(photo(1)).matches
        assert server.http.get("/readyz").is_success
        assert {(r.status_code, r.headers["retry-after"]) for r in writes} == {(503, "5")}
    assert enrol("two").status_code == 201
    with closing(Database.open(Settings(data=server.data, database_url=url))) as database:
        assert database.rows(sa.text("SHOW idle_in_transaction_session_timeout"))[0][0] == "15s"


def test_the_queues_errors_are_logged_as_json():
    program = """from mien.logs import configure_logs; from dbos import DBOS
configure_logs()
DBOS(config={"name": "mien", "system_database_url": "sqlite://", "log_level": "ERROR"})
DBOS.logger.error("lost")"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert json.loads(done.stderr)["message"] == "lost"
