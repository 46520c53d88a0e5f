"""Any supported file to its normalised input: a person's crop, or a walk's silhouettes."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from io import FileIO
from pathlib import Path, PurePosixPath
from typing import IO, Any

from mien.embedding.bundle import SHIPPED, Bundle
from mien.embedding.crops import Box, Crop
from mien.embedding.embedder import Embedder, Sample
from mien.embedding.finder import Finder
from mien.embedding.frame_files import from_array, from_entries
from mien.embedding.parsing import Parser
from mien.embedding.pictures import find_crop, read_crop
from mien.embedding.session import Session
from mien.embedding.silhouettes import Walk, gather
from mien.embedding.windows import windows
from mien.errors import BadInput, naming
from mien.media.archives import Entry, open_archive
from mien.media.arrays import array_frames
from mien.media.folders import files_under
from mien.media.kinds import kind_of
from mien.media.limits import Limits


@dataclass(frozen=True)
class Reading:
    sample: Sample
    digest: str
    box: Box | None = None  # where the person is in a picture

    @property
    def seen(self) -> dict[str, Any]:
        if not isinstance(self.sample, Walk):
            return {"modality": "image", "box": self.box}
        frames = len(self.sample.silhouettes)
        return {"modality": "gait", "frames": frames, "windows": len(windows(frames))}

    @classmethod
    def of_frames(cls, walk: Walk) -> "Reading":
        """For loose frames, which have no one file to hash."""
        return cls(walk, hashlib.sha256(walk.silhouettes.tobytes()).hexdigest())


def digest_of(files: Iterable[IO[bytes] | None], box: Box | None = None) -> str:
    """Without a box or a mask, this is the file's SHA-256."""
    digest = hashlib.sha256(repr(tuple(box)).encode() if box else b"")
    for file in filter(None, files):
        file.seek(0)
        for block in iter(partial(file.read, 2**20), b""):
            digest.update(block)
    return digest.hexdigest()


class Intake:
    def __init__(self, limits: Limits, threads: int = 1) -> None:
        self.limits, self.threads = limits, threads
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None  # decodes frames

    @cached_property
    def parser(self) -> Parser:
        return Parser(self._shipped("parser"))

    @cached_property
    def finder(self) -> Finder:
        return Finder(self._shipped("finder"))

    def _shipped(self, name: str) -> Session:
        return Embedder.checked(Bundle.load(SHIPPED / name), self.threads).session

    def read(
        self, file: IO[bytes], name: str, box: Box | None = None, mask: IO[bytes] | None = None
    ) -> Reading:
        with naming(name):
            kind = kind_of(file)
            if kind == "image":
                crop, found = self.read_picture(file, box, mask)
                return Reading(crop, digest_of([file, mask], box), found)
            if mask or (box and kind in ("array", "zip", "tar")):
                raise BadInput(
                    "`mask` is for pictures, and `box` for pictures and videos. Leave it out."
                )
            if kind == "array":
                frames = array_frames(file, self.limits)
                # Uncompressed frames take half as long to hash as to align, so do both at once.
                digests = (self._pool.map if self._pool else map)(digest_of, [[file]])
                return Reading(gather(from_array(frames)), next(digests))
            if kind in ("zip", "tar"):
                with open_archive(file, self.limits) as entries:
                    walk = from_entries(entries, self.limits, self._pool)
            else:
                from mien.embedding.walker import walk_in_video  # PyAV is slow to import

                walk = walk_in_video(file, kind, self.limits, self.parser, box)
            return Reading(walk, digest_of([file], box))

    def read_picture(
        self, file: IO[bytes], box: Box | None = None, mask: IO[bytes] | None = None
    ) -> tuple[Crop, Box]:
        if box or mask:
            return read_crop(file, self.limits, box, mask)
        return find_crop(file, self.limits, self.parser, self.finder)

    def read_path(self, path: Path, box: Box | None = None) -> Reading:
        """A file, or a folder of silhouette frames."""
        if not path.is_dir():
            with path.open("rb") as file:
                return self.read(file, str(path), box)
        entries = (
            Entry(PurePosixPath(file.relative_to(path)), file.stat().st_size, partial(FileIO, file))
            for file in files_under(path)
        )
        with naming(str(path)):
            return Reading.of_frames(from_entries(entries, self.limits, self._pool))
