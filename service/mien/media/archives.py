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
from pathlib import PurePath, PurePosixPath
from typing import IO, Any, cast

import numpy as np

from mien.core.errors import BadInput, TooLarge, Unsupported
from mien.core.limits import Limits
from mien.core.workload import LIGHT_FILE_BYTES, LIGHT_FRAMES, heavy_if
from mien.media.folders import is_litter
from mien.media.kinds import kind_of

_ZIP_RECORD, _ZIP_RECORD_BYTES = b"PK\x01\x02", 46
_MAX_TAR_HEADER_BYTES = 2**16
_TAR_RECORD = np.dtype(
    {"names": ["type", "magic"], "formats": ["S1", "S5"], "offsets": [156, 257], "itemsize": 512}
)
_BLOCK_BYTES, _COUNTED_TAR_BLOCKS = 2**22, 100
_LIGHT_ZIP_BYTES = 2**21  # of directory, at worst
_UTF8_FLAG = 0x800


@dataclass(frozen=True)
class Entry:
    path: PurePosixPath
    size: int
    open: Callable[[], IO[bytes]]
    legible: bool = True  # false if the name is not UTF-8, so that `path` is a guess


@contextmanager
def open_archive(
    file: IO[bytes], limits: Limits, ignored: Callable[[PurePath], bool] = is_litter
) -> Iterator[list[Entry]]:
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
            yield [entry for entry in entries if not ignored(entry.path)]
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
    heavy_if(entries > LIGHT_FRAMES or size > LIGHT_FILE_BYTES)


def _entry(
    name: str, size: int, opener: Callable[[], Any], limits: Limits, guessed: bool = False
) -> Entry:
    stored_name, name = name, name.encode(errors="replace").decode()
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:[/\\]", name):
        raise BadInput(f"{name} points outside the archive. Pack it with relative names.")
    if size > limits.max_request_bytes:
        raise TooLarge(f"{name} unpacks to {size} bytes, over MIEN_MAX_REQUEST_BYTES.")
    return Entry(
        path, size, cast(Callable[[], IO[bytes]], opener), name == stored_name and not guessed
    )


def _zip_entries(file: IO[bytes], limits: Limits) -> list[Entry]:
    heavy_if(file.seek(0, 2) > _LIGHT_ZIP_BYTES)
    # ZipFile builds its whole directory before it can be counted, which a bomb makes slow.
    if file.seek(0, 2) > limits.max_archive_entries * _ZIP_RECORD_BYTES:
        file.seek(0)
        blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
        _check_totals(sum(block.count(_ZIP_RECORD) for block in blocks), 0, limits)
    try:  # macOS does not flag its UTF-8
        archive, all_utf8 = zipfile.ZipFile(file, metadata_encoding="utf-8"), True
    except UnicodeDecodeError:
        archive, all_utf8 = zipfile.ZipFile(file), False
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

    def guessed(member: zipfile.ZipInfo) -> bool:
        declared = all_utf8 or member.flag_bits & _UTF8_FLAG
        return not declared and not member.filename.isascii()

    return [
        _entry(
            member.filename,
            member.file_size,
            partial(archive.open, member),
            limits,
            guessed(member),
        )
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
    for block in islice(iter(partial(stream.read, _BLOCK_BYTES), b""), _COUNTED_TAR_BLOCKS):
        heavy_if(stream.tell() > LIGHT_FILE_BYTES)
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
