"""Tries a model on the people in the gallery, before it is installed."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from mien.core.spaces import Space, modality_of
from mien.core.vectors import Vectors
from mien.embedding.calibration import CALIBRATION_SAMPLES
from mien.embedding.embedder import Embedder
from mien.gallery.live import Embedders
from mien.gallery.people import stored_inputs
from mien.gallery.slots import Numbers
from mien.gallery.stored_vectors import StoredVectors
from mien.gallery.versions import active_version
from mien.jobs.attempt import Progress
from mien.store.database import Database, in_chunks
from mien.store.tables import samples
from mien.updates.validation import NotPromoted, average_precision

SAMPLES_PER_PERSON = 8  # so that no one person decides it
ALLOWED_LOSS = 5  # points of mAP
_SHUFFLE, _PRIME = 48271, 65521


@dataclass(frozen=True)
class TrialSamples:
    samples: Numbers  # rising
    people: Numbers
    vectors: Vectors


def embed_trial_samples(
    database: Database, embed: Embedder, space: Space, progress: Progress
) -> TrialSamples:
    """Bounded however large the gallery. People with several samples come first."""
    place = sa.func.row_number().over(partition_by=samples.c.person, order_by=samples.c.id.desc())
    alone = sa.func.count().over(partition_by=samples.c.person) == 1
    ranked = (
        sa.select(samples.c.id, samples.c.person, place.label("place"), alone.label("alone"))
        .where(samples.c.modality == modality_of(space))
        .subquery()
    )
    chosen = (
        sa.select(ranked.c.id, ranked.c.person)
        .where(ranked.c.place <= SAMPLES_PER_PERSON)
        .order_by(ranked.c.alone, ranked.c.person * _SHUFFLE % _PRIME, ranked.c.id)
        .limit(CALIBRATION_SAMPLES)
    )
    person_of = {row.id: row.person for row in database.rows(chosen)}
    made: dict[int, Vectors] = {}
    for chunk in in_chunks(sorted(person_of), 32):
        progress(len(made) / len(person_of))
        stored = stored_inputs(database, chunk)
        made |= {sample: embed(stored[sample].observation()) for sample in sorted(stored)}
    vectors = np.reshape(list(made.values()), (-1, embed.manifest.dimensions))
    return TrialSamples(np.array(list(made)), np.array([person_of[n] for n in made]), vectors)


def compare_with_active(
    database: Database, embedders: Embedders, space: Space, new: TrialSamples
) -> str:
    """Raises NotPromoted if the new model is clearly worse."""
    active = active_version(database, space)
    dimensions = embedders[active.fingerprint].manifest.dimensions
    # Without the active version's projection, which was fitted to these very people.
    entries, old = StoredVectors(database, active.fingerprint, dimensions).of(new.samples.tolist())
    present = np.isin(new.samples, [entry.sample for entry in entries])
    people = new.people[present]
    if not 1 < len(set(people)) < len(people):
        return "It was not compared: that takes two people, and two samples of one of them."
    before, after = (100 * average_precisions(v, people) for v in (old, new.vectors[present]))
    measured = (
        f"mAP on {len(before)} enrolled samples is {after.mean():.1f}, "
        f"against {before.mean():.1f} with the network of {active.name}."
    )
    losses = before - after
    if losses.mean() > max(ALLOWED_LOSS, 2 * losses.std() / len(losses) ** 0.5):
        raise NotPromoted(
            f"This model is clearly worse: its {measured} "
            "To switch all the same, give --force, or the field `force`."
        )
    return f"Its {measured}"


def average_precisions(vectors: Vectors, people: Numbers) -> NDArray[np.float64]:
    """Of each sample that has another of its person to find."""
    precisions = []
    for probe, scores in enumerate(vectors @ vectors.T):
        own = people == people[probe]
        strangers, own[probe] = scores[~own], False
        if own.any():
            precisions.append(average_precision(scores[own], strangers))
    return np.array(precisions)
