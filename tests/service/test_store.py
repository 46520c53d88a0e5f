"""The store's own behaviour, on both databases."""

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

from mien.core.errors import BadInput, Conflict
from mien.core.observation import Crop, Observation
from mien.core.spaces import SPACES
from mien.demo.drawing import portrait
from mien.embedding.embedder import Embedder
from mien.gallery.enrolment import Enroller, NewSample
from mien.gallery.live import Embedders, LiveGallery
from mien.gallery.people import People
from mien.models.bundle import SHIPPED, Bundle
from mien.settings import Settings
from mien.store import tables
from mien.store.backup import back_up, restore
from mien.store.database import Database
from mien.store.encoding import StoredInput
from mien.updates import switch
from mien.updates.switch import Switcher


def open_store(settings):
    database = Database.open(settings)
    embedders = Embedders(database, 1)
    store = SimpleNamespace(
        settings=settings,
        database=database,
        enroller=Enroller(database, embedders),
        people=People(database),
        switcher=Switcher(database, embedders),
        live=LiveGallery(database, embedders, settings),
    )
    store.switcher.adopt_shipped_models()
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
    return served.index.search(served.embed(observed(person)), 1)[0].score


def other_weights():
    """A real model with another fingerprint, for the `same` space."""
    bundle = Bundle.load(SHIPPED / "changed")
    return replace(
        bundle,
        manifest=bundle.manifest.model_copy(
            update={"role": "same", "kept_classes": (0, 2, 13, 14, 15, 16, 17, 18, 19, 3)}
        ),
    )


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
    first, embed = store.live.current()["same"].version, store.switcher.embed

    def embed_while_people_come_and_go(*arguments):
        embed(*arguments)
        store.enroller.enrol("key", "3", [new(3)])
        store.people.erase("key", "1")

    with monkeypatch.context() as patch:
        patch.setattr(store.switcher, "embed", embed_while_people_come_and_go)
        installed = store.switcher.install("key", other_weights())
    assert installed.replaced == first.name
    assert store.live.current()["same"].version.fingerprint != first.fingerprint
    store.enroller.enrol("key", "4", [new(4)])
    for _ in ("new model", "rolled back"):
        assert [best_score(store, person) > 0.999 for person in (1, 2, 3, 4)] == [
            False,
            True,
            True,
            True,
        ]
        store.switcher.activate("key", first.name)


def test_an_upgrade_with_new_weights_embeds_the_gallery_again(store, tmp_path, monkeypatch):
    store.enroller.enrol("key", "one", [new(1)])
    for space in SPACES:
        (tmp_path / space).mkdir()
        for name, content in (
            (other_weights() if space == "same" else Bundle.load(SHIPPED / space))
            .to_files()
            .items()
        ):
            (tmp_path / space / name).write_bytes(content)
    monkeypatch.setattr(switch, "SHIPPED", tmp_path)
    upgraded = open_store(store.settings)
    assert upgraded.live.current()["same"].version.fingerprint == other_weights().fingerprint
    assert best_score(upgraded, 1) > 0.999


def test_erasure_and_expiry_empty_every_table(store):
    for person in (1, 2):
        sample = store.enroller.enrol("key", str(person), [new(person)])[0][0]
        store.database.note(
            tables.exemplars.insert().values(sample=sample, fingerprint="f", window=0, rank=0)
        )
        upload = {"job": "j", "number": person, "digest": "d", "modality": "image", "content": b"x"}
        store.database.note(
            tables.uploads.insert().values(person=store.people.number(str(person)), **upload)
        )
    store.switcher.install("key", other_weights())
    store.people.erase("key", "1")
    store.people.expire(tables.now() - timedelta(days=1))
    assert count(store, tables.people) == 1
    store.people.expire(tables.now())
    holders = (
        tables.people,
        tables.samples,
        tables.inputs,
        tables.vectors,
        tables.exemplars,
        tables.uploads,
    )
    assert [count(store, table) for table in holders] == [0] * 6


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


@pytest.mark.parametrize("name", [*SPACES, "parser", "finder"])
def test_shipped_models_give_their_reference_outputs(name):
    bundle = Bundle.load(SHIPPED / name)
    assert np.allclose(
        Embedder.checked(bundle, 1).reference_output(), bundle.manifest.reference, atol=0.15
    )
    bundle.manifest.reference.reverse()
    with pytest.raises(BadInput, match="another result"):
        Embedder.checked(bundle, 1)
