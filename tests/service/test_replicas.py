from tests.support.covariates import enrol_everyone, parcels, plain_walk
from tests.support.files import photo
from tests.support.server import eventually


def test_replicas_share_everything_and_outlive_each_other_and_the_database(start, postgres):
    url = postgres.new_database()
    first, second = start(database_url=url), start(database_url=url)
    for person, (writer, reader) in enumerate([(first, second), (second, first)] * 3):
        writer.client.enrol("seen", photo(person))
        assert reader.client.query(photo(person)).matches[0].score > 0.999
        writer.client.delete_person("seen")
        assert not reader.client.query(photo(person)).matches

    enrol_everyone(first.client)
    job_id = first.client.start_update(parcels(), "parcel")
    eventually(lambda: first.client.job(job_id).status != "queued")
    first.kill()
    job = second.client.wait(job_id)
    assert job.promoted

    postgres.stop()
    refused = second.http.post("/query", files={"file": plain_walk(0, 0)})
    postgres.start()
    assert (refused.status_code, "retry-after" in refused.headers) == (503, True)
    for replica in (second, first.start()):
        answer = replica.client.query(plain_walk(0, 0))
        assert ([answer.model_version], answer.matches[0].person_id) == (job.report.versions, "p0")
    assert second.client.wait(second.client.start_update(parcels(2), "again")).status == "succeeded"
