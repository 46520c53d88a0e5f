"""What an answer entitles its key to: the pictures of its matches, and a verdict on them."""

from datetime import timedelta

import sqlalchemy as sa

from mien.access.audit import AuditLog
from mien.access.history import names_at, names_of
from mien.access.keys import Caller
from mien.core.errors import BadInput, Forbidden, NotFound
from mien.store.database import Database
from mien.store.tables import audit, jobs, now, samples, sighting_matches

RECENT, RECENT_ENTRIES = timedelta(hours=1), 200


def check_top_k(caller: Caller, top_k: int, most: int) -> None:
    """A long ranking lists the gallery, which the role `query` may not."""
    if top_k > most and not caller.may("enrol"):
        raise BadInput(
            f"`top_k` is at most {most} for the role 'query'. "
            "Ask for fewer, or raise MIEN_QUERY_ROLE_TOP_K."
        )


def check_may_see(database: Database, caller: Caller, sample: int) -> None:
    if caller.may("enrol"):
        return
    own = audit.select().where(audit.c.key_name == caller.name).order_by(audit.c.id.desc())
    in_a_video = sighting_matches.join(jobs).select().where(sighting_matches.c.sample == sample)
    if not database.row(in_a_video.where(jobs.c.key_name == caller.name).limit(1)) and not any(
        row.action == "query" and row.at > now() - RECENT and sample in row.details["sample_ids"]
        for row in database.rows(own.limit(RECENT_ENTRIES))
    ):
        raise Forbidden(
            "The role 'query' sees only the samples in its own answers of the last hour. "
            "Search again."
        )


def review(log: AuditLog, caller: Caller, query_id: str, name: str, confirmed: bool) -> None:
    database = log.database
    search = audit.select().where(audit.c.query_id == query_id, audit.c.action == "query")
    if (entry := database.row(search)) is None:
        raise NotFound("There is no such query. Give the `query_id` of an earlier search.")
    if entry.key_name != caller.name and not caller.may("admin"):
        raise Forbidden("Only the key that made a query, or an admin's, may review it.")
    # Entries of data format 0001 list only the samples.
    owners = sa.select(samples.c.person).where(samples.c.id.in_(entry.details["sample_ids"]))
    answered = entry.details.get("people") or [row.person for row in database.rows(owners)]
    # The name that the answer gave wins, since another person may have taken it since.
    numbers = {known.name: number for number, known in names_of(database, answered).items()}
    numbers |= {then: number for number, then in names_at(database, answered, entry.id).items()}
    if name not in numbers:
        raise BadInput(f"{name!r} is not in this query's answer. Review one of its `matches`.")
    log.record(caller.name, "confirm" if confirmed else "reject", [numbers[name]], query_id)
