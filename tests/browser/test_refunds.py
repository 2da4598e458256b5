"""The refund example, set up by forms alone, and a reviewer's tools on what it holds."""

from playwright.sync_api import expect

from tests.browser.test_inbox import serious_violations
from tests.support.api import Office, eventually
from tests.support.browser import press, sign_in
from tests.support.model import call
from tests.support.shop import ANN, refund


def define_action(page, name, method, path, risk, **texts):
    press(page, "Define an action")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Method").select_option(method)
    page.get_by_label("Path").fill(path)
    page.get_by_role("radio", name=risk).check()
    for field, text in texts.items():
        page.locator(f"[name={field}]").fill(text)
    press(page, "Save")


def fill_condition(page, number, field, test, value=""):
    page.locator(f"[name=argument_{number}]").fill(field)
    page.locator(f"[name=test_{number}]").select_option(label=test)
    page.locator(f"[name=value_{number}]").fill(value)


def test_the_refund_example_is_set_up_by_forms_alone(browser, install, model, shop):
    page, api = browser.page(), install().serve().organization()
    office = Office(api, model)
    home = f"{api.url}/o/{api.slug}/"
    sign_in(page, api)

    page.goto(f"{home}settings/connectors/new/")
    page.get_by_label("Name", exact=True).fill("shop")
    page.locator("[name=url]").fill(shop.url)
    page.locator("form.form button.primary").click()
    define_action(page, "get_order", "GET", "/orders/{order_id}", "Read")
    define_action(
        page,
        "refund",
        "POST",
        "/refunds",
        "Publish",
        input_schema="order_id: The order\ncents (integer): How much",
        sentence="Refund {cents} of {lookups.order.cents} on order {order_id}",
        formats="cents: USD cents",
    )

    page.get_by_role("link", name="refund").click()
    press(page, "New lookup")
    page.get_by_role("link", name="Get the order").click()
    expect(page.get_by_label("Its order_id")).to_have_value("arguments.order_id")
    page.locator("[name=sample_order_id]").fill("1001")
    press(page, "Try it")
    expect(page.get_by_text("Blue-Heron")).to_be_visible()
    assert serious_violations(page) == []
    press(page, "Save")

    press(page, "New rule")
    page.get_by_label("Name", exact=True).fill("Small refunds")
    page.get_by_label("Action", exact=True).select_option("shop__refund")
    expect(page.locator(".known-fields")).to_contain_text("1900 ($19.00)")
    fill_condition(page, 0, "lookups.order.email", "is the card's own requester")
    fill_condition(page, 1, "cents", "is at most the field", "lookups.order.cents")
    fill_condition(page, 2, "cents", "is at most", "5000")
    page.get_by_text("Totals", exact=True).click()
    for part, text in {"most": "6000", "sum": "cents", "per": "seat.id"}.items():
        page.locator(f"[name=total_{part}_0]").fill(text)
    page.locator("[name=total_seconds_0]").select_option(label="A day")
    page.get_by_role("radio", name="Allow").check()
    press(page, "Replay it")
    assert serious_violations(page) == []
    press(page, "Save the rule")
    expect(page.get_by_text("Allows", exact=True)).to_be_visible()

    seat = office.seat("Support agent", actions=["shop__refund"])
    for order, cents in (("1001", 1500), ("1003", 1000), ("1001", 4900), ("1002", 4600)):
        model.will(refund(order, cents))
        run = api.run_of(office.card(seat, title=f"Order {order} came broken", requester=ANN))
        eventually(
            lambda run=run: (now := api.get("runs", run))["status"] == "completed" or now["needs_person"]
        )

    assert shop.refunds == [("1001", 1500)]
    page.goto(f"{home}inbox/")
    pane = page.locator("#live-detail")
    for headline, reason in (
        ("Refund $10.00 of $99.00 on order 1003", "The order's email is not the requester"),
        ("Refund $49.00 of $19.00 on order 1001", "The amount is over the order's amount"),
        (
            "Refund $46.00 of $260.00 on order 1002",
            "It would pass the total that “Small refunds” allows: $60.00 a day",
        ),
    ):
        page.locator(".inbox-row", has_text=headline).click()
        expect(pane.get_by_role("heading", level=1)).to_have_text(headline)
        expect(pane.locator("header")).to_contain_text(reason)
    expect(pane).to_contain_text("$15.00 of $60.00 today")
    assert serious_violations(page) == []

    page.keyboard.press("v")
    expect(pane.get_by_text('"cents": 4600')).to_be_visible()
    shop.records["/orders/1002"]["cents"] = 25_000
    press(page, "Look again")
    expect(pane.get_by_role("heading", level=1)).to_have_text("Refund $46.00 of $250.00 on order 1002")
    page.keyboard.press("a")
    eventually(lambda: len(shop.refunds) == 2)


def test_a_long_document_is_edited_at_full_width_and_sent_back_by_its_passages(browser, install, model):
    page, api = browser.page(), install().serve().organization()
    office = Office(api, model)
    paragraphs = [f"Paragraph {number} says what the export does, at some length." for number in range(40)]
    model.will(
        call("write_document", title="Spec", body="\n\n".join(paragraphs)),
        [call("comment", body="One"), call("comment", body="Two")],
    )
    card = office.card(office.seat())
    eventually(api.held)
    sign_in(page, api)
    page.goto(f"{api.url}/o/{api.slug}/inbox/")

    page.keyboard.press("e")
    expect(page.locator(".inbox-list")).to_be_hidden()
    assert page.get_by_label("Body").bounding_box()["width"] > 1000
    press(page, "Stop editing")
    for number, note in ((3, "Name the format."), (7, "Too long.")):
        page.locator("[data-quotable]").get_by_text(paragraphs[number]).select_text()
        page.get_by_role("button", name="Quote").click()
        page.keyboard.type(note)
    page.reload()
    expect(page.locator("#passages .passage")).to_have_count(2)
    page.get_by_role("button", name="Send back").click()

    eventually(lambda: len(api.held()) == 2)
    assert model.results()[0]["passages"] == [
        {"quote": paragraphs[3], "note": "Name the format."},
        {"quote": paragraphs[7], "note": "Too long."},
    ]
    page.reload()
    page.locator(".inbox-row").last.click()
    assert serious_violations(page) == []
    press(page, "Approve all 2")
    eventually(lambda: office.comments(card) == ["One", "Two"])
