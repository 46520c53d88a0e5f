"""File names as people and their systems leave them, in folders and archives alike."""

import re
from pathlib import Path, PurePath

from mien.core.errors import BadInput

_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "ehthumbs.db", "@eadir", "icon\r"}


def is_litter(path: PurePath) -> bool:
    return any(part.startswith(".") or part.lower() in _LITTER for part in path.parts)


def is_note(path: PurePath) -> bool:
    """Text that people keep beside their samples."""
    return path.suffix.lower() in (".txt", ".json", ".csv", ".md", ".xml", ".yaml", ".yml", ".log")


def natural_order(path: PurePath) -> list[str | int]:
    """Sorts frame 2 before frame 10."""
    pieces = re.split(r"([0-9]{1,18})", path.as_posix())
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)]


def children(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder. Check the path and the data's layout.")
    found = (path for path in folder.iterdir() if not is_litter(PurePath(path.name)))
    return sorted(found, key=natural_order)


def subfolders(folder: Path) -> list[Path]:
    return [path for path in children(folder) if path.is_dir()]


def files_under(folder: Path) -> list[Path]:
    return [
        file
        for path in children(folder)
        for file in (files_under(path) if path.is_dir() else [path])
    ]
