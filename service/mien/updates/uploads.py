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
        """What the update learns from. A video's walk comes before its pictures."""
        return self.uploads[0].modality

    def add(self, person: int, observation: Observation) -> None:
        for sample in observation.samples:
            stored, start = StoredInput.of(sample), self.spool.tell()
            size = self.spool.write(stored.content)
            self.uploads.append(Upload(person, sample.digest, stored.modality, start, size))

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
            checked, faults, kinds = CheckedArchive([], spool), [], dict[Modality, PurePath]()
            for folder, path, observation in _observations(entries, intake):
                if isinstance(observation, MienError):
                    faults.append(observation.detail)
                    if len(faults) == MOST_FAULTS:
                        break
                    continue
                checked.add(owners[folder], observation)
                kinds.setdefault(observation.modality, path)
        if faults:
            raise BadInput(
                "some files cannot be used, so nothing was changed. " + " ".join(faults),
                unreadable=faults,
            )
        if len(kinds) > 1:
            raise BadInput(
                f"it holds both pictures and walks: {kinds['gait']} shows a walk, and "
                f"{kinds['image']} does not. Send one update for each."
            )
        yield checked


def _is_ignored(path: PurePath) -> bool:
    """Not a hidden folder, which may be a person's."""
    return is_system_litter(path) or is_note(path) or path.name.startswith(".")


def _observations(
    entries: list[Entry], intake: Intake
) -> Iterator[tuple[PurePosixPath, PurePath, Observation | MienError]]:
    """Each with its folder and path. A folder of silhouette frames is one walk."""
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
                    observation = intake.read(file, str(entry.path))
                    with naming(str(entry.path)):
                        observation.refuse_if_poor()
                    yield folder, entry.path, observation
                    continue
                walks[folder].add([(entry.path, file)])
                if not left[folder]:
                    with naming(str(folder)):
                        (walk := observe_frames(walks.pop(folder).walk())).refuse_if_poor()
                    yield folder, folder, walk
            except FILE_FAULTS as error:
                yield folder, entry.path, error


def _unpacked(entry: Entry) -> IO[bytes]:
    """Readers seek, which in a compressed archive would start its unpacking over."""
    stop_if_abandoned()
    file = tempfile.SpooledTemporaryFile(2**24)  # noqa: SIM115
    with entry.open() as packed:
        shutil.copyfileobj(packed, file)
    return file
