"""API keys. Only their hashes are stored."""

import secrets
from dataclasses import dataclass

import sqlalchemy as sa

from mien.access.audit import record_change
from mien.core.errors import Conflict, NotFound
from mien.models.bundle import sha256
from mien.schemas import Key, NewKey, Role
from mien.store.database import Database
from mien.store.tables import keys, now

ADMIN = "admin"
SYSTEM = "system"  # the audit log's name for what the service does by itself
_RANK: dict[Role, int] = {"query": 0, "enrol": 1, "admin": 2}
_BY_HASH = sa.select(keys.c.name, keys.c.role).where(
    keys.c.sha256 == sa.bindparam("digest"), keys.c.revoked_at.is_(None)
)


def new_secret() -> str:
    return "mien_" + secrets.token_urlsafe(32)


@dataclass(frozen=True)
class Caller:
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return _RANK[self.role] >= _RANK[role]


class Keys:
    def __init__(self, database: Database) -> None:
        self.database = database

    def caller(self, secret: bytes) -> Caller | None:
        row = self.database.row(_BY_HASH, digest=sha256(secret))
        return Caller(row.name, row.role) if row else None

    def create(self, key_name: str, name: str, role: Role) -> NewKey:
        secret = new_secret()
        with self.database.write() as write:
            taken = write.connection.scalar(sa.select(keys.c.name).where(keys.c.name == name))
            if taken or name in (ADMIN, SYSTEM):
                raise Conflict(f"The key name {name!r} was used before. Choose another.")
            values = keys.insert().values(name=name, role=role, sha256=sha256(secret.encode()))
            row = write.connection.execute(values.returning(keys)).one()
            record_change(write, key_name, "create key", name=name, role=role)
        return NewKey(**row._asdict(), key=secret)

    def revoke(self, key_name: str, name: str) -> None:
        with self.database.write() as write:
            record_change(write, key_name, "revoke key", name=name)  # first: it may be their own
            revoked = keys.update().where(keys.c.name == name, keys.c.revoked_at.is_(None))
            if not write.connection.execute(revoked.values(revoked_at=now())).rowcount:
                raise NotFound(f"There is no live key named {name!r}. GET /keys lists them.")

    def all(self) -> list[Key]:
        return [
            Key(**row._asdict()) for row in self.database.rows(keys.select().order_by(keys.c.name))
        ]
