"""What `mien demo` does once its service is up."""

from collections.abc import Callable

from mien.client import Client
from mien.demo.drawing import portrait
from mien.demo.film import Passage, film
from mien.media.png import png
from mien.schemas import Answer, Identification
from mien.settings import Settings

PEOPLE, SOUGHT = 5, 2


def tour(settings: Settings, print_answer: Callable[[Answer | Identification], None]) -> None:
    with Client(settings.service_url, settings.known_key() or "") as client:
        for person in range(1, PEOPLE + 1):
            pictures = (png(portrait(person, outfit=0, shot=shot)) for shot in range(3))
            client.enrol(f"drawn-{person}", *pictures, film([Passage(person)]))
        picture = settings.data / f"drawn-{SOUGHT}-in-other-clothes.png"
        picture.write_bytes(png(portrait(SOUGHT, outfit=1, shot=9)))
        print(f"\nEnrolled {PEOPLE} drawn people. They are cartoons, made by Mien's own code.")
        print(f"Who is {picture}?\n")
        print_answer(client.query(picture))
        video = settings.data / "coming-and-going.mp4"
        video.write_bytes(film())
        print(f"\nWho appears in {video}, and when?")
        print("Two of them cross, a stranger passes, and one comes back in other clothes.\n")
        print_answer(client.identify(video))
    print(
        f"\nOpen {settings.service_url} and paste the key to try it. Ctrl-C stops the service.",
        flush=True,
    )
