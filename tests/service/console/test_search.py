import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from mien.demo.film import Passage, scenes
from tests.service.console.operator import MARKUP, only_chromium, two_passing
from tests.support.files import photo, picture, video, walk, wide_scene

SCENE = (800, 400)


@pytest.fixture
def known(client):
    client.enrol(MARKUP, photo(1, shot=7), walk(1))
    client.enrol("Bea", photo(3, shot=7))


def latest(client):
    return next((entry.action, entry.person_id) for entry in client.audit())


def test_everyone_in_a_photo_is_named_reviewed_and_added(server, client, known, sign_in):
    operator = sign_in(server)
    page = operator.page
    # Stored on its side, in a format that browsers lack.
    (exif := Image.Exif())[0x0112] = 6
    operator.choose({"two.tiff": picture(np.rot90(wide_scene(3, 1)), "TIFF", exif=exif)})
    expect(page.locator(".box")).to_have_text(["1Bea", f"2{MARKUP}"])
    assert page.get_by_alt_text("The chosen file").evaluate("image => image.naturalWidth") == 800
    operator.reads_answer("Bea")
    page.mouse.click(*operator.point(514, 200, SCENE))
    operator.reads_answer(MARKUP)
    operator.sees("Recognised by their")
    for alt in ("The person in this file", f"Enrolled sample of {MARKUP}"):
        expect(image := page.get_by_alt_text(alt)).to_be_visible()
        assert image.bounding_box()["height"] > 200
    for verb, done in (("Reject", "Rejected"), ("Confirm", "Confirmed")):
        operator.press(verb)
        expect(operator.button(done)).to_have_attribute("aria-pressed", "true")
        assert latest(client) == (verb.lower(), MARKUP)
    operator.press(f"Add this sighting to {MARKUP}")
    operator.sees(f"Added 1 picture to {MARKUP}.")

    page.mouse.move(*operator.point(100, 80, SCENE))
    page.mouse.down()
    page.mouse.move(*operator.point(228, 336, SCENE), steps=3)
    page.mouse.up()
    expect(operator.button("3: Bea")).to_have_attribute("aria-pressed", "true")
    operator.field("Or under another name").fill("Cy")
    operator.sees("Cy will be a new person.")
    operator.press("Enrol")
    operator.sees("Enrolled Cy, with 1 picture.")
    assert [person.sample_count for person in client.people()] == [3, 1, 1]

    operator.choose({"walk.npy": walk(1)})
    operator.sees("Recognised by their walk.")
    page.get_by_text("What the model saw").click()
    expect(page.get_by_alt_text("Silhouettes")).to_be_visible()


def test_a_video_has_a_timeline_whose_rows_jump(server, client, sign_in):
    client.enrol("Ada", two_passing(), time=1)
    client.enrol("Bea", two_passing(), time=3.5)
    operator = sign_in(server)
    page = operator.page
    operator.choose({"hall.mp4": two_passing()})
    expect(rows := operator.items("2 appearances")).to_contain_text(["Ada", "Bea"])
    player = page.locator(".frame video")
    rows.last.locator(".bar").click()
    operator.reads_answer("Bea")
    expect(page.locator(".box")).to_have_text(["2Bea"])
    assert 2.5 < player.evaluate("video => video.currentTime") < 4.5
    expect(page.get_by_alt_text("The person in this file")).to_be_visible()
    operator.field("Or under another name").fill("Bea again")
    page.keyboard.press("Enter")
    operator.sees("Enrolled Bea again, with")
    client.delete_person("Bea")
    assert client.query(two_passing(), time=3.5).matches[0].score > 0.9

    rows.first.get_by_text("Ada").click()
    expect(page.locator(".box").first).to_have_text("1Ada")
    operator.press("Play")
    expect(operator.button("Box 1")).to_have_count(0)  # she has walked out

    job_id = next(client.audit(action="start identify")).details["job_id"]
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        operator.press("Remove hall.mp4")
    assert server.http.get(f"/identify/{job_id}").status_code == 404


@only_chromium
def test_a_recorders_video_is_converted_for_the_browser(server, sign_in):
    frames = [pixels for pixels, _ in scenes([Passage(1, height=0.7)], (240, 320))]
    operator = sign_in(server)
    operator.choose({"camera.dat": video(frames, "mpeg", "mpeg2video")})
    operator.sees("nothing to compare")
    expect(operator.page.get_by_alt_text("The person in this file")).to_be_visible()
    assert operator.page.locator(".frame video").evaluate("video => video.videoWidth") == 320


def test_an_answer_is_shown_only_with_the_input_that_made_it(server, client, known, sign_in):
    operator = sign_in(server)
    page, link, confirm = operator.page, operator.link, operator.button("Confirm")
    with link.holding("POST /identify", first_only=True) as answered:
        operator.choose({"first.png": photo(1, shot=7)})
        operator.sees("Searching…")
        assert answered.wait(60)
        operator.choose({"second.png": photo(3, shot=7)})
        operator.reads_answer("Bea")
    operator.press("Confirm")  # after the first file's answer was let through
    operator.sees("Confirmed")
    assert latest(client) == ("confirm", "Bea")

    with link.holding("POST /identify"):
        operator.field("Clothes").select_option("changed")
        operator.sees("Searching…")
        expect(confirm.or_(page.locator(".box"))).to_have_count(0)
    operator.sees("Recognised by their body.")

    operator.drop({"a.png": photo(1, shot=7), "b.png": photo(3, shot=7)})
    operator.reads_answer(MARKUP)
    operator.press("b.png")
    operator.reads_answer("Bea")
    operator.open("Bea")
    operator.press("Delete")
    operator.press("Delete person")
    operator.sees("Deleted Bea.")
    operator.go("Search")
    operator.sees(f"Enrolled: {MARKUP}")
    expect(operator.answer).not_to_contain_text("Bea")

    client.delete_person(MARKUP)  # at another desk
    confirm.click()
    operator.press("Search again")
    operator.sees("nothing to compare")


def test_a_cut_connection_and_a_bad_file_are_explained(server, known, sign_in):
    operator = sign_in(server)
    operator.choose({"notes.txt": b"Nothing to see."})
    operator.sees("notes.txt: this is not a readable picture")
    with operator.link.cut():
        operator.choose({"bea.png": photo(3, shot=7)})
        operator.sees("Mien cannot be reached.")
    operator.press("Try again")
    operator.reads_answer("Bea")
    with operator.link.cut():
        operator.press("Confirm")
        operator.sees("Mien cannot be reached.")
        expect(operator.button("Confirm")).to_have_attribute("aria-pressed", "false")
        operator.go("People")
        operator.sees("Trying again…")
    operator.sees("2 people")


def test_a_search_by_keyboard_alone(server, client, known, sign_in):
    operator = sign_in(server)
    page = operator.page

    def tab_to(target):
        expect(target).to_be_attached()
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("node => node === document.activeElement"):
                return
        pytest.fail("Tab never reaches it")

    tab_to(page.locator("[type=file]"))
    operator.choose({"two.png": picture(wide_scene(1, 3))})
    tab_to(operator.button("2: Bea"))
    page.keyboard.press("Enter")
    tab_to(operator.button("Mark someone"))
    page.keyboard.press("Space")
    page.keyboard.press("Tab")
    page.keyboard.type("100,80,128,256\n")
    operator.reads_answer(MARKUP)
    tab_to(operator.button("Confirm"))
    page.keyboard.press("Enter")
    expect(operator.button("Confirmed")).to_be_focused()
    assert latest(client) == ("confirm", MARKUP)


@only_chromium  # BiDi has no touch screen or colour scheme to offer
def test_a_phone_in_the_dark(server, client, known, sign_in):
    client.enrol("W" * 200, photo(2))
    phone = {"viewport": {"width": 340, "height": 640}, "has_touch": True, "is_mobile": True}
    operator = sign_in(server, color_scheme="dark", **phone)
    page = operator.page
    operator.choose({"two.png": picture(wide_scene(1, 3))})
    operator.reads_answer(MARKUP)
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 22)")
    page.touchscreen.tap(*operator.point(514, 200, SCENE))
    operator.reads_answer("Bea")

    def swipe(*corners):
        screen = page.context.new_cdp_session(page)
        path = np.linspace(*(operator.point(*corner, SCENE) for corner in corners), 8).tolist()
        for kind, (x, y) in zip(["touchStart"] + ["touchMove"] * 7, path, strict=True):
            touch = {"type": kind, "touchPoints": [{"x": x, "y": y}]}
            screen.send("Input.dispatchTouchEvent", touch)
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    operator.button("Mark someone").tap()
    swipe((228, 336), (100, 80))
    operator.reads_answer(MARKUP)
    before = page.evaluate("scrollY")
    swipe((578, 336), (520, 80))
    assert page.evaluate("scrollY") > before
    expect(page.locator(".box")).to_have_count(3)

    assert operator.fits_the_screen()
    for screen, text in (("Enrol", "Name"), ("Updates", "gait-"), ("Audit", "score ")):
        operator.go(screen)
        operator.sees(text)
        assert operator.fits_the_screen(), screen
    operator.go("People")
    operator.open("WWW")
    operator.sees("No walk yet")
    assert operator.fits_the_screen()
