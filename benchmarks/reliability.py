"""Kills, a full disk, oversized inputs and a long mixed load, against a real server on loopback."""

import gzip
import io
import itertools
import random
import struct
import subprocess
import tarfile
import tempfile
import threading
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import typer
from PIL import Image

from benchmarks.common import fresh_server, megabytes, peak_megabytes, print_row
from mien.core.errors import Unavailable
from mien.demo.drawing import walk_video
from tests.support.bundles import cell_bundle
from tests.support.covariates import enrol_everyone, parcels, plain_walk, walk_with_a_parcel
from tests.support.files import photo, picture, video, zipped
from tests.support.server import Server, eventually

app = typer.Typer()


@app.command()
def kills(times: int = 100):
    """kill -9 at random moments: no acknowledged write is lost, and none is half done."""
    dice, names = random.Random(0), (f"p{n}" for n in itertools.count())
    expected = {}  # sample counts that the service has acknowledged
    cut_short = Counter()

    def write_until_killed(client):
        while True:
            plain = [name for name, count in expected.items() if count == 2]
            action = (
                dice.choice(["enrol", "enrol", "delete", "update"]) if len(plain) > 5 else "enrol"
            )
            name = (
                next(names)
                if action == "enrol"
                else dice.choice(list(expected) if action == "delete" else plain)
            )
            after = {"enrol": 2, "delete": 0, "update": 5}[action]
            try:
                if action == "enrol":
                    client.enrol(name, photo(1), plain_walk(dice.randrange(9), 0))
                elif action == "delete":
                    client.delete_person(name)
                else:
                    client.start_update(
                        zipped({f"{name}/{n}": walk_with_a_parcel(0, n) for n in range(3)}),
                        "parcel",
                    )
            except Unavailable:
                cut_short[action] += 1
                return name, after
            expected[name] = after
            if not after:
                del expected[name]
            time.sleep(0.002)

    with fresh_server() as server:
        client = server.client
        for _ in range(times):
            if dice.random() < 0.3:  # so that kills also land in a switch of versions
                bundle = cell_bundle(input_size=(64 + dice.randrange(64), 32))
                client.start_install(zipped(bundle.to_files()), force=True)
            threading.Timer(dice.uniform(0.02, 0.25), server.process.kill).start()
            unsure, if_done = write_until_killed(client)
            server.process.wait()
            server.start()
            eventually(lambda: all(job.ended for job in client.jobs(None)))
            assert all(job.status == "succeeded" for job in client.jobs(None))
            found = {person.person_id: person.sample_count for person in client.people()}
            assert found.get(unsure, 0) in (expected.get(unsure, 0), if_done), "half a write"
            assert found | {unsure: 0} == expected | {unsure: 0}, "a lost write"
            expected = found
            for probe in (photo(1), plain_walk(0, 0)):
                matches = client.query(probe, top_k=1000, clothes="same").matches
                assert {match.person_id for match in matches} == found.keys()
    print_row(
        f"{times} kills", "nothing lost or half done", f"requests cut short: {dict(cut_short)}"
    )


@app.command()
def full_disk():
    """Needs root, to mount a small tmpfs."""
    with tempfile.TemporaryDirectory() as folder:
        (disk := Path(folder) / "disk").mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=120m", "tmpfs", disk], check=True)
        try:
            with Server(disk) as server:
                server.client.enrol("before", photo(1))
                with suppress(OSError):
                    (disk / "filler").write_bytes(bytes(2**27))
                for accepted in itertools.count():
                    response = server.http.post(
                        "/gallery", data={"person_id": f"p{accepted}"}, files={"file": photo(2)}
                    )
                    if not response.is_success:
                        break
                assert response.status_code == 507, response.text
                (disk / "filler").unlink()
                server.client.enrol("after", photo(3))
                assert len(server.client.query(photo(1), top_k=1000).matches) == accepted + 2
                print_row("full disk", response.json()["detail"], "recovered without a restart")
        finally:
            subprocess.run(["umount", disk], check=True)


def oversized():
    yield "pixel bomb", picture(Image.new("1", (20_000, 20_000)))
    bomb = bytearray(zipped({f"{n}.png": bytes(2**20) for n in range(40)}))
    for start in (n for n in range(len(bomb)) if bomb.startswith(b"PK\x01\x02", n)):
        struct.pack_into("<I", bomb, start + 24, 2**28)
    yield "zip that unpacks to 10 GB", bytes(bomb)
    yield (
        "zip of 250,000 entries",
        zipped(dict.fromkeys(map(str, range(250_000)), b""), zipfile.ZIP_STORED),
    )
    header = tarfile.TarInfo("1.png")
    header.size = 2**33 + 1
    yield "tar that unpacks to 8 GB", gzip.compress(header.tobuf() + bytes(2**20))
    folder = tarfile.TarInfo("a")
    folder.type = tarfile.DIRTYPE
    yield "tar of 250,000 entries", gzip.compress(folder.tobuf() * 250_000, 1)
    yield "path that escapes", zipped({"../1.png": photo(1)})
    yield "playlist posing as video", b"\0\0\0\x10ftypisom\n#EXTM3U\n#EXTINF:1,\nsegment.ts\n"
    yield "ten-minute video", video([np.zeros((32, 32, 3), np.uint8)] * 600, rate=1)
    np.lib.format.write_array_header_1_0(
        array := io.BytesIO(), {"descr": "|u1", "fortran_order": False, "shape": (9000, 4000, 4000)}
    )
    yield "array of 144 GB", array.getvalue()


@app.command()
def limits():
    """Each is refused within 2 s and 500 MB."""
    opening = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    endless = {
        "content": itertools.chain([opening], itertools.repeat(bytes(2**20), 300)),
        "headers": {"content-type": "multipart/form-data; boundary=b"},
    }
    with fresh_server() as server:
        for name, request in [
            *((n, {"files": {"file": c}}) for n, c in oversized()),
            ("upload past the limit, unsized", endless),
        ]:
            with peak_megabytes(server) as peak:
                response = server.http.post("/query", **request)
            print_row(
                name,
                response.status_code,
                f"{response.elapsed.total_seconds():.2f} s",
                f"{peak()} MB in all",
            )


@app.command()
def soak(minutes: float = 10, clients: int = 32):
    """Mixed calls, without pauses. No 5xx but 503 with Retry-After."""
    statuses, end = Counter(), time.monotonic() + 60 * minutes
    media, archive = (
        [*(photo(n) for n in range(4)), *(plain_walk(n, 0) for n in range(4))],
        parcels(5),
    )

    clip = video(walk_video(1, 25))

    def one_client(number):
        dice = random.Random(number)
        with httpx.Client(
            base_url=server.url, headers=server.http.headers, timeout=120, verify=False
        ) as http:
            while time.monotonic() < end:
                one, other, file = (
                    f"s{dice.randrange(30)}",
                    f"s{dice.randrange(30)}",
                    dice.choice(media),
                )
                calls = [
                    (30, "POST", "/query", {"files": {"file": file}}),
                    (20, "POST", "/gallery", {"data": {"person_id": one}, "files": {"file": file}}),
                    (
                        5,
                        "POST",
                        "/verify",
                        {"files": [("file", file), ("file", dice.choice(media))]},
                    ),
                    (3, "POST", "/explain", {"files": {"file": file}}),
                    (5, "DELETE", f"/gallery/{one}", {}),
                    (3, "PATCH", f"/gallery/{one}", {"json": {"person_id": other}}),
                    (3, "POST", "/merge", {"json": {"person_id": one, "into": other}}),
                    (
                        20,
                        "GET",
                        dice.choice(
                            [
                                "/gallery",
                                f"/gallery/{one}",
                                "/audit",
                                f"/audit?person_id={one}",
                                "/metrics",
                                "/models",
                                "/samples/1/thumbnail",
                            ]
                        ),
                        {},
                    ),
                    (
                        0.2,
                        "POST",
                        "/incremental-update",
                        {"data": {"covariate": "parcel"}, "files": {"file": archive}},
                    ),
                    (
                        0.2,
                        "POST",
                        "/models/gait-3/activate",
                        {"headers": {"Prefer": "respond-async"}},
                    ),
                    (0.2, "POST", "/query", {"files": {"file": clip}}),
                    (3, "POST", "/embed", {"files": {"file": file}}),
                ]
                _, method, path, options = dice.choices(calls, [call[0] for call in calls])[0]
                response = http.request(method, path, **options)
                assert response.status_code < 500 or "retry-after" in response.headers, (
                    response.text
                )
                statuses[response.status_code] += 1

    with fresh_server() as server, ThreadPoolExecutor(clients) as pool:
        enrol_everyone(server.client)
        running, memory = [pool.submit(one_client, number) for number in range(clients)], []
        for _ in range(10):
            time.sleep(6 * minutes)
            memory.append(megabytes(server))
        for client in running:
            client.result()
        print_row(
            f"{statuses.total()} requests",
            dict(statuses),
            f"MB: {memory}",
            f"jobs: {dict(Counter(j.status for j in server.client.jobs(None)))}",
        )


if __name__ == "__main__":
    app()
