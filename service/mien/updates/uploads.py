"""An update's archive of <person_id>/<sample>: read and checked whole before anything changes."""

import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath, PurePosixPath
from typing import IO

from mien.core.errors import FILE_FAULTS, BadInput, MienError, naming
from mien.core.observation import Observation
from mien.core.workload import stop_if_abandoned
from mien.media.archives import Entry, open_archive
from mien.media.folders import is_note, is_system_litter
from mien.schemas import Modality
from mien.store.database import Database
from mien.store.encoding import StoredInput
from mien.updates.owners import owners_of
from mien.vision.frame_files import FrameFiles, Vote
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
        with open_archive(file, intake.limits, _is_ignored) as entries:
            with database.engine.connect() as connection:
                owners = owners_of(entries, connection)
            checked, faults = CheckedArchive([], spool), []
            for folder, observation in _observations(entries, intake):
                if isinstance(observation, MienError):
                    faults.append(observation.detail)
                    if len(faults) == MOST_FAULTS:
                        break
                    continue
                stored, person = StoredInput.of(observation), owners[folder]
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


def _is_ignored(path: PurePath) -> bool:
    """Not a hidden folder, which may be a person's."""
    return is_system_litter(path) or is_note(path) or path.name.startswith(".")


def _observations(
    entries: list[Entry], intake: Intake
) -> Iterator[tuple[PurePosixPath, Observation | MienError]]:
    """By folder. Each file is a sample, except that a folder of silhouette frames is one walk."""
    left, votes = Counter(entry.path.parent for entry in entries), defaultdict[PurePath, Vote](Vote)
    for entry in entries:
        votes[entry.path.parent].consult(partial(_unpacked, entry), intake.limits)
    walks = {f: FrameFiles(n, intake.limits) for f, n in left.items() if votes[f].silhouettes}
    for entry in entries:
        folder = entry.path.parent
        left[folder] -= 1
        with _unpacked(entry) as file:
            try:
                if folder not in walks:
                    yield folder, intake.read(file, str(entry.path))
                    continue
                walks[folder].add([(entry.path, file)])
                if not left[folder]:
                    with naming(str(folder)):
                        yield folder, observe_frames(walks.pop(folder).walk())
            except FILE_FAULTS as error:
                yield folder, error


def _unpacked(entry: Entry) -> IO[bytes]:
    """Readers seek, which in a compressed archive would start its unpacking over."""
    stop_if_abandoned()
    file = tempfile.SpooledTemporaryFile(2**24)  # noqa: SIM115
    with entry.open() as packed:
        shutil.copyfileobj(packed, file)
    return file
