"""Two people work on one card, one skill and one proposal, each on a page that the other has made stale."""

from playwright.sync_api import expect

from tests.support.api import Office, eventually
from tests.support.browser import press, sign_in
from tests.support.receiver import connect_crm, seat_outsider


def join(page, api):
    page.goto(api.add("invitations", email="colleague@acme.example", role="admin")["link"])
    page.get_by_label("name").fill("Sample Colleague")
    for field in page.locator("input[type=password]").all():
        field.fill("a long sample password")
    page.locator("button.primary").click()
    expect(page.locator(".sidebar")).to_be_attached()


def test_two_people_on_one_card_one_skill_and_one_proposal_lose_nothing(browser, install, model, receiver):
    api = install().serve().organization()
    office = Office(api, model)
    first, second = browser.page(), browser.page()
    sign_in(first, api)
    join(second, api)

    def both_open(path):
        for page in (first, second):
            page.goto(f"{api.url}/o/{api.slug}/{path}")

    card = office.card()
    both_open(f"cards/{card['id']}/")
    second.get_by_label("Comment").fill("Half a thought")
    second.get_by_label("Labels").fill("billing")
    first.get_by_label("Priority").select_option("high")
    eventually(lambda: api.get("work-items", card)["priority"])
    second.get_by_label("Labels").press("Enter")
    saved = eventually(lambda: (now := api.get("work-items", card))["labels"] and now)
    assert (saved["priority"], saved["labels"]) == ("high", ["billing"])
    expect(second.get_by_label("Comment")).to_have_value("Half a thought")

    skill = office.skill("tone", "Be kind.")
    both_open(f"skills/{skill['id']}/edit/")
    for page, text in ((first, "Be kind and brief."), (second, "Be kind and exact.")):
        source = page.locator("textarea[name=source]")
        source.fill(source.input_value().replace("Be kind.", text))
        page.locator("form button.primary").click()
        page.wait_for_load_state()
    expect(second.locator(".clashes del")).to_contain_text("brief")
    assert "Be kind and exact." in second.locator("textarea[name=source]").input_value()
    assert "Be kind and brief." in api.get("skills", skill)["source"]

    connect_crm(api, receiver)
    api.rule("hold", approvals=2)
    agent = seat_outsider(api, office.team)
    refund = agent.add("proposals", action="crm__send", arguments={"order": "1001", "amount": 900})
    both_open(f"proposals/{refund['id']}/")
    press(second, "Edit")
    second.get_by_label("Order").fill("1002")
    second.get_by_label("Note").fill("It was the other order.")
    second.keyboard.press("Escape")
    expect(second.get_by_label("Order")).to_be_hidden()
    press(second, "Edit")

    press(first, "Edit")
    first.get_by_label("Amount").fill("400")
    press(first, "Approve with my edit")
    expect(first.get_by_text("Nothing needs you")).to_be_visible()

    press(second, "Approve with my edit")
    expect(second.get_by_text("Read it again")).to_be_visible()
    expect(second.get_by_label("Amount")).to_have_value("400")
    expect(second.get_by_label("Note")).to_have_value("It was the other order.")
    press(second, "Approve with my edit")
    expect(second.get_by_text("Nothing needs you")).to_be_visible()

    first.goto(f"{api.url}/o/{api.slug}/inbox/")
    press(first, "Approve")
    assert eventually(lambda: receiver.received)[0].json == {"order": "1002", "amount": 400}


def test_on_a_phone_the_bar_leaves_the_menu_free(browser, install, model):
    api = install().serve().organization()
    office = Office(api, model)
    agent = seat_outsider(api, office.team, actions=["remember"])
    held = [agent.add("proposals", action="remember", arguments={"text": text}) for text in ("One", "Two")]
    phone = browser.page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    sign_in(phone, api)
    phone.goto(f"{api.url}/o/{api.slug}/proposals/{held[0]['id']}/")
    phone.get_by_label("Note").fill("Write whole sentences.")
    press(phone, "Reject")
    expect(phone.get_by_text("The team's new lesson")).to_be_visible()
    phone.locator("[data-sidebar]").tap()
    expect(phone.locator(".sidebar.open")).to_be_visible()
