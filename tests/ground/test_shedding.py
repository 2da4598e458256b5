"""The order in which refreshes get their turns."""

import asyncio

import pytest

from teamup.ground.web.shedding import RefreshLane, Shed


def test_an_organization_with_many_tabs_takes_turns_with_one_that_has_few():
    lane = RefreshLane()
    order = []

    async def refresh(organization):
        async with lane.turn(organization):
            order.append(organization)
            await asyncio.sleep(0)

    async def all_at_once():
        await asyncio.gather(*map(refresh, ["large"] * 50 + ["also large"] * 50 + ["small"]))

    asyncio.run(all_at_once())
    assert order.index("small") <= 3


def test_a_refresh_that_gets_no_turn_is_shed_and_the_next_one_is_served():
    lane = RefreshLane()

    async def behind_a_slow_one():
        async with lane.turn("acme"):
            with pytest.raises(Shed):
                async with lane.turn("acme", patience=0.01):
                    pass
        async with lane.turn("acme", patience=60):
            return "served"

    assert asyncio.run(behind_a_slow_one()) == "served"


def test_a_refresh_lets_a_decision_go_first():
    lane = RefreshLane()
    order = []

    async def decide():
        with lane.change_under_way():
            await asyncio.sleep(0)
            order.append("decision")

    async def refresh():
        async with lane.turn("acme"):
            order.append("refresh")

    async def together():
        await asyncio.gather(decide(), refresh())

    asyncio.run(together())
    assert order == ["decision", "refresh"]
