"""Keeps light requests from waiting behind heavy ones, and the memory of all of them bounded.

Only the code that reads a file learns how much work it is. That code calls the functions at the end
of this module, which act on the request being served, and outside a request do nothing.
"""

import ctypes
import math
import platform
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from mien.core.errors import Abandoned, Unavailable
from mien.core.limits import Limits, check_total_pixels

# In bytes. Less than the first is not worth counting; the second is a 26-megapixel photo's.
TRIVIAL_MEMORY, LIGHT_MEMORY = 8 * 10**6, 210 * 10**6
LIGHT_PIXELS, LIGHT_FRAMES, LIGHT_FILE_BYTES = 50 * 10**6, 500, 16 * 2**20
FRAME_BYTES_PER_PIXEL = 24  # to decode a silhouette and find its blobs
MOST_WAITING, PATIENCE_SECONDS = 8, 120
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_BUSY = "The service is busy with videos, archives or large pictures. Try again shortly."


def _trim_heap() -> None:
    """glibc keeps what each thread has freed, which would add up to several budgets."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


class Budget:
    """Shares out an amount in the order of asking. Whoever asks for more than all gets all."""

    def __init__(
        self, total: int, most_waiting: float = math.inf, patience: float = math.inf
    ) -> None:
        self._total, self._most_waiting, self._patience = total, most_waiting, patience
        self._free, self._waiting, self._changed = total, deque[object](), threading.Condition()

    def take(self, amount: int, check: Callable[[], None]) -> None:
        """`check` raises to end the wait."""
        amount, ticket = min(amount, self._total), object()
        deadline = time.monotonic() + self._patience
        with self._changed:
            self._waiting.append(ticket)
            try:
                while self._waiting[0] is not ticket or self._free < amount:
                    check()
                    if (
                        self._waiting.index(ticket) >= self._most_waiting
                        or time.monotonic() > deadline
                    ):
                        raise Unavailable(_BUSY)
                    self._changed.wait(0.1)
                self._free -= amount
            finally:
                self._waiting.remove(ticket)
                self._changed.notify_all()

    def give_back(self, amount: int) -> None:
        with self._changed:
            self._free += min(amount, self._total)
            self._changed.notify_all()


class Workload:
    """What the requests of one server share."""

    def __init__(self, threads: int, heavy_memory: int) -> None:
        turns = max(2, threads)  # with one, a long update would keep every video out
        self.most_heavy_requests = turns + MOST_WAITING
        self.heavy_turns = Budget(turns, MOST_WAITING, PATIENCE_SECONDS)
        self.heavy_memory, self.light_memory = (
            Budget(heavy_memory),
            Budget(turns * LIGHT_MEMORY // 2),
        )


class Work:
    """One request's share. It starts light, and once heavy it keeps its turn to its end."""

    def __init__(self, workload: Workload, limits: Limits | None) -> None:
        """With `limits`, the pixels of all its files count together."""
        self._workload, self._limits, self._lock = workload, limits, threading.RLock()
        self._pixels, self._heavy, self._abandoned = 0, False, False

    def __enter__(self) -> Work:
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
        self.abandon()
        self.become_light()

    def abandon(self) -> None:
        self._abandoned = True

    def check(self) -> None:
        if self._abandoned:
            raise Abandoned("The client left before the answer.")

    def become_heavy(self) -> None:
        with self._lock:
            self.check()
            if not self._heavy:
                self._workload.heavy_turns.take(1, self.check)
                self._heavy = True

    def become_light(self) -> None:
        with self._lock:
            if self._heavy:
                self._workload.heavy_turns.give_back(1)
                self._heavy = False

    @contextmanager
    def decoding(self, pixels: int, memory: int) -> Iterator[None]:
        with self._lock:
            self._pixels += pixels
        if self._limits:
            check_total_pixels(self._pixels, self._limits)
        if memory > LIGHT_MEMORY or self._pixels > LIGHT_PIXELS:
            self.become_heavy()
        self.check()
        if memory < TRIVIAL_MEMORY:
            yield
            return
        budget = self._workload.heavy_memory if self._heavy else self._workload.light_memory
        budget.take(memory, self.check)
        try:
            yield
        finally:
            if memory > LIGHT_MEMORY // 2:
                _trim_heap()
            budget.give_back(memory)


_current = ContextVar[Work | None]("work", default=None)


def stop_if_abandoned() -> None:
    if work := _current.get():
        work.check()


def heavy_if(condition: bool) -> None:
    """Waits for a turn at heavy work, or raises Unavailable. Never call it while `decoding`."""
    if work := _current.get():
        work.become_heavy() if condition else work.check()


def end_heavy_work() -> None:
    """For a request that only waits from here on."""
    if work := _current.get():
        work.become_light()


def decoding(pixels: int, memory: int) -> AbstractContextManager[None]:
    """Holds this many bytes of the shared memory. Nesting two could deadlock."""
    work = _current.get()
    return work.decoding(pixels, memory) if work else nullcontext()


def for_helper_threads() -> Callable[[], object]:
    """A thread pool's initializer, which makes its threads part of this request."""
    work = _current.get()
    return lambda: _current.set(work)
