"""Any supported file to an observation."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial
from io import FileIO
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING

from mien.core.box import Box
from mien.core.errors import BadInput, naming
from mien.core.limits import Limits
from mien.core.observation import Observation, Walk
from mien.core.pixels import Pixels
from mien.core.vectors import Vectors, unit
from mien.core.workload import for_helper_threads
from mien.media.archives import Entry, open_archive
from mien.media.arrays import array_frames
from mien.media.folders import files_under
from mien.media.images import read_header, upright_size
from mien.media.kinds import is_video, kind_of
from mien.media.resizing import resize
from mien.models.bundle import SHIPPED, Bundle
from mien.models.reference import checked_session
from mien.models.session import Session
from mien.vision.detector import Detector
from mien.vision.frame_files import from_animation, from_array, from_entries
from mien.vision.parser import Parser
from mien.vision.pictures import (
    find_masked_crop,
    judged,
    people_in_picture,
    read_crop,
    the_one_in_picture,
)
from mien.vision.silhouettes import gather

if TYPE_CHECKING:
    from mien.media.video import Video

WALK_FRAMES = 250  # of each appearance in a video of one person


def observe_frames(walk: Walk) -> Observation:
    """For loose frames, which have no one file to hash."""
    return Observation(walk=walk, digest=hashlib.sha256(walk.silhouettes.tobytes()).hexdigest())


def digest_of(
    files: Iterable[IO[bytes] | None], box: Box | None = None, time: float | None = None
) -> str:
    """Without a box, a time or a mask, this is the file's SHA-256."""
    digest = hashlib.sha256(repr(tuple(box)).encode() if box else b"")
    digest.update(b"" if time is None else repr(time).encode())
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
    def detector(self) -> Detector:
        return Detector(self._shipped("detector"))

    @cached_property
    def for_video(self) -> Intake:
        """A video's detector runs beside its other networks, so each takes half of the cores."""
        return Intake(self.limits, -(-self.threads // 2))

    @cached_property
    def _looks(self) -> tuple[Session, tuple[int, int]]:
        """The shipped `same` model, not the gallery's: the tracker knows its scores."""
        bundle = Bundle.load(SHIPPED / "same")
        return checked_session(bundle, self.threads), bundle.manifest.input_size

    def look(self, crop: Pixels) -> Vectors:
        session, size = self._looks
        return unit(session.run(pixels=resize(crop, *size)[None])[0])

    def _shipped(self, name: str) -> Session:
        return checked_session(Bundle.load(SHIPPED / name), self.threads)

    def read(
        self,
        file: IO[bytes],
        name: str,
        box: Box | None = None,
        mask: IO[bytes] | None = None,
        time: float | None = None,
    ) -> Observation:
        """The one person in a file. `box`, and in a video `time`, choose among several."""
        with naming(name):
            kind, filmed = kind_of(file), is_video(file)
            if time is not None and not filmed:
                raise BadInput("`time` is for videos. Leave it out.")
            if kind == "image" and not (walk := from_animation(file, self.limits)):
                seen = self.read_picture(file, box, mask)
                return replace(seen, digest=digest_of([file, mask], box))
            if mask or (box and not filmed):
                raise BadInput(
                    "`mask` is for pictures, and `box` for pictures and videos. Leave it out."
                )
            if filmed:
                return self._read_video(file, box, time)
            if kind == "array":
                return self._read_array(file)
            if kind != "image":
                with open_archive(file, self.limits) as entries:
                    walk = self._read_frames(entries)
            return Observation(walk=walk, digest=digest_of([file]))

    def read_picture(
        self, file: IO[bytes], box: Box | None = None, mask: IO[bytes] | None = None
    ) -> Observation:
        if mask:  # whoever has parsed the picture has seen the person
            crop, box = (
                read_crop(file, self.limits, box, mask)
                if box
                else find_masked_crop(file, mask, self.limits, self.detector)
            )
            return Observation(crops=(crop,), box=box)
        if box:
            return judged(*read_crop(file, self.limits, box), self.detector, self.parser)
        return the_one_in_picture(people_in_picture(file, self.limits, self.detector, self.parser))

    def people_in_photo(self, file: IO[bytes]) -> tuple[list[Observation], tuple[int, int]]:
        """With its upright width and height."""
        if kind_of(file) != "image" or from_animation(file, self.limits):
            raise BadInput("this holds one walk, and is no photo or video. Send it to /query.")
        with read_header(file, self.limits) as image:
            size = upright_size(image)
        return people_in_picture(file, self.limits, self.detector, self.parser), size

    def people_in_video(
        self, video: Video, most_frames: int, on_time: Callable[[float], None] = lambda _: None
    ) -> Iterator[Observation]:
        from mien.vision.footage import Networks, people_in_video  # PyAV and SciPy load slowly

        own = self.for_video
        networks = Networks(own.detector, own.parser, own.look)
        return people_in_video(video, networks, most_frames, on_time)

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

    def _read_video(self, file: IO[bytes], box: Box | None, time: float | None) -> Observation:
        from mien.media.video import Video
        from mien.vision.one_person import the_one_person

        appearances = list(self.people_in_video(video := Video(file, self.limits), WALK_FRAMES))
        return replace(
            the_one_person(appearances, self.for_video.look, box, time),
            seconds=video.seconds,
            damaged=video.damaged,
            digest=digest_of([file], box, time),
        )

    def _read_frames(self, entries: Iterable[Entry]) -> Walk:
        # In a pool that requests shared, a short walk would wait behind a long one.
        with ThreadPoolExecutor(self.threads, initializer=for_helper_threads()) as pool:
            return from_entries(entries, self.limits, pool if self.threads > 1 else None)
