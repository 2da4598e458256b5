from playwright.sync_api import expect

from tests.support.api import Office
from tests.support.browser import press, sign_in
from tests.support.model import Trickle, call


def test_text_is_shown_while_it_is_written_and_saved_only_when_whole(browser, install, model):
    page, api = browser.page(), install().serve().organization()
    seat = Office(api, model).seat()
    model.will(
        trickle := Trickle("The <b>first</b> half", " and the rest."),
        call("ask_person", question="Which year?"),
        "Thanks.",
    )
    sign_in(page, api)
    page.goto(f"{api.url}/o/{api.slug}/seats/{seat['id']}/")
    press(page, "Chat")
    page.get_by_label("Message").fill("Tell me")
    press(page, "Send")
    expect(page.locator(".written")).to_have_text("The <b>first</b> half")
    press(page, "Open the run")
    expect(page.locator(".written")).to_have_text("The <b>first</b> half")
    assert len(api.snapshot(*api.all("conversations"))["items"]) == 1
    trickle.release.set()
    expect(page.locator(".timeline")).to_contain_text("and the rest.")

    press(page, "Open it")
    page.get_by_label("Message").fill("More")
    press(page, "Send")
    press(page, "Open in the inbox")
    page.get_by_label("Answer").fill("This one")
    press(page, "Send the answer")
    assert api.until(api.all("runs")[-1], "completed")["output"] == "Thanks."


def test_a_cancelled_card_can_be_worked_again_and_no_slip_of_the_hand_approves(browser, install, model):
    page, api = browser.page(), install().serve().organization()
    office = Office(api, model)
    card = office.card(office.seat())
    api.until(api.run_of(card), "waiting")
    sign_in(page, api)
    page.goto(f"{api.url}/o/{api.slug}/cards/{card['id']}/")
    press(page, "Cancel")
    press(page, "Try again")
    press(page, "Open in the inbox")
    page.get_by_label("Note").press("Control+Enter")
    page.get_by_role("button", name="Edit").dblclick()
    page.reload()
    assert api.statuses("proposals") == ["withdrawn", "held"]
