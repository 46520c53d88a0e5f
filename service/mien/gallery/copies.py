"""One file under two ids: most often a slip, or one person enrolled twice."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from mien.store.database import Database, in_chunks
from mien.store.tables import people, samples

MOST_NAMED = 10
_COPY = samples.alias()
_PLACE = sa.func.row_number().over(partition_by=samples.c.id, order_by=_COPY.c.id)
_COPIES = (
    sa.select(samples.c.id, _COPY.c.person, _PLACE.label("place"))
    .join(_COPY, (_COPY.c.digest == samples.c.digest) & (_COPY.c.id != samples.c.id))
    .where(samples.c.id.in_(sa.bindparam("chosen", expanding=True)))
    .subquery()
)
_OWNERS = (
    sa.select(_COPIES.c.id, people.c.name)
    .join(people, people.c.id == _COPIES.c.person)
    .where(_COPIES.c.place <= MOST_NAMED)
    .order_by(_COPIES.c.place)
)


def other_owners(database: Database, sample_ids: Sequence[int]) -> defaultdict[int, list[str]]:
    """Who else has each sample's file."""
    names = defaultdict[int, list[str]](list)
    for chunk in in_chunks(sample_ids):
        for sample, name in database.rows(_OWNERS, chosen=chunk):
            names[sample].append(name)
    return names
