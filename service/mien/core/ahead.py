"""Lets two stages of one piece of work use two cores."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from mien.core.workload import for_helper_threads


def ahead[Item](items: Generator[Item], most: Callable[[Item], int]) -> Generator[Item]:
    """The same items, none of them None, made in advance by another thread.

    `most` says how many like the last one may wait.
    """
    with closing(items), ThreadPoolExecutor(1, initializer=for_helper_threads()) as pool:
        coming = deque([pool.submit(next, items, None)])
        while (item := coming.popleft().result()) is not None:
            coming.extend(pool.submit(next, items, None) for _ in range(most(item) - len(coming)))
            yield item
