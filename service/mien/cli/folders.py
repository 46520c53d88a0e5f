"""A user's folders as uploads."""

import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import FileIO
from pathlib import Path, PurePath
from typing import IO

from mien.core.errors import BadInput
from mien.media.folders import children, files_under, is_litter, is_note


def is_utf8(name: str) -> bool:
    return name.encode(errors="replace").decode() == name


def _pack(folder: Path, file: IO[bytes], ignored: Callable[[PurePath], bool]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for path in files_under(folder, ignored):
            if not is_utf8(name := path.relative_to(folder).as_posix()):
                raise BadInput(f"The name of {path} is not UTF-8. Rename it.")
            # A fixed date, so that the same frames are always the same sample.
            entry = zipfile.ZipInfo(name)
            archive.writestr(
                entry,
                path.read_bytes(),
                zipfile.ZIP_DEFLATED if path.suffix == ".npy" else zipfile.ZIP_STORED,
                1,
            )


@contextmanager
def packed(
    path: Path, ignored: Callable[[PurePath], bool] = is_litter
) -> Iterator[tuple[str, IO[bytes]]]:
    """A file as it is, or a folder as a zip."""
    with tempfile.TemporaryFile() if path.is_dir() else path.open("rb") as file:
        if path.is_dir():
            _pack(path, file, ignored)
        yield path.resolve().name.encode(errors="replace").decode(), file


def samples_in(folder: Path) -> Iterator[Path]:
    """Each file is a sample, except that a folder of silhouette frames is one walk."""
    from mien.core.limits import Limits
    from mien.vision.frame_files import Vote

    inside, vote = [path for path in children(folder) if not is_note(path)], Vote()
    if all(path.is_file() for path in inside):
        for path in inside:
            vote.consult(partial(FileIO, path), Limits())
    if vote.silhouettes:
        yield folder
        return
    for path in inside:
        yield from samples_in(path) if path.is_dir() else [path]
