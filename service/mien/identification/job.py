"""A video's job: from its upload to its stored and audited result."""

import uuid
from collections import deque
from contextlib import closing
from typing import IO, cast

import sqlalchemy as sa

from mien.access.audit import record_change, record_search
from mien.core.errors import Unavailable
from mien.core.limits import Limits
from mien.core.observation import Observation, together
from mien.core.workload import end_heavy_work
from mien.gallery.decision import Question
from mien.gallery.live import LiveGallery
from mien.gallery.scoring import Probe
from mien.identification.footage import StoredFootage, erase_footage, store_footage
from mien.identification.results import numbered_sightings, store_sighting
from mien.identification.sightings import Claim, outdone, sighting_of
from mien.jobs.attempt import Attempt
from mien.jobs.record import add_job
from mien.store.database import Database, in_chunks
from mien.store.tables import UNFINISHED, jobs, sighting_matches, sightings
from mien.vision.intake import Intake, digest_of

LIMIT = "max_identify_seconds"
MOST_WAITING = 20  # videos of one key
WALK_FRAMES = 50  # of each appearance: two strides
RECENT = 24  # appearances, among which the next one's companions are sought


def submit_video(
    database: Database, limits: Limits, key_name: str, file: IO[bytes], question: Question
) -> str:
    from mien.media.video import Video  # PyAV loads slowly

    with closing(Video(file, limits, LIMIT).frames()) as frames:
        height, width = next(frames).size  # what cannot be played is refused now
    end_heavy_work()
    waiting = sa.select(sa.func.count()).where(
        jobs.c.kind == "identify", jobs.c.key_name == key_name, UNFINISHED
    )
    if database.rows(waiting)[0][0] >= MOST_WAITING:
        raise Unavailable(f"This key has {MOST_WAITING} videos waiting. Send more when they end.")
    job_id, digest = uuid.uuid4().hex, digest_of([file])
    try:
        request = {"bytes": store_footage(database, job_id, file), "question": vars(question)}
        request |= {"width": width, "height": height, "sha256": digest, "samples": 0}
        with database.write() as write:
            add_job(write, job_id, "identify", key_name, "image", **request)
            record_change(write, key_name, "start identify", job_id=job_id, sha256=[digest])
    except Exception:
        erase_footage(database, job_id)
        raise
    return job_id


def identify_video(attempt: Attempt, intake: Intake, live: LiveGallery) -> None:
    """An attempt starts from the first frame, and one set of model versions serves all of it."""
    from mien.media.video import Video

    database, job_id, searcher = attempt.database, attempt.job.job_id, live.searcher()
    question = Question(**attempt.request["question"])
    with database.noting() as connection:
        attempt.update(connection)
        for table in (sighting_matches, sightings):
            connection.execute(table.delete().where(table.c.job == job_id))
    file = StoredFootage(database, job_id, attempt.request["bytes"])
    video = Video(cast(IO[bytes], file), intake.limits, LIMIT)

    def report(seconds: float) -> None:
        stated = video.stated_seconds
        attempt.progress(min(seconds / stated if stated else file.tell() / file.size, 0.99))

    claims, recent = [], deque[tuple[Observation, list[Probe]]](maxlen=RECENT)
    # Silhouettes are slow to cut, so only where they can be compared.
    walk_frames = WALK_FRAMES if searcher.served["gait"].index.samples else 0
    for number, seen in enumerate(intake.people_in_video(video, walk_frames, report)):
        live.current()  # whoever was enrolled meanwhile is found too
        probes = searcher.probes(seen, question.clothes)
        companions = [theirs for other, theirs in recent if together(seen, other)]
        found = searcher.search(probes, question, companions)
        recent.append((Observation(path=(seen.path[0], seen.path[-1])), probes))
        with database.noting() as connection:
            attempt.update(connection)
            store_sighting(connection, job_id, number, sighting_of(seen, found))
        if not found.reason:
            times = seen.path[0].time, seen.path[-1].time
            claims.append(Claim(number, found.people[0], found.matches[0].score, *times))
    played = {"seconds": round(video.seconds, 2), "damaged": video.damaged}
    _finish(attempt, sorted(outdone(claims)), played, searcher.version_names)


def _finish(
    attempt: Attempt, ambiguous: list[int], played: dict[str, float], versions: list[str]
) -> None:
    """Nobody sees a result before its audit entries exist."""
    job_id = attempt.job.job_id
    with attempt.database.write() as write:
        connection = write.connection
        attempt.update(connection, status="succeeded", progress=1, result=played)
        for chunk in in_chunks(ambiguous):
            chosen = (sightings.c.job == job_id) & sightings.c.number.in_(chunk)
            connection.execute(sightings.update().where(chosen).values(reason="ambiguous"))
        about = {"job_id": job_id, "sha256": [attempt.request["sha256"]]}
        for sighting, people in numbered_sightings(connection, job_id, with_paths=False):
            # When a stranger came is not kept beyond the result.
            times = {} if sighting.reason else {"start": sighting.start, "end": sighting.end}
            record_search(
                connection,
                attempt.key_name,
                sighting,
                people,
                model_versions=versions,
                **about,
                **times,
            )
