"""Someone at the console, who knows things by what they are called on the screen."""

import mimetypes
from functools import cache

import pytest
from playwright.sync_api import expect

from mien.demo.film import Passage, film

PATIENCE = 60_000  # milliseconds
MARKUP = "<img src=x onerror=alert(1)>/é #?%"
only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)
_DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, bytes] of files) {
        dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
    }
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@cache
def two_passing():
    """A video of persons 1 and then 2."""
    return film([Passage(1, height=0.7), Passage(2, 2, height=0.7)], (240, 320))


class Operator:
    def __init__(self, page, link):
        self.page, self.link, self.faults = page, link, []
        self.answer = page.get_by_role("region", name="Answer")
        self.dialog = page.get_by_role("dialog")
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.faults.append(error))
        own = (link.url, "blob:", "data:")
        page.on("request", lambda r: r.url.startswith(own) or self.faults.append(r.url))

    def present(self, key):
        expect(field := self.field("Key")).to_be_focused()
        field.fill(key)
        self.page.keyboard.press("Enter")

    def go(self, screen):
        self.page.get_by_role("navigation", name="Screens").get_by_text(screen).click()
        expect(self.page.get_by_role("heading", level=1)).to_have_text(screen)

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def press(self, name, within=None):
        self.button(name, within).click()

    def open(self, name):
        self.page.get_by_role("main").get_by_role("link", name=name).first.click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def choose(self, files, label=None):
        """By their names."""
        chosen = [
            {"name": name, "mimeType": mimetypes.guess_type(name)[0] or "a/b", "buffer": content}
            for name, content in files.items()
        ]
        field = self.field(label) if label else self.page.locator("[type=file]").first
        field.set_input_files(chosen)

    def drop(self, files):
        expect(self.page.locator("[type=file]").first).to_be_attached()
        self.page.evaluate(_DROP, [[name, list(content)] for name, content in files.items()])

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def reads_answer(self, name):
        expect(self.answer.get_by_role("heading", level=2)).to_have_text(name)

    def items(self, name):
        return self.page.get_by_role("list", name=name).locator("> li")

    def point(self, x, y, size):
        """Where a pixel of the chosen file is on the screen."""
        area = self.page.locator(".frame").bounding_box()
        return area["x"] + x * area["width"] / size[0], area["y"] + y * area["height"] / size[1]

    def fits_the_screen(self):
        return self.page.locator("html").evaluate("page => page.scrollWidth <= page.clientWidth")
