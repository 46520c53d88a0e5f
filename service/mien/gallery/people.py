"""Listing, renaming, merging and erasing people and their samples."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, get_args

import sqlalchemy as sa

from mien.access.audit import record_change
from mien.access.history import keep_former_name
from mien.access.keys import SYSTEM
from mien.core.errors import BadInput, Conflict, NotFound
from mien.core.names import folded
from mien.core.observation import FURTHER
from mien.core.spaces import CUE_OF, modality_of
from mien.schemas import Coverage, Gap, PeoplePage, Person, PersonSummary, SampleInfo, View
from mien.store.database import Database, Write, in_chunks
from mien.store.encoding import StoredInput
from mien.store.tables import inputs, people, samples, uploads
from mien.vision.silhouettes import view_of

_NUMBER_OF = sa.select(people.c.id).where(people.c.name == sa.bindparam("name"))
_NO_SAMPLE = "There is no such sample. GET /gallery/{person_id} lists a person's samples."


def find_person(connection: sa.Connection, name: str) -> int | None:
    number: int | None = connection.scalar(_NUMBER_OF, {"name": name})
    return number


def require_person(connection: sa.Connection, name: str) -> int:
    if (number := find_person(connection, name)) is None:
        raise NotFound(f"Nobody is enrolled as {name!r}. GET /gallery lists who is.")
    return number


def stored_inputs(database: Database, sample_ids: Sequence[int]) -> dict[int, StoredInput]:
    query = sa.select(samples.c.id, samples.c.modality, inputs.c.content, inputs.c.labels).join(
        inputs
    )
    return {
        sample: StoredInput(*stored)
        for chunk in in_chunks(sample_ids)
        for sample, *stored in database.rows(query.where(samples.c.id.in_(chunk)))
    }


def by_person(owned: Iterable[tuple[int, int]]) -> dict[int, list[int]]:
    """Gathers pairs of a person and a sample."""
    gathered = defaultdict[int, list[int]](list)
    for person, sample in owned:
        gathered[person].append(sample)
    return gathered


class People:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._view_of = lru_cache(2**16)(self._read_view)  # a sample never changes

    def number(self, name: str) -> int:
        with self.database.engine.connect() as connection:
            return require_person(connection, name)

    def page(
        self, limit: int, after: str | None = None, containing: str | None = None
    ) -> PeoplePage:
        def of_samples(aggregate: Any, *which: sa.ColumnElement[bool]) -> Any:
            own = samples.c.person == people.c.id
            return sa.select(aggregate).where(own, *which).scalar_subquery()

        first = sa.func.min(samples.c.id)
        query = sa.select(
            people.c.name.label("person_id"),
            of_samples(sa.func.count()).label("sample_count"),
            of_samples(first).label("first_sample_id"),
            of_samples(first, samples.c.modality == "image").label("first_picture_id"),
        )
        count = sa.select(sa.func.count()).select_from(people)
        if after:
            query = query.where(people.c.name > after)
        if containing:
            named = people.c.folded.contains(folded(containing), autoescape=True)
            query, count = query.where(named), count.where(named)
        rows = self.database.rows(query.order_by(people.c.name).limit(limit + 1))
        found = [PersonSummary(**row._asdict()) for row in rows[:limit]]
        return PeoplePage(
            people=found,
            total=self.database.rows(count)[0][0],
            next=found[-1].person_id if len(rows) > limit else None,
        )

    def get(self, name: str) -> Person:
        with self.database.snapshot() as connection:
            own = samples.select().where(samples.c.person == require_person(connection, name))
            rows = connection.execute(own.order_by(samples.c.id)).all()
        numbers, described = {row.digest: row.id for row in rows}, []
        for row in rows:
            digest, further, _ = row.digest.partition(FURTHER)
            first = numbers.get(digest) if further else None
            described.append(SampleInfo(sample_id=row.id, part_of=first, **row._asdict()))
        return Person(person_id=name, samples=described, **dict(self.coverage(name)))

    def coverage(self, name: str) -> Coverage:
        own = sa.select(samples.c.id, samples.c.modality).join(people).where(people.c.name == name)
        rows = self.database.rows(own)
        kinds = {row.modality for row in rows}
        views = set[View | None]()
        for row in rows:
            if row.modality == "gait" and not views >= set(get_args(View)):
                views.add(self._view_of(row.id))
        seen = sorted(view for view in views if view)
        gaps: dict[Gap, bool] = {
            "no_picture": "image" not in kinds,
            "no_walk": "gait" not in kinds,
            "one_view": len(seen) == 1,
        }
        return Coverage(
            cues=[cue for space, cue in CUE_OF.items() if modality_of(space) in kinds],
            views=seen,
            gaps=[gap for gap, is_open in gaps.items() if is_open],
        )

    def _read_view(self, sample: int) -> View | None:
        """None if it was erased just now."""
        stored = stored_inputs(self.database, [sample]).get(sample)
        walk = stored and stored.observation().walk
        return view_of(walk.silhouettes) if walk else None

    def stored_input(self, sample: int) -> StoredInput:
        if not (found := stored_inputs(self.database, [sample])):
            raise NotFound(_NO_SAMPLE)
        return found[sample]

    def rename(self, key_name: str, name: str, new_name: str) -> None:
        with self.database.write() as write:
            person = require_person(write.connection, name)
            if find_person(write.connection, new_name) not in (None, person):
                raise Conflict(
                    f"{new_name!r} is already enrolled. Merge the two, or choose another id."
                )
            renamed = people.update().values(name=new_name, folded=folded(new_name))
            write.connection.execute(renamed.where(people.c.id == person))
            entry = record_change(write, key_name, "rename", person)
            keep_former_name(write, entry, person, name, person, new_name)

    def merge(self, key_name: str, name: str, into: str) -> None:
        if name == into:
            raise BadInput("A person cannot be merged into themselves. Name two people.")
        with self.database.write() as write:
            run = write.connection.execute
            source, target = (require_person(write.connection, n) for n in (name, into))
            already_there = sa.select(samples.c.digest).where(samples.c.person == target)
            own = samples.c.person == source
            write.changed(moved := _sample_ids(write, own))
            dropped = _sample_ids(write, twice := own & samples.c.digest.in_(already_there))
            run(samples.delete().where(twice))
            for table in (samples, uploads):
                run(table.update().where(table.c.person == source).values(person=target))
            entry = record_change(
                write, key_name, "merge", target, sample_ids=moved, dropped_as_copies=dropped
            )
            keep_former_name(write, entry, source, name, target, into)
            run(people.delete().where(people.c.id == source))
        self.database.scrub()

    def erase(self, key_name: str, name: str) -> None:
        with self.database.write() as write:
            person = require_person(write.connection, name)
            erased = _erase_samples(write, samples.c.person == person)[person]
            record_change(write, key_name, "delete person", person, sample_ids=erased)
        self.database.scrub()

    def erase_sample(self, key_name: str, sample: int) -> None:
        """A video's first sample takes the others that it gave."""
        with self.database.write() as write:
            row = write.connection.execute(samples.select().where(samples.c.id == sample)).first()
            if row is None:
                raise NotFound(_NO_SAMPLE)
            further = samples.c.digest.startswith(row.digest + FURTHER, autoescape=True)
            own = (samples.c.person == row.person) & ((samples.c.id == sample) | further)
            erased = _erase_samples(write, own)[row.person]
            record_change(write, key_name, "delete sample", row.person, sample_ids=erased)
        self.database.scrub()

    def expire(self, older_than: datetime) -> None:
        due = sa.select(samples.c.id).where(samples.c.created_at < older_than).limit(500)
        while expired := [row.id for row in self.database.rows(due)]:
            with self.database.write() as write:
                for person, erased in _erase_samples(write, samples.c.id.in_(expired)).items():
                    record_change(write, SYSTEM, "expire", person, sample_ids=erased)


def _sample_ids(write: Write, which: sa.ColumnElement[bool]) -> list[int]:
    return list(write.connection.scalars(sa.select(samples.c.id).where(which)))


def _erase_samples(write: Write, which: sa.ColumnElement[bool]) -> dict[int, list[int]]:
    """By person. Each goes with their last sample. The tables' references take the rest."""
    gone = write.connection.execute(
        samples.delete().where(which).returning(samples.c.id, samples.c.person)
    ).all()
    write.changed(row.id for row in gone)
    has_samples = sa.exists().where(samples.c.person == people.c.id)
    write.connection.execute(
        people.delete().where(people.c.id.in_({row.person for row in gone}), ~has_samples)
    )
    return by_person((row.person, row.id) for row in gone)
