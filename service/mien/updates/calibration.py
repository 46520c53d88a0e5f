"""Calibrates a model that came without a calibration, on the people in the gallery."""

import numpy as np
import sqlalchemy as sa

from mien.core.spaces import Space, modality_of
from mien.embedding.calibration import CALIBRATION_SAMPLES, calibrate
from mien.embedding.embedder import Embedder
from mien.gallery.people import stored_inputs
from mien.models.bundle import Calibration
from mien.store.database import Database, in_chunks
from mien.store.tables import samples

SAMPLES_PER_PERSON = 8  # so that no one person decides it


def calibrate_on_gallery(database: Database, embedder: Embedder, space: Space) -> Calibration:
    place = sa.func.row_number().over(partition_by=samples.c.person, order_by=sa.func.random())
    ranked = (
        sa.select(samples.c.id, samples.c.person, place.label("place"))
        .where(samples.c.modality == modality_of(space))
        .subquery()
    )
    chosen = (
        sa.select(ranked.c.id, ranked.c.person)
        .where(ranked.c.place <= SAMPLES_PER_PERSON)
        .order_by(ranked.c.place, sa.func.random())
        .limit(CALIBRATION_SAMPLES)
    )
    person_of = {row.id: row.person for row in database.rows(chosen)}
    vectors = {
        sample: embedder(stored.observation())
        for chunk in in_chunks(list(person_of), 32)
        for sample, stored in stored_inputs(database, chunk).items()
    }
    return calibrate(
        np.array(list(vectors.values())), [person_of[n] for n in vectors], "The gallery"
    )
