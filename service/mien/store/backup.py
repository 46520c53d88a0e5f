"""A backup is one SQLite file, whichever database it came from or goes into."""

import tempfile
from contextlib import closing
from pathlib import Path
from shutil import copyfile

import sqlalchemy as sa

from mien.core.errors import BadInput, Conflict
from mien.store import tables
from mien.store.database import Database

# Videos and their results must not outlive their expiry in a backup.
_NOT_COPIED = (
    tables.changes,
    tables.workers,
    tables.footage,
    tables.sightings,
    tables.sighting_matches,
)


def back_up(database: Database, file: Path) -> None:
    """Safe while the service runs. The file appears whole or not at all."""
    if file.exists():
        raise Conflict(f"{file} exists. Choose another name.")
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        partial = Path(folder) / "backup"
        with closing(Database.at(partial)) as copy:
            _copy(database, copy)
        partial.replace(file)


def restore(file: Path, database: Database, scratch: Path) -> None:
    if any(database.row(table.select().limit(1)) for table in (tables.people, tables.audit)):
        raise Conflict(
            "This database is in use. Restore into a new data folder or an empty database."
        )
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        copyfile(file, working := Path(folder) / "backup")  # opening it may migrate it
        try:
            with closing(Database.at(working)) as source:
                if not source.row(tables.state.select().where(tables.state.c.revision > 0)):
                    raise BadInput(f"{file} holds no Mien data. Give a file made by `mien backup`.")
                _copy(source, database)
        except sa.exc.DatabaseError as error:
            raise BadInput(
                f"{file} could not be restored ({error.orig}). Nothing was changed."
            ) from error


def _copy(source: Database, target: Database) -> None:
    with source.snapshot() as reader, target.write() as write:
        for table in tables.metadata.sorted_tables:
            write.connection.execute(table.delete())
            if table in _NOT_COPIED:
                continue
            kept = table.c.kind != "identify" if table is tables.jobs else sa.true()
            for rows in (
                reader.execute(table.select().where(kept).execution_options(yield_per=200))
                .mappings()
                .partitions()
            ):
                write.connection.execute(table.insert(), [dict(row) for row in rows])
        if not target.is_sqlite:
            write.connection.execute(sa.text("SELECT setval('audit_id_seq', max(id)) FROM audit"))
