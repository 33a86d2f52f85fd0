"""Citing from Slack, and what an answer then says of its evidence."""

from datetime import timedelta

import pytest

from orgmem.memory.citations import check_citations
from tests.standins.slack import MEMBER
from tests.standins.trackers import FakeTrackers

ISSUE = "https://github.com/acme/ops/issues/1"


@pytest.fixture
async def trackers(monkeypatch):
    """Ask for this before `slack`."""
    async with FakeTrackers() as trackers:
        for name, value in trackers.env.items():
            monkeypatch.setenv(name, value)
        yield trackers


async def test_the_card_and_each_answer_say_how_the_evidence_stands(
    trackers, slack, bot, operator, given
):
    async def answer():
        await check_citations(bot.org.resources, timedelta())
        return (await slack.say(MEMBER, "what's our main chain?")).text

    await given(main_chain="Base")
    await operator.admin.set_citable("github:acme/ops", True)
    card = await slack.command(MEMBER, f"/memory cite main_chain {ISSUE}")
    assert ISSUE in card.text
    await slack.click(MEMBER, card, "confirm")
    assert "GitHub issue, current" in await answer()

    trackers.github["acme/ops/issues/1"]["state"] = "closed"
    assert "GitHub issue, changed" in await answer()

    trackers.trouble = "hidden"
    text = await answer()
    assert "GitHub issue, unavailable" in text
    assert "acme/ops" not in text
