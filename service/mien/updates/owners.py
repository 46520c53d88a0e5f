"""Whose samples the folders of an update's archive hold. What could be read two ways is refused."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import PurePosixPath

import sqlalchemy as sa

from mien.core.errors import BadInput
from mien.core.names import normalised
from mien.gallery.people import find_person
from mien.media.archives import Entry

MOST_NAMED = 20
Folder = PurePosixPath
Find = Callable[[str], int | None]


def owners_of(entries: Sequence[Entry], connection: sa.Connection) -> dict[Folder, int]:
    """The person of each folder that holds files: <person_id>/..., within at most one wrapper."""
    if not entries:
        raise BadInput("it holds no samples. Pack one folder per person: <person_id>/<sample>.")
    find: Find = cache(partial(_find, connection))
    folders = list(dict.fromkeys(entry.path.parent for entry in entries))
    tops = {folder.parts[:1] for folder in folders}
    depths = (0, 1) if len(tops) == 1 else (0,)
    readings = [{folder: _named(folder.parts[d:], find) for folder in folders} for d in depths]
    for folder in folders:
        names = {name: person for reading in readings for name, person in reading[folder].items()}
        if len(set(names.values())) > 1:
            raise BadInput(
                f"it is ambiguous whose samples {folder}/ holds: {_listed(sorted(names))} are each "
                "enrolled. Put each person's files straight into their folder, and rename any "
                "other folder, or id, that reads as a person's.",
                ambiguous_people=sorted(names),
            )
    # In 110/090/a.npy, with only 090 enrolled, 110 is far likelier a person than a wrapper.
    inner = {folder.parts[1] for folder in folders if len(folder.parts) > 1}
    wrapped = (
        len(depths) == 2
        and not any(readings[0].values())
        and not any(_numbered_alike(folders[0].parts[0], name) for name in inner)
    )
    reading = readings[wrapped]
    if all(reading.values()):
        return {folder: next(iter(names.values())) for folder, names in reading.items()}
    strays = [entry for entry in entries if not reading[entry.path.parent]]
    raise _refusal(strays, wrapped, any(reading.values()))


def _find(connection: sa.Connection, name: str) -> int | None:
    return find_person(connection, normalised(name))


def _named(parts: tuple[str, ...], find: Find) -> dict[str, int]:
    """The enrolled ids that a path starts with. An id may hold slashes."""
    starts = ("/".join(parts[:length]) for length in range(1, len(parts) + 1))
    return {name: person for name in starts if (person := find(name))}


def _numbered_alike(one: str, other: str) -> bool:
    first, second = (re.sub(r"\d", "0", name) for name in (one, other))
    return first == second and "0" in first


def _refusal(strays: list[Entry], wrapped: bool, others_found: bool) -> BadInput:
    if garbled := [entry.path for entry in strays if not entry.legible]:
        return BadInput(
            f"its names are not in UTF-8, so they cannot be read: one shows as {garbled[0]}. "
            "Pack it with UTF-8 names, or give the folder to `mien update`."
        )
    paths = [entry.path for entry in strays]
    # With nobody found, only files right under the second level suggest that the first wraps.
    depth = int(wrapped and (others_found or all(len(path.parts) == 3 for path in paths)))
    if loose := [path for path in paths if len(path.parts) < depth + 2]:
        return BadInput(f"{loose[0]} is not in a person's folder. Pack it as <person_id>/<sample>.")
    unknown = sorted({path.parts[depth] for path in paths})
    nor = f", nor as {paths[0].parts[0]!r}" if depth and not others_found else ""
    return BadInput(
        f"nobody is enrolled as {_listed(unknown)}{nor}. Enrol them first, and pack the files as "
        "<person_id>/<sample>.",
        unknown_people=unknown,
    )


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:MOST_NAMED]))
