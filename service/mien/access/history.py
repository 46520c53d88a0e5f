"""What people, whom the audit log knows by number, are called and were called."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from mien.store.database import Database, Write, in_chunks
from mien.store.tables import former_names, people

_MERGED = former_names.c.number != former_names.c.person


class Name(NamedTuple):
    name: str
    merged_into: str | None = None


def keep_former_name(
    write: Write, entry: int, number: int, name: str, now: int, new_name: str
) -> None:
    """`now` is the same number after a rename, and the person who stays after a merge."""
    run = write.connection.execute
    run(former_names.update().where(former_names.c.person == number).values(person=now))
    row = {"entry": entry, "number": number, "name": name, "person": now, "new_name": new_name}
    run(former_names.insert(), row)


def names_of(database: Database, numbers: Collection[int]) -> dict[int, Name]:
    """Their present names, or the last ones before a merge. The erased have none."""
    names = {}
    merged = sa.select(former_names.c.number, former_names.c.name, people.c.name).join(people)
    for chunk in in_chunks(list(numbers)):
        present = sa.select(people.c.id, people.c.name).where(people.c.id.in_(chunk))
        # Someone's last former name is the one that their merge ended.
        gone = merged.where(_MERGED, former_names.c.number.in_(chunk))
        for number, *name in (
            *database.rows(gone.order_by(former_names.c.entry)),
            *database.rows(present),
        ):
            names[number] = Name(*name)
    return names


def names_at(database: Database, numbers: Collection[int], entry: int) -> dict[int, str]:
    """As they were when this entry of the audit log was made."""
    since = former_names.select().where(
        former_names.c.number.in_(numbers), former_names.c.entry > entry
    )
    ended = database.rows(since.order_by(former_names.c.entry.desc()))
    present = {number: known.name for number, known in names_of(database, numbers).items()}
    return present | {row.number: row.name for row in ended}


def successors(connection: sa.Connection, numbers: Collection[int]) -> dict[int, int]:
    """Each one's own number, or that of whom they were merged into. The erased have none."""
    merged = sa.select(former_names.c.number, former_names.c.person)
    present = sa.select(people.c.id, people.c.id.label("person")).where(people.c.id.in_(numbers))
    found = connection.execute(present.union(merged.where(former_names.c.number.in_(numbers))))
    return {row[0]: row[1] for row in found}


def numbers_of(database: Database, person: int) -> list[int]:
    """Their own, and those of everyone who was merged into them."""
    merged = sa.select(former_names.c.number).where(former_names.c.person == person)
    return [person, *(row.number for row in database.rows(merged))]
