"""Sampling by person."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from mien.core.errors import BadInput


def held_back(people: Sequence[str], count: int) -> set[str]:
    """The validation people: at most a quarter, and the same ones whatever the recipe's seed."""
    names = sorted(set(people))
    if len(names) < 4:
        raise BadInput(
            f"The data has {len(names)} people with several samples. Training and validation "
            "each need two or more."
        )
    return set(subset(names, max(2, min(count, len(names) // 4))))


class PersonSampler:
    """P people with K samples each, spread over their groups, such as walking conditions.

    A person with more groups is drawn more often, so that all groups are seen about equally.
    """

    def __init__(self, people: Sequence[str], groups: Sequence[Hashable]) -> None:
        by_person: dict[str, dict[Hashable, list[int]]] = {}
        for number, (person, group) in enumerate(zip(people, groups, strict=True)):
            by_person.setdefault(person, {}).setdefault(group, []).append(number)
        self.samples = [list(by_person[person].values()) for person in sorted(by_person)]
        self.group_counts = np.array([len(groups) for groups in self.samples])

    def __len__(self) -> int:
        return len(self.samples)

    def draw(self, random: np.random.Generator, p: int, k: int) -> Iterator[tuple[int, int]]:
        """(person's number, sample's number) pairs."""
        weights = np.maximum(self.group_counts, k)
        for person in random.choice(len(self), min(p, len(self)), False, weights / weights.sum()):
            groups = self.samples[person]
            for group in np.resize(random.permutation(len(groups)), k):
                yield int(person), groups[group][random.integers(len(groups[group]))]


def subset[Item](items: Sequence[Item], count: int) -> list[Item]:
    """The same random choice every time."""
    return [items[number] for number in np.random.default_rng(0).permutation(len(items))[:count]]
