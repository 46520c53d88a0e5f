"""An update's archive of <person_id>/<sample>: read and checked whole before anything changes."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

from mien.core.errors import BadInput, MienError, naming
from mien.core.names import clean_name
from mien.core.observation import Observation
from mien.gallery.people import find_person
from mien.media.archives import Entry, open_archive
from mien.media.folders import is_note
from mien.schemas import Modality
from mien.store.database import Database
from mien.store.encoding import StoredInput
from mien.vision.frame_files import FrameFiles, is_frame
from mien.vision.intake import Intake, observe_frames

MOST_FAULTS = 20  # enough to name; a hopeless archive is not read to its end


@dataclass(frozen=True)
class Upload:
    person: int
    digest: str
    modality: Modality
    start: int  # of its stored input in the spool
    size: int


@dataclass
class CheckedArchive:
    uploads: list[Upload]
    spool: IO[bytes]

    @property
    def modality(self) -> Modality:
        return self.uploads[0].modality

    def content(self, upload: Upload) -> bytes:
        self.spool.seek(upload.start)
        return self.spool.read(upload.size)


@contextmanager
def checked_archive(
    file: IO[bytes], name: str, intake: Intake, database: Database
) -> Iterator[CheckedArchive]:
    with naming(name), tempfile.TemporaryFile() as spool:
        with open_archive(file, intake.limits) as entries:
            wanted = [entry for entry in entries if not is_note(entry.path)]
            depth, numbers = _people_of([entry.path for entry in wanted], database)
            checked, faults = CheckedArchive([], spool), []
            for path, observation in _observations(wanted, intake):
                if isinstance(observation, MienError):
                    faults.append(observation.detail)
                    if len(faults) == MOST_FAULTS:
                        break
                    continue
                stored, person = StoredInput.of(observation), numbers[path.parts[depth]]
                checked.uploads.append(
                    Upload(
                        person,
                        observation.digest,
                        stored.modality,
                        spool.tell(),
                        len(stored.content),
                    )
                )
                spool.write(stored.content)
        if faults:
            raise BadInput(
                "some files cannot be used, so nothing was changed. " + " ".join(faults),
                unreadable=faults,
            )
        if len({upload.modality for upload in checked.uploads}) > 1:
            raise BadInput("it holds both pictures and walks. Send one update for each.")
        yield checked


def _people_of(paths: list[PurePosixPath], database: Database) -> tuple[int, dict[str, int]]:
    """How many folders wrap the people's, and each person folder's number."""
    if not paths:
        raise BadInput("it holds no samples. Pack one folder per person: <person_id>/<sample>.")
    depth = 0
    with database.engine.connect() as connection:
        while True:
            if loose := [str(path) for path in paths if len(path.parts) < depth + 2]:
                raise BadInput(
                    f"{loose[0]} is not in a person's folder. Pack it as <person_id>/<sample>."
                )
            folders = {path.parts[depth] for path in paths}
            found = {folder: find_person(connection, clean_name(folder)) for folder in folders}
            unknown = sorted(folder for folder, number in found.items() if number is None)
            if not unknown:
                return depth, {folder: number for folder, number in found.items() if number}
            if len(folders) > 1 or all(len(path.parts) == depth + 2 for path in paths):
                named = ", ".join(map(repr, unknown[:MOST_FAULTS]))
                raise BadInput(
                    f"nobody is enrolled as {named}. Enrol them first.", unknown_people=unknown
                )
            depth += 1


def _observations(
    entries: list[Entry], intake: Intake
) -> Iterator[tuple[PurePosixPath, Observation | MienError]]:
    """Each file is a sample, except that a folder of silhouette frames is one walk."""
    left = Counter(entry.path.parent for entry in entries)
    walks: dict[PurePosixPath, FrameFiles | None] = {}
    for entry in entries:
        folder = entry.path.parent
        left[folder] -= 1
        with entry.open() as packed, tempfile.SpooledTemporaryFile(2**24) as file:
            shutil.copyfileobj(packed, file)
            try:
                if folder not in walks:
                    walks[folder] = (
                        FrameFiles(left[folder] + 1, intake.limits)
                        if is_frame(file, intake.limits)
                        else None
                    )
                if (frames := walks[folder]) is None:
                    yield entry.path, intake.read(file, str(entry.path))
                    continue
                frames.add([(entry.path, file)])
                if not left[folder]:
                    del walks[folder]
                    with naming(str(folder)):
                        walk = frames.walk()
                    yield entry.path, observe_frames(walk)
            except MienError as error:
                yield entry.path, error
