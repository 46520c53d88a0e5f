import csv
import uuid

from playwright.sync_api import expect

from mien.client import Client
from tests.service.console.operator import MARKUP, only_chromium, two_passing
from tests.support.bundles import cell_bundle
from tests.support.covariates import enrol_everyone, parcels
from tests.support.files import photo, zipped
from tests.support.server import KEY


def test_each_role_is_offered_what_it_may_use_on_a_clean_page(server, client, sign_in):
    client.enrol("Ada", photo(1))
    desk, clerk = (client.create_key(uuid.uuid4().hex, role) for role in ("query", "enrol"))
    operator = sign_in(server, "wröng\u2019")
    page = operator.page
    screens = page.get_by_role("navigation", name="Screens").get_by_role("link")
    operator.sees("This key is wrong, or has been revoked.")

    operator.present(f" “{clerk.key}”\u200b")
    expect(screens).to_have_text(["Search", "People", "Enrol"])
    operator.sees(clerk.name)
    operator.choose({"private.png": photo(1)})
    operator.open("Ada")
    operator.sees("Can be found by")
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
    # A picture that was still loading would sign the tab out before the click.
    expect(page.locator("main img[src^=blob]")).to_have_count(2)
    client.revoke_key(clerk.name)
    operator.open("People")
    operator.sees("Your key is no longer valid.")

    operator.present(desk.key)
    expect(screens).to_have_text(["Search"])
    assert not any(trace in page.content() for trace in ("Ada", "private", "blob:", clerk.name))
    page.goto(f"{operator.link.url}/#people")
    operator.choose({"who.png": photo(1)})
    expect(page.get_by_alt_text("Enrolled sample of Ada")).to_be_visible()
    expect(operator.answer.get_by_role("button")).to_have_text(["Confirm", "Reject"])
    operator.press("Sign out")

    operator.present(KEY)
    expect(screens).to_have_text(["Search", "People", "Enrol", "Updates", "Audit", "Keys"])
    page.reload()
    operator.sees("Role: admin")


def test_keys_and_the_audit_log(server, client, sign_in, browser):
    client.enrol("Ada", photo(1))
    operator, name = sign_in(server), f"{MARKUP} {uuid.uuid4().hex}"
    page = operator.page
    operator.go("Keys")
    operator.field("Name").fill(name)
    operator.press("Make key")
    with Client(server.url, operator.field(f"The key for {name}").input_value()) as desk:
        desk.review(desk.query(photo(1)).query_id, "Ada", confirmed=True)
        desk.query(photo(3), clothes="same")
    operator.press(f"Revoke {name}")
    operator.press("Revoke key")
    expect(operator.items("Keys").filter(has_text=name)).to_contain_text("Revoked")

    operator.go("Audit")
    actions = page.locator("td.action")
    operator.field("Key").select_option(name)
    expect(actions).to_have_text(["Searched", "Confirmed", "Searched"])
    operator.field("Person").fill("Ada")
    expect(actions).to_have_text(["Confirmed", "Searched"])
    operator.field("Decision").select_option("match")
    expect(actions).to_have_text(["Searched"])
    if browser.browser_type.name == "chromium":  # Firefox does not tell Playwright of downloads
        with page.expect_download() as download:
            operator.press("Export CSV")
        rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
        assert [(row["key_name"], row["person_id"]) for row in rows] == [(name, "Ada")]
    operator.press("Clear filters")
    operator.field("Action").select_option("revoke key")
    expect(page.get_by_role("row").nth(1)).to_contain_text(f"Revoked a key{name}")
    operator.field("To").fill("2001-01-01T00:00")
    operator.sees("No entry passes these filters")


def test_an_update_is_watched_through_a_restart_and_rolled_back(start, sign_in):
    server = start()
    enrol_everyone(server.client)
    operator = sign_in(server)
    job = operator.items("Jobs").filter(has_text="Teach “parcel”")
    operator.go("Updates")
    operator.field("Condition").fill("parcel")
    operator.choose({"parcels.zip": parcels()})
    with operator.link.holding("POST /incremental-update") as answered:
        operator.press("Start update")
        assert answered.wait(120)
    with server.paused_writers():  # so that the job cannot end first
        expect(job.get_by_role("progressbar")).to_be_visible()
        server.kill()
    operator.sees("Trying again…")
    server.start()
    expect(job).to_contain_text("In use")
    report = server.client.jobs()[0].report
    for result in report.covariates:
        expect(job).to_contain_text(f"Before{result.before:.1f}%After{result.after:.1f}%")
    job.get_by_text("Who received what (16 people)").click()
    expect(job.get_by_role("listitem").first).to_have_text("p03 samples")
    operator.sees("Taught “parcel” by metric, after gait-3")
    operator.press("Roll back", job)
    expect(operator.dialog).to_contain_text("gait-3: Shipped with Mien")
    operator.press("Roll back", operator.dialog)
    expect(job).to_contain_text("Rolled back")
    assert {version.origin for version in server.client.versions() if version.active} == {"shipped"}


@only_chromium
def test_small_limits_and_installing_a_bundle(start, sign_in):
    server = start(max_video_seconds=2, max_update_bytes=500_000)
    operator = sign_in(server)
    operator.choose({"long.mp4": two_passing()})
    operator.sees("Only the picture shown will be added")
    operator.field("Enrol under a name").fill("Ada")
    operator.press("Enrol")
    operator.sees("Enrolled Ada, with 1 picture.")

    operator.go("Updates")
    operator.page.get_by_text("Install a model of your own").click()
    bundle = cell_bundle()
    files = bundle.files | {"bundle.json": bundle.manifest.model_dump_json()}
    for content, outcome in ((bytes(600_000), "limit of 0.5 MB"), (zipped(files), "from a file")):
        operator.choose({"bundle.zip": content}, "Choose the bundle")
        operator.press("Install")
        operator.sees(outcome)


@only_chromium
def test_the_api_reference_works_offline(server, sign_in):
    operator = sign_in(server)
    page = operator.page
    operator.sees("API reference")
    page.goto(f"{operator.link.url}/docs")
    operator.press("Authorize")
    page.locator(".modal-ux input").fill(KEY)
    page.keyboard.press("Enter")
    operator.press("Close")
    page.get_by_text("Who Am I").click()
    operator.press("Try it out")
    operator.press("Execute")
    expect(page.locator(".live-responses-table")).to_contain_text('"role": "admin"')
