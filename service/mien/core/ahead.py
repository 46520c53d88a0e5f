"""Lets two stages of one piece of work use two cores."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from mien.core.workload import for_helper_threads


def ahead[Item](items: Generator[Item], most: int) -> Generator[Item]:
    """The same items, none of them None, made by another thread up to `most` in advance."""
    with closing(items), ThreadPoolExecutor(1, initializer=for_helper_threads()) as pool:
        coming = deque(pool.submit(next, items, None) for _ in range(most))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
