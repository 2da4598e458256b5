from playwright.sync_api import expect

from tests.support.browser import press, sign_in
from tests.support.files import skill_text


def test_a_file_over_the_limit_is_stopped_before_it_is_sent(install, browser):
    server = install().serve()
    owner = server.organization()
    page = browser.page()
    sign_in(page, owner)
    page.goto(f"{server.url}/o/{owner.slug}/skills/import/")

    def choose(name, content):
        page.get_by_label("A file").set_input_files(
            {"name": name, "mimeType": "text/plain", "buffer": content}
        )

    choose("skills.zip", b"x" * 7 * 1024**2)
    expect(page.locator(".toast")).to_contain_text("skills.zip is 7 MB. An upload may be at most 6 MB.")
    expect(page.get_by_label("A file")).to_have_value("")

    choose("SKILL.md", skill_text("tone").encode())
    press(page, "Preview")
    expect(page.get_by_text("Nothing is saved yet")).to_be_visible()
