"""Short drawn videos of people who come and go."""

from functools import cache

from mien.demo.film import Passage, film, scenes
from tests.support.files import photo, video, walk

SIZE = (240, 400)
CROSSING = (Passage(1, 0.4, rightward=True, height=0.62), Passage(2, 0.8, height=0.54))
STRANGER = Passage(8, 5.2, height=0.6)


@cache
def filmed(*passages):
    return film(passages, SIZE)


@cache
def long_film():
    """A job that lasts long enough to be interrupted."""
    return video([pixels for pixels, _ in scenes(CROSSING, SIZE)][::2] * 8, rate=12)


def enrol_people(client, people=(1, 2, 3)):
    for person in people:
        client.enrol(f"p{person}", photo(person), photo(person, shot=1), walk(person))


def names(result):
    return [seen.matches[0].person_id if not seen.reason else None for seen in result.people]
