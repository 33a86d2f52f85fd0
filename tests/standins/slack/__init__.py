"""A strict Slack on loopback, and the people who use it.

    async with FakeSlack() as slack:            # start the bot with `slack.env()`
        card = await slack.say(MEMBER, "remember that standup is at 10")
        receipt = await slack.click(MEMBER, card, "confirm")
        assert "Saved" in receipt.text

Leaving the block fails if the bot sent anything that Slack would refuse, that could ping or
unfurl, or if it acknowledged late.
"""

from tests.standins.slack.driver import FakeSlack, as_sent
from tests.standins.slack.workspace import (
    ADMIN,
    BOT,
    COLLEAGUE,
    DEACTIVATED,
    GENERAL,
    GUEST,
    MEMBER,
    OTHER_BOT,
    OUTSIDER,
    OWNER,
    PRIVATE,
    SHARED,
    TEAM,
    WITH_GUEST,
    Message,
    View,
    dm_of,
)

__all__ = [
    "ADMIN",
    "BOT",
    "COLLEAGUE",
    "DEACTIVATED",
    "GENERAL",
    "GUEST",
    "MEMBER",
    "OTHER_BOT",
    "OUTSIDER",
    "OWNER",
    "PRIVATE",
    "SHARED",
    "TEAM",
    "WITH_GUEST",
    "FakeSlack",
    "Message",
    "View",
    "as_sent",
    "dm_of",
]
