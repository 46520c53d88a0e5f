"""Heavy work is bounded, and stops when its client leaves. benchmarks/load.py has the times."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache

import httpx
import psutil
import pytest

from mien.core.errors import Abandoned
from mien.core.limits import Limits
from mien.core.workload import MOST_WAITING, Work, Workload, decoding, heavy_if
from mien.demo.drawing import walk_video
from tests.support.files import photo, video
from tests.support.server import eventually


@cache
def long_video():
    return video(list(walk_video(1, 50)[:, ::2, ::2]) * 30)


def test_excess_heavy_work_is_refused_and_the_rest_stops_with_its_clients(start):
    server = start(threads=2)
    request = httpx.Request("POST", server.url, files={"file": long_video()})
    body, accepted = request.read(), 2 + MOST_WAITING

    def answered(status):
        return server.log.read_text().count(f'"status": {status}')

    with ExitStack() as stack:
        for _ in range(accepted + 1):
            stack.enter_context(server.begin("/query", request.headers, body))
        eventually(lambda: answered(503))
        busy = server.http.post("/query", files={"file": long_video()})
        assert (busy.status_code, busy.headers["retry-after"]) == (503, "5")
        assert server.client.query(photo(1)).decision == "unknown"
        assert server.http.get("/readyz").is_success
    eventually(lambda: answered(408) == accepted)
    assert server.client.query(video(walk_video(1, 20))).frames


def test_a_stalled_upload_is_spooled_and_times_out(start):
    server = start(upload_timeout_seconds=2)
    request = httpx.Request("POST", server.url, files=[("file", bytes(2**22))] * 30)
    process = psutil.Process(server.process.pid)
    before = process.memory_info().rss
    with server.begin("/gallery", request.headers, request.read()[:-999]) as connection:
        assert process.memory_info().rss - before < 60 * 2**20
        assert b" 408 " in connection.recv(200, socket.MSG_WAITALL)


def test_requests_share_one_budget_of_memory():
    workload, lock, held, most = Workload(4, 10**9), threading.Lock(), [], []

    def decode(size):
        with Work(workload, Limits()), decoding(0, size):
            with lock:
                held.append(size)
                most.append(sum(held))
            threading.Event().wait(0.02)
            held.remove(size)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(decode, [4 * 10**8, 7 * 10**8] * 4))
    assert (len(most), max(most) <= 10**9) == (8, True)


def test_abandoned_work_gives_its_turn_back():
    workload = Workload(2, 10**9)
    for _ in range(5):
        with Work(workload, None) as work, pytest.raises(Abandoned):
            heavy_if(True)
            work.abandon()
            heavy_if(False)
