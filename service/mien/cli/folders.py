"""A user's folders as uploads."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from mien.media.folders import children, files_under, is_note


def _pack(folder: Path, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for path in files_under(folder):
            # A fixed date, so that the same frames are always the same sample.
            entry = zipfile.ZipInfo(path.relative_to(folder).as_posix())
            archive.writestr(
                entry,
                path.read_bytes(),
                zipfile.ZIP_DEFLATED if path.suffix == ".npy" else zipfile.ZIP_STORED,
                1,
            )


@contextmanager
def packed(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """A file as it is, or a folder as a zip."""
    with tempfile.TemporaryFile() if path.is_dir() else path.open("rb") as file:
        if path.is_dir():
            _pack(path, file)
        yield path.resolve().name.encode(errors="replace").decode(), file


def samples_in(folder: Path) -> Iterator[Path]:
    """Each file is a sample, except that a folder of silhouette frames is one walk."""
    from mien.core.limits import Limits
    from mien.vision.frame_files import is_frame

    inside = [path for path in children(folder) if not is_note(path)]
    if inside and all(path.is_file() for path in inside):
        with inside[0].open("rb") as first:
            if is_frame(first, Limits()):
                yield folder
                return
    for path in inside:
        yield from samples_in(path) if path.is_dir() else [path]
