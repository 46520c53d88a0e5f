"""A video's result. It points at samples and holds no name, so it follows renames and erasure."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

import sqlalchemy as sa

from mien.access.audit import record_change
from mien.access.keys import Caller
from mien.core.errors import NotFound
from mien.identification.footage import erase_footage
from mien.schemas import Identification, Match, Sighting
from mien.store.database import Database, Row
from mien.store.tables import jobs, people, samples, sighting_matches, sightings

_IS_VIDEO = jobs.c.kind == "identify"
_DESCRIBED = {"query_id", "cues", "threshold", "box", "start", "end", "time", "frames"}


def store_sighting(connection: sa.Connection, job_id: str, number: int, sighting: Sighting) -> None:
    own, fields = {"job": job_id, "number": number}, sighting.model_dump(mode="json")
    described = {name: fields[name] for name in _DESCRIBED}
    row = {"reason": sighting.reason, "described": described, "path": fields["path"]}
    connection.execute(sightings.insert(), own | row)
    for place, match in enumerate(sighting.matches):  # unless it was erased just now
        values = (*own.values(), place, match.score)
        ranked = sa.select(*map(sa.literal, values), samples.c.id)
        connection.execute(
            sighting_matches.insert().from_select(
                (*own, "place", "score", "sample"), ranked.where(samples.c.id == match.sample_id)
            )
        )


def numbered_sightings(
    connection: sa.Connection, job_id: str, with_paths: bool = True
) -> Iterator[tuple[Sighting, list[int]]]:
    """Each with the numbers of the people in its matches."""
    named = sa.select(sighting_matches, samples.c.person, people.c.name).select_from(
        sighting_matches.join(samples).join(people)
    )
    ranked = defaultdict[int, dict[int, Row]](dict)
    own = named.where(sighting_matches.c.job == job_id).order_by(sighting_matches.c.place)
    for match in connection.execute(own):
        ranked[match.number].setdefault(match.person, match)  # two may have been merged
    columns = (column for column in sightings.c if with_paths or column.name != "path")
    for row in connection.execute(sa.select(*columns).where(sightings.c.job == job_id)).all():
        found, reason = list(ranked[row.number].values()), row.reason
        if not reason and not (found and found[0].place == 0):  # the match was erased
            reason = "below_threshold" if found else "nothing_to_compare"
        sighting = Sighting(
            **row.described,
            decision="unknown" if reason else "match",
            reason=reason,
            matches=[Match(person_id=m.name, score=m.score, sample_id=m.sample) for m in found],
            path=row.path if with_paths else None,
        )
        if reason not in (None, "ambiguous"):
            sighting.cues = []
        yield sighting, [match.person for match in found]


def _own_job(connection: sa.Connection, caller: Caller, job_id: str) -> Row:
    row = connection.execute(jobs.select().where(jobs.c.id == job_id, _IS_VIDEO)).first()
    if row is None or (row.key_name != caller.name and not caller.may("admin")):
        raise NotFound("This key has no such job. Its result may have expired or been deleted.")
    return row


def read_result(database: Database, caller: Caller, job_id: str) -> Identification:
    with database.snapshot() as connection:
        job = _own_job(connection, caller, job_id)
        found = numbered_sightings(connection, job_id) if job.status == "succeeded" else ()
        return Identification(
            **job._asdict() | job.request | job.result,
            people=sorted((sighting for sighting, _ in found), key=lambda s: (s.start, s.box)),
        )


def delete_result(database: Database, caller: Caller, job_id: str) -> None:
    """A running job stops when it finds its record gone."""
    with database.write() as write:
        _own_job(write.connection, caller, job_id)
        write.connection.execute(jobs.delete().where(jobs.c.id == job_id))
        record_change(write, caller.name, "delete identify", job_id=job_id)
    erase_footage(database, job_id)


def expire_results(database: Database, ended_before: datetime) -> None:
    database.note(jobs.delete().where(_IS_VIDEO, jobs.c.ended_at < ended_before))
