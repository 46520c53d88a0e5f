"""Any supported file to an observation."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from io import FileIO
from pathlib import Path, PurePosixPath
from typing import IO

from mien.core.box import Box
from mien.core.errors import BadInput, naming
from mien.core.limits import Limits
from mien.core.observation import Crop, Observation, Walk
from mien.core.workload import for_helper_threads
from mien.media.archives import Entry, open_archive
from mien.media.arrays import array_frames
from mien.media.folders import files_under
from mien.media.kinds import kind_of
from mien.models.bundle import SHIPPED, Bundle
from mien.models.reference import checked_session
from mien.models.session import Session
from mien.vision.finder import Finder
from mien.vision.frame_files import from_animation, from_array, from_entries
from mien.vision.parser import Parser
from mien.vision.pictures import find_crop, find_masked_crop, read_crop
from mien.vision.silhouettes import gather


def observe_frames(walk: Walk) -> Observation:
    """For loose frames, which have no one file to hash."""
    return Observation(walk=walk, digest=hashlib.sha256(walk.silhouettes.tobytes()).hexdigest())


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

    @cached_property
    def parser(self) -> Parser:
        return Parser(self._shipped("parser"))

    @cached_property
    def finder(self) -> Finder:
        return Finder(self._shipped("finder"))

    def _shipped(self, name: str) -> Session:
        return checked_session(Bundle.load(SHIPPED / name), self.threads)

    def read(
        self, file: IO[bytes], name: str, box: Box | None = None, mask: IO[bytes] | None = None
    ) -> Observation:
        with naming(name):
            kind = kind_of(file)
            if kind == "image" and not (walk := from_animation(file, self.limits)):
                crop, found = self.read_picture(file, box, mask)
                return Observation(crops=(crop,), box=found, digest=digest_of([file, mask], box))
            if mask or (box and kind not in ("video", "other")):
                raise BadInput(
                    "`mask` is for pictures, and `box` for pictures and videos. Leave it out."
                )
            if kind == "video" or kind == "other":
                return self._read_video(file, box)
            if kind == "array":
                return self._read_array(file)
            if kind != "image":
                with open_archive(file, self.limits) as entries:
                    walk = self._read_frames(entries)
            return Observation(walk=walk, digest=digest_of([file]))

    def read_picture(
        self, file: IO[bytes], box: Box | None = None, mask: IO[bytes] | None = None
    ) -> tuple[Crop, Box]:
        if box:
            return read_crop(file, self.limits, box, mask)
        if mask:
            return find_masked_crop(file, mask, self.limits, self.finder)
        return find_crop(file, self.limits, self.parser, self.finder)

    def read_path(self, path: Path, box: Box | None = None) -> Observation:
        """A file, or a folder of silhouette frames."""
        if not path.is_dir():
            with path.open("rb") as file:
                return self.read(file, str(path), box)
        entries = (
            Entry(PurePosixPath(file.relative_to(path)), file.stat().st_size, partial(FileIO, file))
            for file in files_under(path)
        )
        with naming(str(path)):
            return observe_frames(self._read_frames(entries))

    def _read_array(self, file: IO[bytes]) -> Observation:
        with array_frames(file, self.limits) as frames, ThreadPoolExecutor(1) as pool:
            # Uncompressed frames take half as long to hash as to align, so do both at once.
            digest = pool.submit(digest_of, [file])
            return Observation(walk=gather(from_array(frames)), digest=digest.result())

    def _read_video(self, file: IO[bytes], box: Box | None) -> Observation:
        from mien.media.video import Video  # PyAV is slow to import
        from mien.vision.walker import walk_in_video

        walk = walk_in_video(video := Video(file, self.limits), self.parser, box)
        return Observation(
            walk=walk, seconds=video.seconds, damaged=video.damaged, digest=digest_of([file], box)
        )

    def _read_frames(self, entries: Iterable[Entry]) -> Walk:
        # In a pool that requests shared, a short walk would wait behind a long one.
        with ThreadPoolExecutor(self.threads, initializer=for_helper_threads()) as pool:
            return from_entries(entries, self.limits, pool if self.threads > 1 else None)
