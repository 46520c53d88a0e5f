"""Makes the pictures in docs/, of drawn people."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from mien.demo.film import Passage, film
from tests.service.console.operator import Operator
from tests.support.files import photo
from tests.support.link import Link
from tests.support.programs import program
from tests.support.server import KEY, Server

DOCS = Path(__file__).parents[3] / "docs"


def save(page, name):
    page.mouse.move(0, 0)
    page.wait_for_timeout(2000)  # for the pictures
    page.screenshot(path=DOCS / name)


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder) / "data") as server,
        sync_playwright() as playwright,
    ):
        for person in range(1, 6):
            pictures = (photo(person, shot=shot) for shot in range(2))
            server.client.enrol(f"drawn-{person}", *pictures, film([Passage(person, height=0.65)]))
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 850})
        operator = Operator(page, Link(server))
        page.goto(operator.link.url)
        operator.present(KEY)
        operator.choose({"drawn-people.mp4": film()})
        expect(bars := page.locator(".bar")).not_to_have_count(0, timeout=300_000)
        bars.first.click(position={"x": 0.45 * bars.first.bounding_box()["width"], "y": 5})
        operator.press("Confirm")
        save(page, "console.png")
        page.emulate_media(color_scheme="dark")
        operator.open("drawn-1")
        page.set_viewport_size({"width": 1360, "height": 960})
        save(page, "console-person.png")


if __name__ == "__main__":
    main()
