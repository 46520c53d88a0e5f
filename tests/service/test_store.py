"""The store's own behaviour, on both databases."""

import io
import random
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mien.access.keys import Keys
from mien.core.errors import BadInput, Conflict, Unauthorized
from mien.core.observation import Crop, Observation
from mien.core.spaces import SPACES
from mien.core.vectors import unit
from mien.demo.drawing import portrait
from mien.embedding.embedder import Embedder
from mien.gallery.bundles import drop_unused_bundles
from mien.gallery.enrolment import Enroller, NewSample
from mien.gallery.live import Embedders, LiveGallery
from mien.gallery.people import People
from mien.models.bundle import SHIPPED, Bundle
from mien.models.card import write_bundle
from mien.models.reference import checked_session, reference_picture, reference_values
from mien.settings import Settings
from mien.store import tables
from mien.store.backup import back_up, restore
from mien.store.database import Database
from mien.store.encoding import StoredInput
from mien.updates import installing, switch
from mien.updates.runner import JobRunner
from mien.updates.submission import submit_update
from mien.updates.uploads import checked_archive
from mien.vision.intake import Intake
from tests.support.bundles import cell_bundle
from tests.support.files import walk, zipped


def open_store(settings):
    database = Database.open(settings)
    embedders = Embedders(database, 1)
    store = SimpleNamespace(
        settings=settings,
        database=database,
        enroller=Enroller(database, embedders),
        people=People(database),
        runner=JobRunner(database, embedders, settings),
        live=LiveGallery(database, embedders, settings),
    )
    installing.adopt_shipped_models(database)
    store.live.current()
    return store


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    url = (
        request.getfixturevalue("postgres").new_database()
        if request.param == "postgresql"
        else None
    )
    store = open_store(Settings(data=tmp_path / "data", database_url=url))
    yield store
    store.database.close()


def observed(person):
    return Observation(crops=(Crop(portrait(person)),))


def new(person):
    return NewSample(StoredInput.of(observed(person)), f"digest {person}")


def best_score(store, person, space="same"):
    served = store.live.current()[space]
    return served.index.nearest(served.embed(observed(person)), 1).scores[0]


def run(store, job_id):
    store.runner.run(job_id)
    return store.runner.jobs.get(job_id)


def install(store, bundle, force=True):
    return run(store, installing.submit_install(store.database, "key", bundle, force))


def activate(store, name):
    return run(store, installing.submit_activation(store.database, "key", name))


def count(store, table):
    return store.database.rows(sa.select(sa.func.count()).select_from(table))[0][0]


def test_migrations_give_the_declared_tables(store):
    with store.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_newer_format_is_refused(store):
    store.database.note(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match="newer Mien"):
        Database.open(store.settings)


def test_a_failing_enrolment_leaves_nothing(store):
    with pytest.raises(sa.exc.IntegrityError):
        store.enroller.enrol("key", "one", [new(1), replace(new(2), digest=None)])
    assert [
        count(store, table)
        for table in (tables.people, tables.samples, tables.vectors, tables.changes)
    ] == [0] * 4


def test_another_process_sees_each_write_at_once(store):
    other = open_store(store.settings)
    store.enroller.enrol("key", "one", [new(1)])
    assert best_score(other, 1) > 0.999
    store.people.erase("key", "one")
    assert other.live.current()["same"].index.samples == 0


def test_changes_made_during_a_switch_survive_it_and_a_rollback(store, monkeypatch):
    for person in (1, 2):
        store.enroller.enrol("key", str(person), [new(person)])
    first = store.live.current()["same"].version

    def prepare_while_people_come_and_go(*_):
        store.enroller.enrol("key", "3", [new(3)])
        assert len(store.live.prepare()) == 1
        store.enroller.enrol("key", "4", [new(4)])
        store.people.erase("key", "1")
        assert store.live.current()["same"].version == first
        # From here on, a query that had to build an index would fail.
        patch.setattr(store.live, "_build", None)
        return True

    with monkeypatch.context() as patch:
        patch.setattr(switch, "all_servers_prepared", prepare_while_people_come_and_go)
        job = install(store, cell_bundle())
        assert [store.live.current()["same"].version.name] == job.report.versions
    store.enroller.enrol("key", "5", [new(5)])
    for _ in ("new model", "rolled back"):
        assert [p for p in range(1, 6) if best_score(store, p) > 0.999] == [2, 3, 4, 5]
        activate(store, first.name)


def test_new_shipped_weights_are_a_job_while_the_old_ones_serve(store, tmp_path, monkeypatch):
    store.enroller.enrol("key", "one", [new(1)])
    for space in SPACES:
        write_bundle(
            cell_bundle() if space == "same" else Bundle.load(SHIPPED / space), tmp_path / space
        )
    monkeypatch.setattr(installing, "SHIPPED", tmp_path)
    upgraded, _ = open_store(store.settings), open_store(store.settings)  # two replicas start
    (job,) = upgraded.runner.jobs.newest(9)
    assert (job.kind, upgraded.live.current()["same"].version.name) == ("upgrade", "same-2")
    assert run(upgraded, job.job_id).promoted
    assert upgraded.live.current()["same"].version.fingerprint == cell_bundle().fingerprint
    assert best_score(upgraded, 1) > 0.999
    activate(upgraded, "same-2")
    assert open_store(store.settings).runner.jobs.with_work_left() == []


@pytest.mark.parametrize("format", [1, 2])
def test_other_input_settings_are_another_model_and_a_rollback_is_whole(store, format):
    store.enroller.enrol("key", "one", [new(1)])
    first = install(store, cell_bundle("changed", cdm=True, format=format)).report.versions[0]
    for change in ({"clothes_chance": 0.99}, {"blank": (255, 0, 0)}, {"input_size": (32, 16)}):
        assert install(store, cell_bundle("changed", cdm=True, format=format, **change)).promoted
        assert best_score(store, 1, "changed") > 0.9999
    assert len({row.fingerprint for row in store.database.rows(tables.versions.select())}) == 7
    activate(store, first)
    assert best_score(open_store(store.settings), 1, "changed") > 0.9999


def test_a_cancelled_switch_leaves_nothing_behind(store, monkeypatch):
    store.enroller.enrol("key", "one", [new(1)])
    kept = (tables.vectors, tables.bundle_files, tables.versions, tables.upcoming)
    before = [count(store, table) for table in kept]

    def cancel(_, job_id):
        drop_unused_bundles(store.database)
        assert count(store, tables.vectors) == before[0] + 1
        return store.runner.jobs.cancel("key", job_id)

    monkeypatch.setattr(switch, "all_servers_prepared", cancel)
    assert install(store, cell_bundle()).status == "cancelled"
    drop_unused_bundles(store.database)
    assert [count(store, table) for table in kept] == before


def test_people_are_found_whatever_the_case_or_accent(store):
    for name in ("Émile", "STRAẞE", "Łukasz", "x.y"):
        store.enroller.enrol("key", name, [new(1)])
    store.people.rename("key", "x.y", "Иван.")
    found = [
        [person.person_id for person in store.people.page(9, containing=text).people]
        for text in ("émile", "EMI", "strasse", "luk", "иВАН", ".")
    ]
    assert found == [["Émile"], ["Émile"], ["STRAẞE"], ["Łukasz"], ["Иван."], ["Иван."]]


@pytest.mark.parametrize("meanwhile", ["merge", "erase"])
def test_an_update_follows_people_who_change_while_it_is_checked(store, meanwhile):
    for person, name in enumerate("abc"):
        store.enroller.enrol("key", name, [new(person)])
    file = io.BytesIO(zipped({"a/1.npy": walk(1), "c/1.npy": walk(2)}))
    with checked_archive(file, "update", Intake(store.settings), store.database) as archive:
        store.people.merge("key", "a", "b") if meanwhile == "merge" else store.people.erase(
            "key", "a"
        )
        job_id = submit_update(store.database, "key", "coat", "metric", archive, "digest")
    store.runner.enrol(job_id)
    job, expected = run(store, job_id), ["b", "c"] if meanwhile == "merge" else ["c"]
    assert ([person.person_id for person in job.people], job.samples) == (expected, len(expected))


def test_a_change_by_a_key_that_was_just_revoked_is_undone(store):
    keys = Keys(store.database)
    keys.create("admin", "old", "admin")
    keys.revoke("old", "old")
    with pytest.raises(Unauthorized):
        keys.create("old", "minted", "admin")
    assert [key.name for key in keys.all()] == ["old"]


def test_erasure_and_expiry_empty_every_table(store):
    for person in (1, 2):
        sample = store.enroller.enrol("key", str(person), [new(person)])[0][0]
        store.database.note(
            tables.job_samples.insert().values(job="j", number=person, sample=sample)
        )
        upload = {"job": "j", "number": person, "digest": "d", "modality": "image", "content": b"x"}
        store.database.note(
            tables.uploads.insert().values(person=store.people.number(str(person)), **upload)
        )
    install(store, cell_bundle())
    store.people.rename("key", "2", "two")
    store.people.erase("key", "1")
    store.people.expire(tables.now() - timedelta(days=1))
    assert count(store, tables.people) == 1
    store.people.expire(tables.now())
    holders = (
        tables.people,
        tables.samples,
        tables.inputs,
        tables.vectors,
        tables.uploads,
        tables.former_names,
        tables.job_samples,
    )
    assert [count(store, table) for table in holders] == [0] * len(holders)


def test_erased_bytes_leave_the_files(tmp_path):
    store, dice = open_store(Settings(data=tmp_path)), random.Random(0)
    fingerprints = [served.version.fingerprint for served in store.live.current().values()]
    traces = {}
    for _ in range(600):  # enough for SQLite to move rows between pages
        name, content, vector = (
            dice.randbytes(dice.randrange(10, 60)).hex(),
            dice.randbytes(dice.randrange(50, 6000)),
            dice.randbytes(1024),
        )
        sample = NewSample(
            StoredInput("image", content), "digest", vectors=dict.fromkeys(fingerprints, vector)
        )
        store.enroller.enrol("key", name, [sample])
        traces[name] = name.encode(), content[:24], vector[:24]
    erased = dice.sample(sorted(traces), 400)
    for name in erased:
        store.people.erase("key", name)
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert next(name for name in traces if name not in erased).encode() in stored
    assert [
        (name, kind)
        for name in erased[::2]
        for kind, trace in enumerate(traces[name])
        if trace in stored
    ] == []


def test_a_backup_restores_into_either_database(store, tmp_path):
    source = open_store(Settings(data=tmp_path / "source"))
    source.enroller.enrol("key", "one", [new(1), new(2)])
    back_up(source.database, backup := tmp_path / "backup.db")
    empty = Settings(data=tmp_path / "empty", database_url=store.settings.database_url)
    store.database.note(tables.audit.delete())
    restore(backup, Database.open(empty), tmp_path)
    restored = open_store(empty)
    assert restored.people.get("one") == source.people.get("one")
    assert restored.enroller.enrol("key", "two", [new(3)]) == [(3, True)]
    assert best_score(restored, 2) > 0.999
    with pytest.raises(Conflict, match="in use"):
        restore(backup, restored.database, tmp_path)
    back_up(restored.database, again := tmp_path / "again.db")
    with closing(sqlite3.connect(again)) as copy:
        assert copy.execute("SELECT count(*) FROM inputs").fetchone() == (3,)


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_only_a_backup_restores(tmp_path, content):
    (file := tmp_path / "file").write_bytes(content)
    with pytest.raises(BadInput):
        restore(file, Database.open(Settings(data=tmp_path / "data")), tmp_path)


@pytest.mark.parametrize("name", [*SPACES, "parser", "detector"])
def test_shipped_models_give_their_reference_outputs(name):
    bundle = Bundle.load(SHIPPED / name)

    def output():
        if name in SPACES:
            return Embedder.checked(bundle, 1).reference_output()
        maps = checked_session(bundle, 1).run(pixels=reference_picture(bundle.manifest)[None])
        return reference_values(bundle.manifest, unit(maps[0]))

    # A tenth of its length leaves room for other processors' int8 kernels.
    reference = np.array(bundle.manifest.reference)
    assert np.linalg.norm(output() - reference) < 0.1 * np.linalg.norm(reference)
    bundle.manifest.reference.reverse()
    with pytest.raises(BadInput, match="another result"):
        output()
