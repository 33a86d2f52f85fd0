"""Slack, the terminal and the console say the same about one change, before and after it."""

import pytest

from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, LinkTo, Save
from orgmem.domain.scopes import ORG
from orgmem.server.process import LOOPBACK, running
from orgmem.settings import Settings
from orgmem.views.cards import card_panel
from orgmem.views.history import audit_item
from tests.doors.terminal import orgmem
from tests.redis_servers import RedisServer
from tests.server.browsers import Browser
from tests.standins.slack import MEMBER, FakeSlack

HANDBOOK = " ".join(f"word{n}" for n in range(1_000))
SOURCE = Source(kind=SourceKind.URL, reference="https://example.com/handbook")
CHANGES = [
    Save("handbook", HANDBOOK.replace("word800", "never"), reason="the auditors asked"),
    Save("fee", sources=(SOURCE,), note="on Base only", pinned=True, link=(LinkTo("handbook"),)),
    Delete("old_fee"),
]


def words_of(item):
    yield from (item.key, *item.details, *(fact.text for fact in item.facts))
    if item.diff:
        yield from (line.text for line in item.diff.lines)


def unfolded(page):
    """Less what the reader would have to open."""
    for folded in page.html.xpath("//main//details[not(@open)]"):
        folded.drop_tree()
    return page.text


def assert_all_say(shown_by_door, expected):
    for door, shown in shown_by_door.items():
        flat = "".join(shown.split()).lower()
        missing = [each for each in expected if "".join(each.split()).lower() not in flat]
        assert not missing, f"{door} leaves out {missing}"
        assert "word100 " not in shown, f"{door} shows what does not change"


@pytest.fixture
async def shared_redis(tmp_path, monkeypatch):
    with RedisServer(tmp_path, appendfsync="no") as redis:
        monkeypatch.setenv("ORGMEM_REDIS_URL", redis.url)
        yield


async def test_every_door_shows_the_same_card_and_the_same_audit_rows(shared_redis):
    async with (
        FakeSlack() as slack,
        running(Settings(**slack.env()), LOOPBACK, 0, lambda text: None) as server,
    ):
        slack.idle = server.backend.bot.idle
        await compare(slack, server)


async def compare(slack, server):
    org = server.backend.org
    member = await org.member(MEMBER)
    stored = [Save("handbook", HANDBOOK), Save("fee", "5 bps"), Save("old_fee", "nine bps")]
    await org.operator(Door.CLI).write.apply(stored, ORG)
    agent = await org.agent((await member.tokens.issue(can_propose=True)).secret, Door.MCP)
    card = await agent.write.propose(CHANGES, ORG)
    panel, proposal_id = card_panel(card), card.proposal.id

    async with Browser(server.url) as browser:
        await browser.sign_in(member)
        message = await slack.wait_for(MEMBER, "old_fee")
        cards = {
            "Slack": message.text,
            "the terminal": await orgmem("proposals", "show", proposal_id),
            "the console": unfolded(await browser.open(f"/console/pending/{proposal_id}")),
        }
        await slack.click(MEMBER, message, "confirm")
        home = await slack.click(MEMBER, await slack.open_home(MEMBER), "Audit")
        await slack.click(MEMBER, home, "home_audit:person", MEMBER)
        logs = {
            "Slack": home.text,
            "the terminal": await orgmem("audit", "--person", MEMBER),
            "the console": unfolded(await browser.open(f"/console/audit?person={MEMBER}")),
        }

    assert panel.title == "Update 2 entries and delete 1 in org memory?"
    assert_all_say(cards, [panel.title, *(each for i in panel.items for each in words_of(i))])
    rows = map(audit_item, (await member.history.audit(limit=3)).lines)
    assert_all_say(logs, [each for row in rows for each in (row.label, *words_of(row))])
