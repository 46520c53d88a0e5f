from playwright.sync_api import expect

from mien.demo.film import Passage, film
from tests.service.console.operator import MARKUP, only_chromium, two_passing
from tests.support.covariates import plain_walk
from tests.support.files import photo, picture, wide_scene


def test_enrol_by_picking_and_go_on_meanwhile(server, client, sign_in):
    operator = sign_in(server)
    page, name = operator.page, operator.field("Name")
    operator.go("Enrol")
    operator.choose({"group.png": picture(wide_scene(3, 1))})
    operator.sees("shows 2 people. Pick the one to enrol.")
    name.fill(MARKUP)
    operator.press("Enrol")
    operator.sees("Pick the person in group.png")
    operator.press("Box 2")
    operator.press("Enrol")
    operator.sees(f"Enrolled {MARKUP}, with 1 picture.")
    other, picked = client.identify(picture(wide_scene(3, 1))).people
    assert other.matches[0].score < 0.9 < picked.matches[0].score

    operator.choose({"hall.mp4": two_passing()})
    operator.items("2 appearances").last.click()
    name.fill("Bea")
    with operator.link.holding("POST /gallery", first_only=True) as answered:
        operator.press("Enrol")
        operator.sees("Enrolling…")
        operator.choose({"cy.png": photo(4)})
        name.fill("Cy")
        assert answered.wait(60)
        operator.press("Enrol")
        operator.sees("Enrolled Cy, with 1 picture.")
        name.fill("Half-typ")
    operator.sees("Enrolled Bea, with")
    operator.sees("Seen walking from the side only.")
    expect(name).to_have_value("Half-typ")

    operator.choose({"cy.png": photo(4)})
    operator.press("Use the name Cy")
    operator.sees("Cy is already enrolled, with 1 picture. This adds to them.")
    operator.press("Add to this person")
    operator.sees("Cy already had this file. Nothing was added.")

    # Pressed before the page knew that the name is taken, or that the file is bad.
    with operator.link.holding("GET /gallery/Cy|POST /preview"):
        operator.choose({"notes.txt": b"Nothing to see."})
        name.fill("Cy")
        page.keyboard.press("Enter")
    operator.press("Yes, add to them")
    operator.sees("Could not enrol Cy. notes.txt: this is not a readable picture")
    operator.press("Edit")
    expect(name).to_have_value("Cy")
    assert [person.person_id for person in client.people()] == [MARKUP, "Bea", "Cy"]


@only_chromium
def test_all_of_a_videos_appearances_as_one_person(server, client, sign_in):
    there_and_back = film([Passage(1, height=0.7), Passage(1, 4, height=0.7)], (240, 320))
    operator = sign_in(server)
    operator.go("Enrol")
    operator.choose({"ada.mp4": there_and_back})
    operator.press("They are all one person")
    operator.field("Name").fill("Ada")
    operator.press("Enrol")
    operator.sees("Enrolled Ada, with")
    assert not client.enrol("Ada", there_and_back).samples[0].new


def test_rename_merge_and_delete(server, client, sign_in):
    first = client.enrol("Ada", photo(1), photo(1, shot=1)).samples[0].sample_id
    client.enrol("Bea", photo(2))
    last = client.enrol("Cy", photo(3)).samples[0].sample_id
    operator = sign_in(server)
    page, dialog = operator.page, operator.dialog
    operator.go("People")
    operator.open("Cy")
    operator.press("Rename")
    operator.field("New name").fill("Meant for Cy")
    page.go_back()
    operator.open("Ada")
    operator.sees("No walk yet")
    operator.press("Rename")
    expect(field := operator.field("New name")).to_have_value("")
    field.fill("Bea")
    operator.sees("Bea is already enrolled.")
    field.fill(MARKUP)
    operator.press("Rename", dialog)
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_role("table")).to_contain_text(f"Ada → {MARKUP}")

    with operator.link.holding("GET /gallery/"):  # on a slow link it must not come back
        operator.press(f"Delete sample {first}")
        operator.press("Delete sample", dialog)
        expect(operator.items("Samples")).to_have_count(1)
    operator.press("Merge")
    operator.field("Who stays").fill("Bea")
    operator.sees(f"Every sample of {MARKUP} moves to Bea.")
    operator.press("Merge", dialog)
    operator.sees("who now has 2 pictures.")

    operator.go("People")
    operator.open("Cy")
    operator.press(f"Delete sample {last}")
    expect(dialog).to_contain_text("so the person is deleted too")
    operator.press("Delete person")
    operator.sees("Deleted Cy, with their last sample.")
    expect(operator.items("People")).to_have_text(["Bea2 samples"])


def test_duplicates_are_offered_for_merging(server, client, sign_in):
    for name, person in (("Ada", 1), ("Ada L.", 1), ("Bea", 2), ("Cy", 3)):
        client.enrol(name, photo(person))
    assert "Ada L." in server.run("duplicates").stdout
    operator = sign_in(server)
    operator.go("People")
    operator.open("Likely duplicates")
    operator.press("Keep this name: Ada L.")
    operator.press("Merge", operator.dialog)
    operator.sees("No likely duplicates")
    assert [person.person_id for person in client.people()] == ["Ada L.", "Bea", "Cy"]


def test_a_long_list_keeps_its_place(server, client, sign_in):
    for number in range(125):
        client.enrol(f"p{number:03}", plain_walk(1, 0))
    operator = sign_in(server)
    page, cards = operator.page, operator.items("People")
    operator.go("People")
    operator.sees("125 people")
    operator.press("Next")
    operator.sees("61\u2013120 of 125")
    cards.nth(50).scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    operator.open("p110")
    operator.press("Delete")
    operator.press("Delete person")
    operator.sees("61\u2013120 of 124")
    expect(cards.nth(50)).to_contain_text("p111")
    assert page.evaluate("scrollY") == scrolled > 0

    with operator.link.holding("GET /gallery.*containing=P0 ") as answered:
        operator.field("Find by name").fill("P0")
        assert answered.wait(60)
        operator.field("Find by name").fill("P007")
        operator.sees("1 person found")
    expect(cards.locator("img")).to_have_count(1)
    expect(cards).to_have_text(["p0071 sample"])
