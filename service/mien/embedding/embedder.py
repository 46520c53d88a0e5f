"""Runs a bundle: an observation goes in, a unit vector comes out."""

import numpy as np

from mien.core.observation import Crop, Observation, Walk
from mien.core.pixels import Pixels
from mien.core.vectors import Vectors, unit
from mien.core.workload import stop_if_abandoned
from mien.embedding.cdm import cdm_input, parsed_labels
from mien.embedding.windows import WINDOW, windows
from mien.media.resizing import resize
from mien.models.bundle import MODEL, PARSER, Bundle
from mien.models.foreign import ForeignSession
from mien.models.reference import (
    check_reference,
    reference_input,
    reference_picture,
    reference_values,
    trial_run,
)
from mien.models.session import Session
from mien.vision.parser import Parser

WINDOWS_PER_RUN = 12  # bounds a long walk's memory; even, so that every run starts on an even frame


class Embedder:
    def __init__(self, bundle: Bundle, threads: int) -> None:
        self.manifest, self.fingerprint = bundle.manifest, bundle.fingerprint
        self.session: Session | ForeignSession = (
            ForeignSession(bundle.files, preprocessing, threads)
            if (preprocessing := bundle.manifest.preprocessing)
            else Session(bundle.files[MODEL], threads)
        )
        parser = bundle.files.get(PARSER)
        self.parser = Parser(Session(parser, threads)) if parser else None

    def __call__(self, observation: Observation) -> Vectors:
        if self.manifest.role != "gait":
            return self.embed_crop(observation.crops[0])
        assert observation.walk, "only a walk has a vector in the gait space"
        return self.embed_walk(observation.walk)

    def embed_crop(self, crop: Crop) -> Vectors:
        return unit(self.session.run(pixels=self.network_input(crop)[None])[0])

    def embed_walk(self, walk: Walk) -> Vectors:
        return unit(self.window_vectors(walk).mean(0))

    def labels(self, crop: Crop) -> Pixels:
        if crop.labels is not None:
            return crop.labels
        assert self.parser, "a bundle with CDM always holds its parser"
        parsing = crop.parsing
        if not parsing or parsing.made_by != self.parser.session.sha256:
            parsing = self.parser(crop.pixels)
        return parsed_labels(parsing, self.manifest)

    def network_input(self, crop: Crop) -> Pixels:
        if (kept := self.manifest.kept_classes) is None:
            return resize(crop.pixels, *self.manifest.input_size)
        return cdm_input(crop.pixels, self.labels(crop), kept, self.manifest)

    def window_vectors(self, walk: Walk) -> Vectors:
        assert isinstance(self.session, Session), "only picture networks are imported"
        numbers, vectors = windows(len(walk.silhouettes)), []
        for start in range(0, len(numbers), WINDOWS_PER_RUN):
            stop_if_abandoned()
            batch = numbers[start : start + WINDOWS_PER_RUN]
            frames = walk.silhouettes[batch.min() : batch.max() + 1]
            vectors.append(self.session.run(frames=frames, windows=batch - batch.min()))
        return np.concatenate(vectors)

    def reference_output(self) -> Vectors:
        if self.manifest.role == "gait":
            output = self.embed_walk(Walk(reference_input(self.manifest, WINDOW)))
        else:
            output = self.embed_crop(Crop(reference_picture(self.manifest)))
        return reference_values(self.manifest, output)

    @classmethod
    def checked(cls, bundle: Bundle, threads: int) -> Embedder:
        """Only if it computes here what it computed where it was exported."""
        with trial_run(bundle.manifest):
            embedder = cls(bundle, threads)
            check_reference(bundle.manifest, embedder.reference_output())
        return embedder
