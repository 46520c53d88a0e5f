"""A covariate that the shipped gait model has never seen, for updates to learn."""

from functools import cache

import numpy as np

from mien.demo.drawing import walk_silhouettes
from mien.vision.silhouettes import silhouette
from tests.support.files import npy, zipped

PEOPLE, SHOTS = 20, 3


@cache
def _aligned(person, shot):
    return np.stack([silhouette(frame).pixels for frame in walk_silhouettes(person, 28, shot=shot)])


def plain_walk(person, shot):
    return npy(_aligned(person, shot))


def walk_with_a_parcel(person, shot):
    frames = _aligned(person, 10 + shot).copy()
    frames[:, 26:38, 8:22] = 255
    return npy(frames)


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
