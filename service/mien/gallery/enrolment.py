"""Adding samples: all or nothing, with a vector from every active or upcoming model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from mien.access.audit import record_change
from mien.core.observation import Observation
from mien.core.spaces import SPACES_OF
from mien.gallery.live import Embedders
from mien.gallery.people import find_person
from mien.gallery.versions import NEEDED
from mien.store.database import Database, Write
from mien.store.encoding import StoredInput, pack_vector
from mien.store.tables import inputs, people, samples, state, vectors

Models = set[tuple[str, str]]  # each a space and a fingerprint
_KNOWN = sa.select(samples.c.id).where(
    samples.c.person == sa.bindparam("person"), samples.c.digest == sa.bindparam("digest")
)
_INSERT_SAMPLE, _INSERT_INPUT, _INSERT_VECTOR = samples.insert(), inputs.insert(), vectors.insert()


@dataclass
class NewSample:
    stored: StoredInput
    digest: str  # of the file, and of any box and mask: what makes two uploads the same sample
    covariate: str | None = None
    camera: str | None = None
    vectors: dict[str, bytes] = field(default_factory=dict)  # by fingerprint

    def embed(
        self, models: Models, embedders: Embedders, observation: Observation | None = None
    ) -> None:
        for space, fingerprint in models:
            if space in SPACES_OF[self.stored.modality] and fingerprint not in self.vectors:
                observation = observation or self.stored.observation()
                self.vectors[fingerprint] = pack_vector(embedders[fingerprint](observation))


def add_sample(write: Write, person: int, new: NewSample) -> tuple[int, bool]:
    """The sample's number, and whether it is new."""
    run = write.connection.execute
    if known := run(_KNOWN, {"person": person, "digest": new.digest}).scalar():
        return known, False
    sample, stored = write.next_number(state.c.last_sample), new.stored
    described = {"modality": stored.modality, "covariate": new.covariate, "camera": new.camera}
    run(_INSERT_SAMPLE, {"id": sample, "person": person, "digest": new.digest, **described})
    run(_INSERT_INPUT, {"sample": sample, "content": stored.content, "labels": stored.labels})
    run(
        _INSERT_VECTOR,
        [{"sample": sample, "fingerprint": f, "vector": v} for f, v in new.vectors.items()],
    )
    write.changed([sample])
    return sample, True


class Enroller:
    def __init__(self, database: Database, embedders: Embedders) -> None:
        self.database, self.embedders = database, embedders

    def prepare(
        self, observation: Observation, covariate: str | None, camera: str | None
    ) -> list[NewSample]:
        prepared = []
        for part in observation.samples:
            prepared.append(new := NewSample(StoredInput.of(part), part.digest, covariate, camera))
            new.embed(self._needed(), self.embedders, part)
        return prepared

    def _needed(self) -> Models:
        return {(row.space, row.fingerprint) for row in self.database.rows(NEEDED)}

    def enrol(self, key_name: str, name: str, new: Sequence[NewSample]) -> list[tuple[int, bool]]:
        def store(write: Write) -> list[tuple[int, bool]]:
            if (person := find_person(write.connection, name)) is None:
                person = write.next_number(state.c.last_person)
                write.connection.execute(people.insert(), {"id": person, "name": name})
            added = [add_sample(write, person, sample) for sample in new]
            numbers, digests = [number for number, _ in added], [sample.digest for sample in new]
            record_change(write, key_name, "enrol", person, sample_ids=numbers, sha256=digests)
            return added

        return self.embed_then_write(new, store)

    def embed_then_write[Result](
        self, new: Sequence[NewSample], store: Callable[[Write], Result]
    ) -> Result:
        """Embedding is slow and holds no lock, so a model may be switched meanwhile: then again."""
        while True:
            embedded = self._needed()
            for sample in new:
                sample.embed(embedded, self.embedders)
            with self.database.write() as write:
                if embedded.issuperset(map(tuple, write.connection.execute(NEEDED))):
                    return store(write)
