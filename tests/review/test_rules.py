from datetime import timedelta

import pytest
from django.utils import timezone

from governance.gate.models import Rule
from teamup.board.models import WorkItem
from tests.support.cast import work
from tests.support.model import call
from tests.support.receiver import CRM, seat_outsider


def set_autonomy(api, propose, autonomy):
    api.change("seats", propose.seat, autonomy=autonomy)


@pytest.mark.parametrize(
    ("autonomy", "effects", "status"),
    [
        ("supervised", ["allow"], "executed"),
        ("autonomous", ["hold"], "held"),
        ("autonomous", ["allow", "hold"], "held"),
        ("autonomous", ["allow", "deny", "hold"], "denied"),
    ],
)
def test_deny_beats_hold_and_hold_beats_allow_and_allow_beats_the_table(
    owner, propose, autonomy, effects, status
):
    set_autonomy(owner, propose, autonomy)
    for effect in effects:
        owner.rule(
            effect,
            'action == "comment" && risk == "draft" && seat.slug == "elsewhere" && team.key == "PRO" && !run.read_outside_text',
        )
    proposal = propose()
    assert (proposal["status"], "The rule" in proposal["reason"]) == (status, True)


def test_no_rule_allows_what_is_destructive_or_was_raised_to_it(owner, propose):
    owner.rule("allow")
    owner.rule("raise_risk", 'arguments.body.contains("refund")', risk="destructive")
    raised = propose("A refund")
    assert (raised["status"], raised["risk"], propose()["status"]) == ("held", "destructive", "executed")
    assert propose(action="delete_work_item", id="PRO-1")["status"] == "held"


def test_a_rule_reaches_only_its_scope_and_its_time(acme, owner, office, propose):
    owner.rule("deny", seat=office.seat()["id"])
    owner.rule("deny", team=owner.add("teams", name="Other")["id"])
    owner.rule("deny", action="create_subtasks")
    owner.rule("deny", is_enabled=False)
    ended = owner.rule("deny", ends_at=(timezone.now() + timedelta(days=1)).isoformat())
    assert propose()["status"] == "denied"
    with acme.scope():
        Rule.objects.filter(pk=ended["id"]).update(ends_at=timezone.now())
    assert propose()["status"] == "held"


@pytest.mark.parametrize("effect", ["allow", "deny"])
@pytest.mark.parametrize(
    ("when", "status"),
    [
        ("arguments.amount > 100", "executed"),
        ('arguments["amount"].size > 100', "executed"),
        ("arguments.body > 100", "held"),
        ("seat.nothing == 1", "held"),
        ('arguments.body != "" && run.nothing == 1', "held"),
        ("1 / 0 == 1", "held"),
        ("arguments.body", "held"),
        ('arguments.body.matches("(")', "held"),
    ],
)
def test_a_rule_that_errors_holds_but_a_missing_argument_is_no_error(owner, propose, effect, when, status):
    set_autonomy(owner, propose, "autonomous")
    owner.rule(effect, when)
    proposal = propose()
    assert (proposal["status"], "hit an error" in proposal["reason"]) == (status, status == "held")


@pytest.mark.parametrize(
    ("when", "place"),
    [
        ("action ==", "Line 1, column 10"),
        ('true &&\n  acton == "x"', "Line 2, column 3"),
        ("shout(action)", "column 1: “shout”"),
        ("1 + 1", "neither true nor false"),
        ("size(arguments)", "neither true nor false"),
    ],
)
def test_an_invalid_rule_is_refused_with_the_position(owner, when, place):
    assert (
        place
        in owner.refused(400, "POST", "rules/", {"name": "R", "when": when, "effect": "deny"})["fields"][
            "when"
        ][0]
    )


def test_an_edit_into_what_a_rule_denies_is_refused_by_name(owner, propose):
    owner.rule("deny", 'arguments.body.contains("salary")', name="No pay talk")
    held = propose()
    edit = {"fingerprint": held["fingerprint"], "arguments": {"body": "His salary"}}
    assert "No pay talk" in owner.refused(409, "POST", f"proposals/{held['id']}/approve/", edit)["message"]
    assert owner.held() == [held]


def test_approvals_count_distinct_people_even_once_the_rule_is_gone(acme, owner, propose):
    rule, second = owner.rule("hold", approvals=2), acme.hire("admin")
    held = propose()
    assert owner.approve(held)["status"] == "held"
    owner.delete("rules", rule)
    assert (
        owner.refused(409, "POST", f"proposals/{held['id']}/approve/", {"fingerprint": held["fingerprint"]})[
            "code"
        ]
        == "already_approved"
    )
    assert ("Nothing needs you" in owner.read("inbox/"), "1 of 2 approvals" in second.read("inbox/")) == (
        True,
        True,
    )
    assert second.approve(held)["status"] == "executed"


def test_an_edit_clears_earlier_approvals(acme, owner, office, propose):
    owner.rule("hold", approvals=2)
    held = propose()
    owner.approve(held)
    edited = acme.hire("admin").approve(held, arguments={"body": "Better words"})
    assert edited["status"] == "held"
    owner.refused(409, "POST", f"proposals/{held['id']}/approve/", {"fingerprint": held["fingerprint"]})
    assert owner.approve(edited)["decision"] == "edited"
    assert office.comments(propose.card) == ["Better words"]


def test_a_rule_names_who_may_approve(acme, owner, propose):
    named = acme.hire("admin")
    owner.rule("hold", approvers=[str(named.member.pk)])
    held = propose()
    owner.refused(403, "POST", f"proposals/{held['id']}/approve/", {"fingerprint": held["fingerprint"]})
    assert named.approve(held)["status"] == "executed"


def test_whoever_asked_is_barred_however_far_the_work_was_handed(acme, owner, office, give):
    helper = office.seat("Helper", "autonomous")
    owner.rule("hold", action="comment", bars_asker=True)
    give(
        call("delegate", agent="helper", task="Say it"),
        call("comment", body="Hi"),
        autonomy="autonomous",
        delegates=[helper["id"]],
    )
    (held,) = owner.held()
    page = owner.submit(
        f"inbox/{owner.open_items()[0]['id']}/",
        decision="approve",
        fingerprint=held["fingerprint"],
        note="KEPT",
    )
    assert ("You asked for this work" in page.text, "KEPT" in page.text) == (True, True)
    assert acme.hire("admin").approve(held)["status"] == "executed"


def test_a_rule_that_tightens_after_the_approval_holds_it_again(act, owner, receiver):
    act(call("crm__send"), autonomy="supervised")
    owner.approve(owner.held()[0])
    owner.rule("hold", approvals=2)
    work()
    assert ([one["approvals_needed"] for one in owner.held()], receiver.received) == ([2], [])


def test_outside_text_is_lifted_only_where_the_admin_says_so(acme, office, owner, model, crm):
    owner.rule("allow")
    owner.refused(
        400, "POST", "rules/", {"name": "R", "when": "true", "effect": "allow", "covers_outside_text": True}
    )
    owner.rule("allow", "arguments.to == run.requester", action="crm__send", covers_outside_text=True)
    card = office.card()
    with acme.scope():
        WorkItem.objects.update(requester="ann@example.com", has_outside_text=True)
    model.will([call("crm__send", to="ann@example.com"), call("crm__send", to="eve@example.com")])
    owner.change("work-items", card, seat=office.seat(actions=CRM)["id"])
    work()
    assert owner.statuses("proposals") == ["executed", "held"]


def test_a_rule_is_built_by_form_and_replayed_before_it_is_saved(owner, propose):
    owner.reject(propose(action="create_subtasks", titles=["Fix it", "Blog it"]))
    owner.approve(propose(action="create_subtasks", titles=["Fix that"]))
    form = {
        "name": "Fixes",
        "way": "rows",
        "effect": "allow",
        "is_enabled": "on",
        "argument_0": "titles",
        "test_0": "starts",
        "value_0": "FIX",
    }
    page = owner.submit("settings/rules/new/", **form)
    first = page.context["replay"]
    assert (first.reviews_saved, first.regrets, owner.all("rules")) == (1, [], [])
    wider = owner.submit("settings/rules/new/", **form | {"argument_0": "", "value_0": ""}, replay=first.pk)
    assert ("Blog it" in wider.text, owner.all("rules")) == (True, [])
    owner.submit("settings/rules/new/", **form, replay=first.pk)
    assert propose(action="create_subtasks", titles=["Fix more"])["status"] == "executed"
    path = f"settings/rules/{owner.all('rules')[0]['id']}/"
    undoing = owner.submit(path, delete="").context["replay"]
    owner.submit(path, delete="", replay=undoing.pk)
    assert (undoing.reviews_added, owner.all("rules")) == (2, [])


def test_going_autonomous_lists_exactly_what_people_corrected(owner, propose):
    owner.policy(bar_percent=100)
    for number in range(40):
        owner.approve(propose(f"Fine {number}"))
    edited = [
        owner.approve(propose(f"Rough {number}"), arguments={"body": f"Smooth {number}"})
        for number in range(3)
    ]
    rejected = [owner.reject(propose(f"Wrong {number}")) for number in range(2)]
    owner.reject(propose(action="delete_work_item", id="PRO-1"))
    replay = owner.add("replays", seat=propose.seat["id"], autonomy="autonomous")
    assert (replay["reviews_saved"], replay["regrets"]) == (45, [one["id"] for one in edited + rejected])
    by_rule = owner.add(
        "replays", rule_fields={"name": "R", "effect": "allow", "when": 'arguments.body.startsWith("Rough")'}
    )
    assert by_rule["regrets"] == [one["id"] for one in edited]
    form = {"name": "Elsewhere", "kind": "outside_agent", "autonomy": "autonomous", "actions": ["comment"]}
    page = owner.submit(f"seats/{propose.seat['id']}/edit/", **form)
    assert ("45 reviews" in page.text, owner.get("seats", propose.seat)["autonomy"]) == (True, "supervised")
    owner.submit(f"seats/{propose.seat['id']}/edit/", **form, replay=page.context["replay"].pk)
    assert owner.get("seats", propose.seat)["autonomy"] == "autonomous"


def test_always_allow_drafts_a_narrow_rule_for_an_admin(acme, office, owner, act):
    reviewer = acme.hire("reviewer")
    owner.add("team-members", team=office.team["id"], member=str(reviewer.member.pk), is_reviewer=True)
    seat = office.seat(actions=CRM)
    act(call("crm__send", to="ann@example.com", text="Hi"), seat=seat)
    reviewer.submit(f"proposals/{owner.held()[0]['id']}/always-allow/")
    (rule,), (item,) = owner.all("rules"), owner.open_items(kind="rule_draft")
    assert (rule["when"], rule["seat"], rule["is_enabled"], bool(rule["ends_at"])) == (
        'arguments.to == "ann@example.com" && arguments.all(name, name in ["to", "text"])',
        seat["id"],
        False,
        True,
    )
    assert reviewer.submit(f"inbox/{item['id']}/", confirm="").status_code == 404
    owner.submit(f"inbox/{item['id']}/", confirm="")
    for to in ("ann@example.com", "eve@example.com"):
        act(call("crm__send", to=to, text="Other words"), seat=seat)
    assert owner.statuses("proposals") == ["held", "executed", "held"]


@pytest.fixture
def send(owner, office, crm):
    agent = seat_outsider(owner, office.team)

    def propose(**arguments):
        return agent.add("proposals", action="crm__send", arguments=arguments)

    propose.seat = agent.seat
    return propose


@pytest.mark.parametrize(
    ("seen", "change"),
    [
        ({"to": "Ann Lee <ann@example.com>"}, {"to": "eve@example.org"}),
        ({"to": [f"colleague{number}@example.com" for number in range(12)]}, {"to": ["eve@example.org"]}),
        ({"to": "ann@example.com"}, {"bcc": "eve@example.org"}),
        ({"message": {"to": "ann", "text": "Hi"}}, {"message": {"to": "eve", "text": "Hi"}}),
        ({"message": {"to": "ann", "text": "Hi"}}, {"message": {"to": "ann", "bcc": "eve"}}),
        ({**dict.fromkeys("abcdefgh", 1), "to": "ann"}, {"to": "eve"}),
    ],
)
def test_always_allow_pins_everything_but_the_words(owner, send, seen, change):
    owner.submit(f"proposals/{send(**seen, text='Hi')['id']}/always-allow/")
    owner.submit(f"inbox/{owner.open_items(kind='rule_draft')[0]['id']}/", confirm="")
    assert (send(**seen, text="Other")["status"], send(**seen | change)["status"]) == ("approved", "held")


@pytest.mark.parametrize(
    ("when", "status"),
    [
        ("arguments.lines.exists(one, one.price > 100)", "held"),
        ('{"a": 1}[arguments.to] == 1', "held"),
        ("arguments.lines[0].price > 100", "approved"),
        ('arguments.name == "x" && seat.name == "Elsewhere"', "approved"),
    ],
)
def test_only_a_gap_on_a_path_from_the_arguments_is_no_error(owner, send, when, status):
    set_autonomy(owner, send, "autonomous")
    owner.rule("deny", when)
    assert send(to="eve", lines=[{"note": "x"}, {"price": 500}])["status"] == status


def test_named_approvers_can_approve_and_are_the_ones_told(
    acme, owner, office, propose, settings, mailoutbox
):
    settings.TEAMUP_SENDS_MAIL = True
    reviewer, outsider, admin = acme.hire("reviewer"), acme.hire("reviewer", "other"), acme.hire("admin")
    owner.add("team-members", team=office.team["id"], member=str(reviewer.member.pk), is_reviewer=True)
    rule = {"name": "Named", "when": "true", "effect": "hold", "approvers": [str(outsider.member.pk)]}
    assert "does not review" in owner.refused(400, "POST", "rules/", rule)["message"]
    owner.rule("hold", approvers=[str(admin.member.pk)])
    propose()
    work(skip_waits=False)
    assert [mail.to for mail in mailoutbox] == [[admin.member.user.email]]


def test_the_replay_follows_work_through_a_pipeline(owner, office, give):
    line = office.pipeline(step := office.seat("Step", "autonomous"), autonomy="supervised")
    give(call("comment", body="Rude"), seat=line)
    rejected = owner.reject(owner.held()[0])
    assert rejected["seat"] == step["id"]
    assert owner.add("replays", seat=line["id"], autonomy="autonomous")["regrets"] == [rejected["id"]]


@pytest.mark.parametrize(
    "handing",
    [
        call("comment", body="@helper take a look"),
        call("update_work_item", seat="helper"),
        call("delegate", agent="helper", task="Take a look"),
    ],
    ids=["mention", "reassignment", "delegation"],
)
def test_the_replay_follows_work_that_one_agent_hands_to_another(owner, office, model, give, handing):
    helper = office.seat("Helper", "autonomous")
    lead = office.seat("Lead", actions=["comment", "update_work_item", "delegate"], delegates=[helper["id"]])
    owner.rule("allow", seat=lead["id"])
    give(handing, call("comment", body="Rude"), call("comment", body="Rude"), seat=lead)
    rejected = owner.reject(next(one for one in owner.held() if one["seat"] == helper["id"]))
    assert owner.add("replays", seat=lead["id"], autonomy="autonomous")["regrets"] == [rejected["id"]]


def test_the_replay_warns_of_what_a_deleted_rule_denied(owner, send):
    set_autonomy(owner, send, "autonomous")
    rule = owner.rule("deny")
    send(to="eve")
    assert "1 that is denied now" in owner.submit(f"settings/rules/{rule['id']}/", delete="").text
