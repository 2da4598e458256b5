from playwright.sync_api import expect

from tests.support.api import Office
from tests.support.browser import press, sign_in
from tests.support.files import JIRA, skill_text, workbook, zipped


def upload(page, name, content):
    page.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    )
    press(page, "Preview")


def test_from_files_to_agents_at_work_on_the_backlog(browser, install, model):
    page, api = browser.page(), install().serve().organization()
    Office(api, model)
    sign_in(page, api)

    press(page, "Skills")
    press(page, "Import")
    upload(
        page,
        "skills.zip",
        zipped(
            {"specs/SKILL.md": skill_text("specs", "Start with the rider."), "specs/references/a.md": "A"}
        ),
    )
    expect(page.get_by_text("references/a.md")).to_be_visible()
    press(page, "Import")

    page.get_by_role("link", name="Product").click()
    press(page, "Seats")
    press(page, "Add a seat")
    page.locator("a[href='?template=']").click()
    page.get_by_label("Name", exact=True).fill("Author")
    page.get_by_label("Primary skill").select_option(label="specs")
    press(page, "Add the seat")

    page.get_by_role("link", name="Product").first.click()
    press(page, "Memory")
    press(page, "Import decisions")
    upload(page, "decisions.md", b"- A dock is shown with its free places.\n")
    press(page, "Add the ticked ones")

    press(page, "Board")
    page.get_by_label("More").click()
    press(page, "Import a backlog")
    upload(page, "Jira.csv", JIRA.encode("utf-16"))
    expect(page.get_by_text("an export from Jira")).to_be_visible()
    with page.expect_navigation():
        page.get_by_label("Writer").select_option(label="Author")
    press(page, "Import")
    expect(page.get_by_text("No agent has been started.")).to_be_visible()
    assert (len(api.all("work-items")), model.requests) == (3, [])

    press(page, "Start the agents…")
    expect(page.get_by_text("Tokens, about")).to_be_visible()
    press(page, "Hand them out")
    page.get_by_role("link", name="Inbox").click()
    expect(page.locator(".inbox-row")).to_contain_text("Show the dock")
    assert "Start with the rider." in model.text()
    assert "its free places" in model.text()


def test_a_second_sheet_with_the_same_ids_is_asked_about(browser, install, model):
    page, api = browser.page(), install().serve().organization()
    team = Office(api, model).team
    sign_in(page, api)
    book = workbook(Web=[["ID", "Title"], [1, "Login"]], Mobile=[["ID", "Title"], [1, "Push"]])
    import_page = f"{api.url}/o/{api.slug}/teams/{team['id']}/import/"

    page.goto(import_page)
    upload(page, "Plan.xlsx", book)
    press(page, "Import")
    expect(page.get_by_text("No agent has been started.")).to_be_visible()

    page.goto(import_page)
    upload(page, "Plan.xlsx", book)
    expect(page.get_by_text("1 unchanged")).to_be_visible()
    with page.expect_navigation():
        page.get_by_label("Sheet").select_option("Mobile")
    expect(page.get_by_role("button", name="Import")).to_be_disabled()
    expect(page.locator(".diff")).to_contain_text("Login → Push")
    with page.expect_navigation():
        page.get_by_label("Source").select_option(label="A new source")
    press(page, "Import")
    expect(page.get_by_text("No agent has been started.")).to_be_visible()
    assert [card["title"] for card in api.all("work-items")] == ["Login", "Push"]
