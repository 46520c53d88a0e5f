"""Connections, transactions and migrations, for SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command, config, migration, script
from fasteners import InterProcessLock

from mien.core.errors import BadInput, Conflict
from mien.settings import Settings
from mien.store import tables

DATABASE_FILE = "mien.db"
LOCK_WAIT_SECONDS = 30
# On PostgreSQL, the writer in the way may be a frozen replica. The server ends its transaction.
SHARED_LOCK_WAIT_SECONDS, IDLE_TRANSACTION_SECONDS = 3, 15
# The database is busy or away, and the same call may succeed later.
TRANSIENT_ERRORS = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)
_MIGRATION_LOCK = 0x6D69656E
_NEXT_REVISION = (
    tables.state.update()
    .values(revision=tables.state.c.revision + 1)
    .returning(tables.state.c.revision)
)

Row = sa.Row[*tuple[Any, ...]]


def in_chunks[Item](items: Sequence[Item], size: int = 500) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


@dataclass(frozen=True)
class Write:
    connection: sa.Connection
    revision: int
    changed_samples: set[int] = field(default_factory=set)

    def changed(self, samples: Iterable[int]) -> None:
        self.changed_samples.update(samples)

    def next_number(self, counter: sa.Column[int]) -> int:
        step = tables.state.update().values({counter: counter + 1}).returning(counter)
        return self.connection.execute(step).scalar_one()


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.url, self.is_sqlite = url, url.get_backend_name() == "sqlite"
        self.engine = self._engine("FULL")
        # A search's log entry survives a killed process without waiting for the disk.
        self._log_engine = self._engine("NORMAL") if self.is_sqlite else self.engine
        self._writer = threading.Lock()  # SQLite's own waiting sleeps in long steps
        self._migrate()

    @classmethod
    def open(cls, settings: Settings) -> Database:
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        if settings.database_url is None:
            return cls.at(settings.data / DATABASE_FILE)
        return cls(_postgres_url(settings.database_url.get_secret_value()))

    @classmethod
    def at(cls, file: Path) -> Database:
        if not file.exists():  # touching an open SQLite file would drop this process's locks on it
            file.touch(mode=0o600)
        return cls(sa.URL.create("sqlite", database=str(file.resolve())))

    def close(self) -> None:
        self._log_engine.dispose()
        self.engine.dispose()

    def rows(self, query: sa.Executable, **parameters: Any) -> Sequence[Row]:
        with self.engine.connect() as connection:
            return connection.execute(query, parameters).all()

    def row(self, query: sa.Executable, **parameters: Any) -> Row | None:
        return next(iter(self.rows(query, **parameters)), None)

    @contextmanager
    def write(self) -> Iterator[Write]:
        """All or nothing, durable on exit, and one at a time across all processes."""
        with self._turn(), self.engine.begin() as connection:
            write = Write(connection, connection.execute(_NEXT_REVISION).scalar_one())
            yield write
            if log := [{"revision": write.revision, "sample": n} for n in write.changed_samples]:
                connection.execute(tables.changes.insert(), log)

    @contextmanager
    def noting(self) -> Iterator[sa.Connection]:
        """A transaction that changes neither the gallery nor a model."""
        with self._turn() if self.is_sqlite else nullcontext(), self._log_engine.begin() as noted:
            yield noted

    def note(self, statement: sa.Executable, **parameters: Any) -> None:
        with self.noting() as connection:
            connection.execute(statement, parameters)

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Every read sees the same moment, while writers go on."""
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield connection

    def scrub(self) -> None:
        """Empty SQLite's write-ahead log of deleted rows. A long reader defers it."""
        if not self.is_sqlite:
            return
        with self._turn(), self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 500")
            try:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")

    @contextmanager
    def _turn(self) -> Iterator[None]:
        patience = LOCK_WAIT_SECONDS if self.is_sqlite else SHARED_LOCK_WAIT_SECONDS
        if not self._writer.acquire(timeout=patience):
            raise sa.exc.TimeoutError("other writers kept the database busy")
        try:
            yield
        finally:
            self._writer.release()

    def _engine(self, synchronous: str) -> sa.Engine:
        # Parameters are names and pictures, which must not reach a log through an error message.
        make = partial(sa.create_engine, self.url, hide_parameters=True, max_overflow=20)
        if not self.is_sqlite:
            engine = make(pool_pre_ping=True, connect_args={"connect_timeout": 5})
            sa.event.listen(engine, "connect", _set_timeouts)
            return engine
        engine = make(connect_args={"timeout": LOCK_WAIT_SECONDS})

        @sa.event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            pragmas = "journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON", "temp_store=MEMORY"
            for pragma in (*pragmas, f"synchronous={synchronous}"):
                connection.execute(f"PRAGMA {pragma}")

        return engine

    def _migrate(self) -> None:
        alembic = config.Config()
        alembic.set_main_option("script_location", "mien.store:migrations")
        known = [
            step.revision for step in script.ScriptDirectory.from_config(alembic).walk_revisions()
        ]
        with self.engine.begin() as connection:
            lock = (
                "BEGIN IMMEDIATE"
                if self.is_sqlite
                else f"SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"
            )
            connection.exec_driver_sql(lock)
            current = migration.MigrationContext.configure(connection).get_current_revision()
            if current is not None and current not in known:
                raise Conflict(
                    f"This data was written by a newer Mien (format {current}). Upgrade Mien."
                )
            if current != known[0]:
                alembic.attributes["connection"] = connection
                command.upgrade(alembic, "head")


def _postgres_url(text: str) -> sa.URL:
    """Read by libpq, which knows more forms than SQLAlchemy: several hosts, for one."""
    scheme, _, rest = text.partition("://")
    if not scheme.startswith("postgres"):
        raise BadInput("MIEN_DATABASE_URL must start with postgresql://. Unset it for SQLite.")
    try:
        import psycopg
    except ModuleNotFoundError as error:
        raise BadInput("PostgreSQL needs Mien's `postgres` extra. Install it.") from error
    try:
        parts: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(f"postgresql://{rest}")
    except psycopg.ProgrammingError:  # its message may quote the password
        raise BadInput(
            "MIEN_DATABASE_URL is not a PostgreSQL URL. Percent-encode the password, as in "
            "postgresql://user:password@host1:5432,host2:5432/mien."
        ) from None
    if (hosts := parts.get("host", "").count(",") + 1) > 1:  # SQLAlchemy wants a port for each
        ports = (parts.get("port", "").split(",") * hosts)[:hosts]
        parts["port"] = ",".join(port or "5432" for port in ports)
    user, password, name = (parts.pop(key, None) for key in ("user", "password", "dbname"))
    return sa.URL.create("postgresql+psycopg", user, password, database=name, query=parts)


def _set_timeouts(connection: Any, _: object) -> None:
    connection.execute(f"SET lock_timeout = '{SHARED_LOCK_WAIT_SECONDS}s'")
    connection.execute(f"SET idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_SECONDS}s'")
    connection.commit()


@contextmanager
def locked_database(settings: Settings, role: str = "server") -> Iterator[Database]:
    """The data folder's database, with no other process in this role on that folder."""
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = InterProcessLock(settings.data / f"{role}.lock")
    if not lock.acquire(blocking=False):
        raise Conflict(f"Another Mien {role} holds {settings.data}. Stop it, or change --data.")
    try:
        with closing(Database.open(settings)) as database:
            yield database
    finally:
        lock.release()
