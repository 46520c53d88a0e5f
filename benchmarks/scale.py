"""A service from 1,000 samples up. Real Market-1501 embeddings, padded with synthetic ones."""

import itertools
import statistics
from pathlib import Path

import faiss
import numpy as np
import typer

from benchmarks import pictures
from benchmarks.common import fresh_server, megabytes, print_row, seconds
from mien.core.spaces import PICTURE_SPACES
from mien.core.vectors import unit
from mien.gallery.decision import Question, decide
from mien.gallery.live import Embedders, LiveGallery
from mien.gallery.scoring import Probe
from mien.gallery.versions import ACTIVE
from mien.settings import Settings
from mien.store import tables
from mien.store.database import Database
from mien.store.encoding import pack_vector, unpack_vectors
from tests.support.files import photo

PER_PERSON, BATCH, QUERIES = 10, 10_000, 100


def vector_batches(real):
    """The real ones first; then synthetic people with the real ones' mean and covariance."""
    random, (variances, axes) = np.random.default_rng(0), np.linalg.eigh(np.cov(real.T))
    colouring = (axes * variances.clip(0) ** 0.5).T.astype(np.float32)
    yield from np.split(real[: len(real) // 1000 * 1000], len(real) // 1000)
    while True:
        people = random.standard_normal((1000 // PER_PERSON, len(axes)), np.float32).repeat(
            PER_PERSON, 0
        )
        yield unit(
            real.mean(0)
            + (0.8 * people + 0.6 * random.standard_normal(people.shape, np.float32)) @ colouring
        )


def store(database, first, packed):
    """Straight into the tables, without pictures. Both image models get the same vectors."""
    numbers = range(first, first + len(packed))
    fingerprints = [row.fingerprint for row in database.rows(ACTIVE) if row.space != "gait"]
    with database.write() as write:
        run = write.connection.execute
        run(tables.people.insert(), [{"id": n, "name": f"p{n}"} for n in numbers[::PER_PERSON]])
        owned = [
            {"id": n, "person": n - (n - first) % PER_PERSON, "digest": str(n)} for n in numbers
        ]
        run(tables.samples.insert().values(modality="image"), owned)
        rows = [
            {"sample": n, "fingerprint": f, "vector": v}
            for n, v in zip(numbers, packed, strict=True)
            for f in fingerprints
        ]
        run(tables.vectors.insert(), rows)
        run(tables.state.update().values(last_person=numbers[-1], last_sample=numbers[-1]))


def median_ms(work, count=20):
    return 1000 * statistics.median(seconds(lambda n=n: work(n)) for n in range(count))


def against_flat(database, settings, flat, owners, queries):
    """Search is the whole decision by both picture cues, and flat is one scan for each."""
    served = LiveGallery(database, Embedders(database, 1), settings).current()
    index, scorers = served["same"].index, {space: own.scorer for space, own in served.items()}

    def search(n):
        decide(scorers, [Probe(s, queries[n]) for s in PICTURE_SPACES["auto"]], Question())

    recall = []
    for query, nearest in zip(queries, flat.search(queries, 10 * PER_PERSON)[1], strict=True):
        truth = list(dict.fromkeys(owners[slot] for slot in nearest))[:10]
        recall.append(len(set(index.nearest(query, 10).people) & set(truth)) / 10)
    flat_ms = 2 * median_ms(lambda n: flat.search(queries[n : n + 1], 10), 10)
    return (
        median_ms(search),
        flat_ms,
        f"{np.mean(recall):.3f}",
    )


def over_http(server):
    ready, client = seconds(server.start), server.client
    photos = [photo(n) for n in range(20)]
    times = [
        median_ms(lambda n: client.query(photos[n])),
        median_ms(lambda n: client.enrol(f"new{n}", photos[n])),
        median_ms(lambda n: client.delete_person(f"new{n}")),
        median_ms(lambda n: server.http.get("/gallery", params={"after": "p1"})),
    ]
    memory = megabytes(server)
    server.kill()
    return ready, memory, *times


def main(market: Path, size: list[int] = (1000, 10_000, 100_000, 1_000_000)):
    real, queries = (side.vectors["same"] for side in pictures.sides(market, market))
    batches, flat, owners = vector_batches(real), faiss.IndexFlatIP(real.shape[1]), []
    print_row(
        "samples",
        "search ms",
        "flat ms",
        "recall@10",
        "ready s",
        "MB",
        "query ms",
        "enrol ms",
        "delete ms",
        "list ms",
    )
    with fresh_server() as server:
        server.kill()
        database = Database.open(settings := Settings(data=server.data))
        for wanted in size:
            while flat.ntotal < wanted:
                vectors = np.concatenate(
                    list(itertools.islice(batches, min(BATCH, wanted - flat.ntotal) // 1000))
                )
                first, packed = (
                    database.rows(tables.state.select())[0].last_sample + 1,
                    list(map(pack_vector, vectors)),
                )
                store(database, first, packed)
                flat.add(unpack_vectors(packed, flat.d))
                owners += [first + n - n % PER_PERSON for n in range(len(packed))]
            search = against_flat(
                database, settings, flat, owners, queries[:: len(queries) // QUERIES]
            )
            print_row(wanted, *search, *over_http(server))


if __name__ == "__main__":
    typer.run(main)
