"""File names as people and their systems leave them, in folders and archives alike."""

import re
from collections.abc import Callable
from pathlib import Path, PurePath

from mien.core.errors import BadInput

_MADE_BY_SYSTEMS = re.compile(
    r"__macosx|(eh)?thumbs\.db|desktop\.ini|@eadir|icon\r|\._.*|\.trash(es|-\d+)?|\.spotlight-v100"
    r"|\.(ds_store|fseventsd|temporaryitems|appledouble|git|svn|hg|ipynb_checkpoints|thumbnails)",
    re.IGNORECASE,
)


def is_system_litter(path: PurePath) -> bool:
    """Other hidden folders may be people's: an id can start with a dot."""
    return any(_MADE_BY_SYSTEMS.fullmatch(part) for part in path.parts)


def is_litter(path: PurePath) -> bool:
    return any(part.startswith(".") for part in path.parts) or is_system_litter(path)


def is_note(path: PurePath) -> bool:
    """Text that people keep beside their samples."""
    return path.suffix.lower() in (".txt", ".json", ".csv", ".md", ".xml", ".yaml", ".yml", ".log")


def natural_order(path: PurePath) -> list[str | int]:
    """Sorts frame 2 before frame 10."""
    pieces = re.split(r"([0-9]{1,18})", path.as_posix())
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)]


def children(folder: Path, ignored: Callable[[PurePath], bool] = is_litter) -> list[Path]:
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder. Check the path and the data's layout.")
    found = (path for path in folder.iterdir() if not ignored(PurePath(path.name)))
    return sorted(found, key=natural_order)


def subfolders(folder: Path, ignored: Callable[[PurePath], bool] = is_litter) -> list[Path]:
    return [path for path in children(folder, ignored) if path.is_dir()]


def files_under(folder: Path, ignored: Callable[[PurePath], bool] = is_litter) -> list[Path]:
    return [
        file
        for path in children(folder, ignored)
        for file in (files_under(path, ignored) if path.is_dir() else [path])
    ]
