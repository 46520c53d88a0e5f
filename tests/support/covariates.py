"""Covariates that the shipped models have never seen, for updates to learn."""

from functools import cache

import numpy as np

from mien.demo.drawing import portrait_with_labels, walk_silhouettes
from mien.vision.silhouettes import silhouette
from tests.support.files import npy, picture, zipped

PEOPLE, SHOTS = 20, 3


@cache
def aligned(person, shot):
    return np.stack([silhouette(frame).pixels for frame in walk_silhouettes(person, 28, shot=shot)])


def plain_walk(person, shot):
    return npy(aligned(person, shot))


def walk_with_a_parcel(person, shot):
    frames = aligned(person, 10 + shot).copy()
    frames[:, 26:38, 8:22] = 255
    return npy(frames)


def tinted_photo(person, shot):
    """From a camera whose red and blue are mixed up."""
    return picture(np.ascontiguousarray(portrait_with_labels(person, 0, shot)[0][..., ::-1]))


def enrol_everyone(client, people=PEOPLE):
    for person in range(people):
        client.enrol(f"p{person}", *(plain_walk(person, shot) for shot in range(SHOTS)))


def parcels(people=PEOPLE - 4, shots=SHOTS):
    return zipped(
        {
            f"p{p}/{shot}.npy": walk_with_a_parcel(p, shot)
            for p in range(people)
            for shot in range(shots)
        }
    )
