"""The files of a zip or tar, as streams. No name in an archive ever becomes a path on disk."""

import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from typing import IO, Any, cast

import numpy as np

from mien.core.errors import BadInput, TooLarge, Unsupported
from mien.core.limits import Limits
from mien.media.folders import is_litter
from mien.media.kinds import kind_of

_ZIP_RECORD, _ZIP_RECORD_BYTES = b"PK\x01\x02", 46
_MAX_TAR_HEADER_BYTES = 2**16
_TAR_RECORD = np.dtype(
    {"names": ["type", "magic"], "formats": ["S1", "S5"], "offsets": [156, 257], "itemsize": 512}
)
_COUNTED_TAR_BLOCKS = 100


@dataclass(frozen=True)
class Entry:
    path: PurePosixPath
    size: int
    open: Callable[[], IO[bytes]]


@contextmanager
def open_archive(file: IO[bytes], limits: Limits) -> Iterator[list[Entry]]:
    """The entries, less system litter. Unpacking errors inside the block become the user's.

    Read them in this order: a compressed tar starts over for each step back.
    """
    kind = kind_of(file)
    if kind not in ("zip", "tar"):
        raise Unsupported("this is not an archive. Send a zip or a tar.")
    try:
        with ExitStack() as stack:
            if kind == "zip":
                entries = _zip_entries(file, limits)
            else:
                tar = stack.enter_context(tarfile.open(None, "r:*", file, tarinfo=_BoundedHeader))
                entries = list(_tar_entries(tar, limits))
            yield [entry for entry in entries if not is_litter(entry.path)]
    except (
        OSError,  # bzip2 has no error of its own
        zipfile.BadZipFile,
        tarfile.TarError,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        ValueError,
        NotImplementedError,
    ) as error:
        if getattr(error, "errno", None):  # our disk, not their archive
            raise
        raise BadInput(f"the archive is truncated or damaged ({error}). Pack it again.") from error


def _check_totals(entries: int, size: int, limits: Limits) -> None:
    if entries > limits.max_archive_entries or size > limits.max_archive_bytes:
        raise TooLarge(
            f"the archive holds over {limits.max_archive_entries} entries or "
            f"{limits.max_archive_bytes} bytes. Split it, or raise MIEN_MAX_ARCHIVE_ENTRIES or "
            "MIEN_MAX_ARCHIVE_BYTES."
        )


def _entry(name: str, size: int, opener: Callable[[], Any], limits: Limits) -> Entry:
    name = name.encode(errors="replace").decode()
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:[/\\]", name):
        raise BadInput(f"{name} points outside the archive. Pack it with relative names.")
    if size > limits.max_request_bytes:
        raise TooLarge(f"{name} unpacks to {size} bytes, over MIEN_MAX_REQUEST_BYTES.")
    return Entry(path, size, cast(Callable[[], IO[bytes]], opener))


def _zip_entries(file: IO[bytes], limits: Limits) -> list[Entry]:
    # ZipFile builds its whole directory before it can be counted, which a bomb makes slow.
    if file.seek(0, 2) > limits.max_archive_entries * _ZIP_RECORD_BYTES:
        file.seek(0)
        blocks = iter(partial(file.read, 2**22), b"")
        _check_totals(sum(block.count(_ZIP_RECORD) for block in blocks), 0, limits)
    try:
        archive = zipfile.ZipFile(file, metadata_encoding="utf-8")  # macOS does not flag its UTF-8
    except UnicodeDecodeError:
        archive = zipfile.ZipFile(file)
    members = archive.infolist()
    _check_totals(len(members), sum(member.file_size for member in members), limits)
    for member in members:
        # zipfile cannot bound how much the other methods unpack at once.
        if member.flag_bits & 1 or member.compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):
            raise Unsupported(f"{member.filename} is encrypted or not deflated. Pack a plain zip.")
        if member.header_offset < 0:
            raise zipfile.BadZipFile("an entry starts before the file does")
    return [
        _entry(member.filename, member.file_size, partial(archive.open, member), limits)
        for member in members
        if not member.filename.endswith(("/", "\\"))
    ]


class _BoundedHeader(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:  # tarfile's hook for subclasses
        if not self.isreg() and self.size > _MAX_TAR_HEADER_BYTES:
            raise tarfile.TarError("an extended header is too large")
        return super()._proc_member(archive)  # type: ignore[misc]


def _count_tar_headers(stream: IO[bytes]) -> int:
    """In the stream's first part. tarfile would need seconds to walk past the limit."""
    position, count = stream.tell(), 0
    stream.seek(0)
    for block in islice(iter(partial(stream.read, 2**22), b""), _COUNTED_TAR_BLOCKS):
        records = np.frombuffer(block, _TAR_RECORD, len(block) // _TAR_RECORD.itemsize)
        count += int(np.sum((records["magic"] == b"ustar") & (records["type"] <= b"7")))
    stream.seek(position)
    return count


def _tar_entries(archive: tarfile.TarFile, limits: Limits) -> Iterator[Entry]:
    size = 0
    _check_totals(_count_tar_headers(cast(IO[bytes], archive.fileobj)), 0, limits)
    for count, member in enumerate(archive, 1):
        size += member.size
        _check_totals(count, size, limits)
        if member.isreg():
            yield _entry(member.name, member.size, partial(archive.extractfile, member), limits)
        elif not member.isdir():
            raise BadInput(f"{member.name} is a link or a device. Pack plain files only.")
