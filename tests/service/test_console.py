import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.covariates import enrol_everyone, parcels
from tests.support.files import photo, picture, walk, wide_scene
from tests.support.programs import program
from tests.support.server import KEY

MARKUP = "<img src=x onerror=alert(1)>/é"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)


@pytest.fixture
def sign_in(browser):
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "dialog",
        lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog),
    )

    def sign_in(server, key=KEY):
        page.on(
            "request",
            lambda r: r.url.startswith((server.url, "blob:", "data:")) or faults.append(r.url),
        )
        page.goto(server.url)
        page.keyboard.type(key)
        page.keyboard.press("Enter")
        return page

    yield sign_in
    page.close()
    assert faults == []


def upload(content, name="file.png"):
    return {"name": name, "mimeType": "image/png", "buffer": content}


def test_a_wrong_key_is_explained(server, sign_in):
    page = sign_in(server, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("wrong or revoked")
    expect(page.get_by_label("API key")).to_be_visible()


def test_search_choose_drag_and_review(server, client, sign_in):
    client.enrol(MARKUP, photo(1, shot=7), walk(1))
    client.enrol("other", photo(3, shot=7))
    page = sign_in(server)
    page.locator("#query [type=file]").set_input_files(upload(picture(wide_scene(3, 1))))
    page.get_by_label("Clothes").select_option("same")
    page.get_by_role("button", name="Search").click()
    page.get_by_role("button", name="Person 1").click()
    expect(page.locator("#matches strong").first).to_have_text("other")
    expect(page.locator("#seen img")).to_have_count(2)

    area = page.locator("#preview img").bounding_box()
    for x, y, press in ((450, 80, page.mouse.down), (578, 336, page.mouse.up)):
        page.mouse.move(area["x"] + x * area["width"] / 800, area["y"] + y * area["height"] / 400)
        press()
    page.get_by_label("Box").press("Enter")
    expect(page.locator("#decision")).to_have_text(f"Match: {MARKUP}")
    page.get_by_role("button", name=f"Confirm {MARKUP}").press("Enter")
    expect(page.locator("[aria-pressed=true]")).to_have_text("Confirm")
    assert next((entry.action, entry.person_id) for entry in client.audit()) == ("confirm", MARKUP)

    page.set_viewport_size({"width": 340, "height": 700})
    page.locator("#query [type=file]").set_input_files(upload(walk(1), "walk.npy"))
    page.get_by_role("button", name="Search").click()
    expect(page.get_by_alt_text("What the model saw: silhouettes")).to_be_visible()
    assert page.locator("html").evaluate("node => node.scrollWidth") <= 340


def test_enrol_rename_merge_and_delete(server, client, sign_in):
    client.enrol("kept", photo(2))
    page = sign_in(server)
    page.get_by_role("link", name="People").click()
    page.get_by_label("Person", exact=True).fill("new")
    page.get_by_label("Photos or walks").set_input_files([upload(photo(1)), upload(photo(3))])
    page.get_by_role("button", name="Enrol").click()
    expect(page.get_by_role("alert")).to_have_text("Enrolled new.")
    for label, value, notice in (("New id", MARKUP, "Renamed."), ("Merge into", "kept", "Merged.")):
        page.get_by_label(label).fill(value)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text(notice)
        expect(page.locator("#person h2")).to_have_text(value)
    page.get_by_role("button", name="Delete sample").first.click()
    expect(page.locator("#samples figure")).to_have_count(2)
    page.get_by_role("button", name="Delete this person").click()
    expect(page.locator("#everyone li")).to_have_count(0)
    assert not list(client.people())


def test_start_watch_and_roll_back_an_update(start, sign_in):
    server = start()
    enrol_everyone(server.client)
    page = sign_in(server)
    page.get_by_role("link", name="Updates").click()
    page.get_by_label("Covariate", exact=True).fill("parcel")
    page.get_by_label("Zip or tar").set_input_files(upload(parcels(), "parcels.zip"))
    page.get_by_role("button", name="Start update").click()
    expect(page.locator("#jobs strong")).to_have_text("parcel: succeeded, promoted")
    expect(page.locator(".chart")).to_have_count(2)
    page.get_by_role("button", name="Switch to gait-3").click()
    expect(page.get_by_role("alert")).to_have_text("gait-3 is active.")
    assert {version.origin for version in server.client.versions() if version.active} == {"shipped"}
