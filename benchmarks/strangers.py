"""Strangers accepted, beside enrolled people accepted, by the service's scoring of pictures."""

from pathlib import Path

import numpy as np
import typer

from benchmarks.cameras import UNSEEN, halves
from benchmarks.common import calibrations, print_row
from benchmarks.pictures import PROTOCOL, embedded, sides
from mien.core.observation import Crop
from mien.core.parsing import Part
from mien.core.spaces import PICTURE_SPACES
from mien.core.vectors import unit
from mien.evaluation.image_sets import market1501
from mien.evaluation.inputs import CropReader
from mien.evaluation.open_set import Labelled, answers, open_set
from mien.media.resizing import resize
from mien.models.bundle import MODEL, SHIPPED, Bundle
from mien.models.session import Session
from mien.vision.parser import Parser
from mien_training.data.backgrounds import Backgrounds, paste
from mien_training.data.cameras import grey

DRAWS = {1: 200, 10: 40, 100: 6, 375: 3}
RATE = 0.01


def row(name, gallery, queries, spaces=PICTURE_SPACES["auto"], draws=DRAWS):
    half = len(set(queries.people)) // 2
    sizes = {min(size, half): count for size, count in draws.items()}
    results = (open_set(gallery, queries, n, calibrations(spaces), RATE, sizes[n]) for n in sizes)
    print_row(
        name,
        *(f"{r.people}: {r.strangers_accepted:.1f} / {r.enrolled_accepted:.1f}" for r in results),
    )


def joined(*parts):
    vectors = {s: np.concatenate([part.vectors[s] for part in parts]) for s in parts[0].vectors}
    people, cameras = (
        np.concatenate([getattr(p, f) for p in parts]) for f in ("people", "cameras")
    )
    return Labelled(vectors, people, cameras)


def first_of_each(side, count=1):
    own = (np.flatnonzero(side.people == person)[:count] for person in np.unique(side.people))
    return side[np.concatenate(list(own))]


def odd_gallery(name, make, queries, draws):
    """`make` gives a gallery for a person."""
    found = []
    for person in np.unique(queries.people)[:draws]:
        gallery = make(person)
        verdicts = answers(gallery, queries, calibrations(PICTURE_SPACES["auto"]), RATE)
        found.append(np.c_[np.isin(queries.people, gallery.people), list(verdicts)])
    known, right, accepted, _ = np.concatenate(found).T
    shares = accepted[known == 0].mean(), (right * accepted)[known == 1].mean()
    print_row(name, " / ".join(f"{100 * share:.1f}" for share in shares))


def odd_galleries(gallery, queries, in_room, street):
    def own(side, person):
        return side[side.people == person]

    def renamed(side, name):
        return Labelled(side.vectors, np.full(len(side.people), name), side.cameras)

    def repeated(side):
        """Synthetic near-duplicates, about as alike as a video's frames."""
        random, many = np.random.default_rng(0), side[np.arange(1000) % len(side.people)]
        vectors = {s: unit(v + random.normal(0, 0.02, v.shape)) for s, v in many.vectors.items()}
        return Labelled(vectors, many.people, many.cameras)

    four = first_of_each(gallery[np.isin(gallery.people, np.unique(queries.people)[:120])], 4)
    odd_gallery("120 people, four pictures each", lambda _: four, queries, 1)
    odd_gallery(
        "and one of them again under a second id",
        lambda p: joined(four, renamed(own(gallery, p), "again")),
        queries,
        2,
    )
    odd_gallery(
        "and one with 1,000 near-duplicates",
        lambda p: joined(four, repeated(own(gallery, p))),
        queries,
        2,
    )
    odd_gallery(
        "one person in a room, beside 11 in a street",
        lambda p: joined(own(in_room, p), street),
        in_room,
        12,
    )


def conditions(backgrounds):
    parser = Parser(Session(Bundle.load(SHIPPED / "parser").files[MODEL], 1))
    room = Backgrounds(backgrounds)(np.random.default_rng(0), 128, 64)

    def in_room(pixels):
        return paste(resize(pixels, 128, 64), 1 - parser(pixels).chances[Part.BACKGROUND], room)

    return {"grey": grey, "dark": lambda pixels: pixels // 4, "one background": in_room}


def main(market: Path, redressed: Path, peta: Path, backgrounds: Path):
    """Each cell is people enrolled: strangers accepted / enrolled accepted."""
    gallery, queries = sides(market, market)
    for clothes, spaces in PICTURE_SPACES.items():
        row(f"Market, clothes={clothes}", gallery, queries, spaces)
    row("re-dressed (synthetic)", *sides(market, redressed))
    row("Market, /verify", first_of_each(gallery), queries, draws={1: 400})
    for name in UNSEEN:
        enrolled, asked = map(embedded, halves(peta / name))
        row(name, enrolled, asked)
        row(f"{name}, /verify", first_of_each(enrolled), asked, draws={1: 200})
    shots, spoilt = market1501(market).protocols[PROTOCOL].queries[:1000], {}
    for name, spoil in conditions(backgrounds).items():
        side = spoilt[name] = embedded(
            shots, lambda path, spoil=spoil: Crop(spoil(CropReader(market)(path).pixels)), name
        )
        row(f"{name} (synthetic)", side, side, draws={1: 200, 10: 20, 100: 4})
        row(f"{name} (synthetic), /verify", first_of_each(side), side, draws={1: 200})
    street = first_of_each(embedded(halves(peta / UNSEEN[0])[0]))[np.arange(11)]
    odd_galleries(gallery, queries, spoilt["one background"], street)


if __name__ == "__main__":
    typer.run(main)
