"""Citing an issue or a file, and what an entry then says as its evidence moves on."""

import pytest

from orgmem.domain.citations import Evidence
from orgmem.domain.errors import Error, Forbidden, InvalidInput, Misconfigured
from orgmem.domain.people import Door
from orgmem.domain.planning import request_behind
from orgmem.domain.requests import Save, still_true
from orgmem.domain.scopes import ORG, Scope
from orgmem.evidence.doctor import check_credentials
from orgmem.memory.citations import check_citations
from orgmem.memory.reminders import send_reminders
from orgmem.settings import Settings
from tests.standins.trackers import JIRA_SITE, FakeTrackers
from tests.workspace import ADMIN, MEMBER, PUBLIC, save

ISSUE = "https://github.com/acme/ops/issues/1"
PULL = "https://github.com/acme/ops/pull/2"
FILE = "https://github.com/acme/ops/blob/main/docs/pay%20roll.md"
LINEAR, JIRA = "https://linear.app/acme/issue/ENG-1", f"{JIRA_SITE}/browse/OPS-1"
ONE_OF_EACH = (ISSUE, LINEAR, JIRA)


@pytest.fixture
async def trackers(monkeypatch, environment):
    async with FakeTrackers() as trackers:
        for name, value in trackers.env.items():
            monkeypatch.setenv(name, value)
        yield trackers


@pytest.fixture
def settings(trackers):
    return Settings()


@pytest.fixture
async def member(org):
    admin = await org.member(ADMIN)
    for name in ("github:Acme/ops", "linear:ENG", "jira:OPS"):
        await admin.admin.set_citable(name, True)
    return await org.member(MEMBER)


@pytest.fixture
def later(org, clock, member):
    """Lets hours pass and a round of checks run. Returns how the entry's citations stand."""

    async def statuses(hours=2, scope=ORG):
        clock.advance(hours=hours)
        await check_citations(org.resources)
        entry = await member.read.get("chain", scope)
        assert entry == (await member.read.view(scope)).entries[0]
        return [source.citation.status for source in entry.sources]

    return statuses


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        (f"{ISSUE}#issuecomment-7", ISSUE),
        (f"{PULL}/files?w=1", PULL),
        (f"{FILE}#L5", FILE),
        (f"{LINEAR}/move-payroll", LINEAR),
        (f"{JIRA_SITE}/jira/software/boards/1?selectedIssue=OPS-1", JIRA),
    ],
)
async def test_a_citation_is_on_the_card_and_holds_none_of_the_text(member, typed, kept):
    card = await member.write.propose([Save("chain", "Optimism", cite=(typed,))], ORG)

    (source,) = card.proposal.changes[0].after.sources
    assert (source.reference, source.citation.status) == (kept, Evidence.CURRENT)
    assert "payroll" not in source.model_dump_json()
    assert "Base" not in source.model_dump_json()


@pytest.mark.parametrize(
    "link",
    [
        "https://github.com/acme/secret/issues/1",
        "https://github.com.example.org/acme/ops/issues/1",
        "https://github.com/acme/ops/blob/main/%2E%2E/%2E%2E/secret/issues/1",
        "https://github.com/acme/ops",
        "https://other.atlassian.net/browse/OPS-1",
        f"{JIRA_SITE}/browse/HR-1",
        "not a link",
    ],
)
async def test_nothing_is_asked_about_what_no_admin_has_allowed(member, trackers, link):
    with pytest.raises((Forbidden, InvalidInput), match="cited"):
        await save(member, "chain", "Base", cite=(link,))

    assert trackers.requests == []


@pytest.mark.parametrize(
    "link",
    [
        f"{ISSUE}9",
        "https://github.com/acme/ops/blob/main/docs",
        "https://linear.app/rival/issue/ENG-1",
        f"{JIRA}9",
    ],
)
async def test_what_is_not_there_cannot_be_cited(member, link):
    with pytest.raises(InvalidInput, match="no such thing"):
        await save(member, "chain", "Base", cite=(link,))


async def test_only_an_admin_chooses_what_may_be_cited(member):
    with pytest.raises(Forbidden):
        await member.admin.set_citable("github:acme/secret", True)


async def test_a_link_in_a_value_is_never_followed(member, org, trackers):
    await save(member, "chain", ISSUE)
    await check_citations(org.resources)

    assert trackers.requests == []


async def test_a_comment_is_no_change_and_an_edit_is(member, trackers, later):
    await save(member, "chain", "Base", cite=(ISSUE, PULL, FILE, LINEAR, JIRA))
    trackers.github["acme/ops/issues/1"]["updated_at"] = "2026-04-01T10:00:00Z"
    trackers.linear["updatedAt"] = "2026-04-01T10:00:00.000Z"
    assert await later() == await later(30) == [Evidence.CURRENT] * 5
    assert [status for _, status in trackers.requests].count(304) == 3

    trackers.github["acme/ops/issues/1"]["body"] = "To Optimism."
    trackers.github["acme/ops/pulls/2"]["merged"] = True
    trackers.github["acme/ops/contents/docs/pay roll.md"]["sha"] = "b2"
    trackers.linear["state"] = {"type": "canceled"}
    trackers.jira["fields"]["summary"] = "Do not move payroll"

    assert await later() == [Evidence.CHANGED] * 5


@pytest.mark.parametrize("trouble", ["down", "proxy", "garbled", "limited"])
async def test_an_outage_is_no_change_and_after_a_day_is_not_checked(
    member, trackers, later, trouble
):
    await save(member, "chain", "Base", cite=ONE_OF_EACH)
    trackers.trouble = trouble

    assert await later() == [Evidence.CURRENT] * 3
    assert await later(23) == [Evidence.NOT_CHECKED] * 3
    with pytest.raises(Error, match="Try again later"):
        await save(member, "other", "Base", cite=(ISSUE,))


async def test_a_service_that_asks_for_a_pause_gets_it(member, trackers, later):
    await save(member, "chain", "Base", cite=(*ONE_OF_EACH, PULL))
    trackers.trouble, trackers.requests = "limited", []

    await later()
    await later()

    assert len(trackers.requests) == 3


@pytest.mark.parametrize("trouble", ["hidden", "revoked"])
async def test_lost_access_hides_the_citation_and_keeps_the_entry(member, trackers, later, trouble):
    await save(member, "chain", "Base", cite=ONE_OF_EACH)
    trackers.trouble = trouble

    assert await later() == [Evidence.UNAVAILABLE] * 3
    entry = await member.read.get("chain")
    assert entry.value == "Base"
    assert "acme" not in entry.model_dump_json()

    await save(member, "chain", pinned=True)
    trackers.trouble = None
    assert await later() == [Evidence.CURRENT] * 3


async def test_what_is_no_longer_allowed_is_no_longer_asked_about(org, member, trackers, later):
    await save(member, "chain", "Base", cite=(ISSUE,))
    await (await org.member(ADMIN)).admin.set_citable("github:acme/ops", False)

    assert await later() == [Evidence.UNAVAILABLE]
    assert len(trackers.requests) == 1


async def test_a_move_is_followed_only_within_what_is_allowed(member, trackers, later):
    await save(member, "chain", "Base", cite=ONE_OF_EACH)
    trackers.github["acme/ops/issues/7"] = trackers.github.pop("acme/ops/issues/1")
    trackers.moved["acme/ops/issues/1"] = f"{trackers.url}/github/repos/acme/ops/issues/7"
    trackers.linear["identifier"], trackers.jira["key"] = "ENG-7", "OPS-7"
    assert await later() == [Evidence.CURRENT] * 3

    trackers.moved["acme/ops/issues/1"] = f"{trackers.url}/github/repos/acme/secret/issues/1"
    trackers.linear["identifier"], trackers.jira["key"] = "HR-1", "HR-1"
    assert await later() == [Evidence.UNAVAILABLE] * 3


async def test_a_redirect_out_of_the_api_is_not_followed(member, trackers):
    trackers.moved["acme/ops/issues/1"] = f"{trackers.url}/elsewhere"

    with pytest.raises(Error, match="no answer"):
        await save(member, "chain", "Base", cite=(ISSUE,))
    assert len(trackers.requests) == 1


async def test_an_isolated_project_contacts_nothing_unless_it_allows_that(member, trackers, later):
    project = Scope.project(PUBLIC)
    await save(member, "chain", "Base", project, cite=(ISSUE,))
    await member.admin.set_isolation(project, True)

    assert await later(25, project) == [Evidence.NOT_CHECKED]
    with pytest.raises(Forbidden, match="isolated"):
        await save(member, "other", "Base", project, cite=(PULL,))
    assert len(trackers.requests) == 1

    await member.admin.set_isolation(project, tools_allowed=True)
    assert await later(1, project) == [Evidence.CURRENT]


async def test_the_owner_hears_once_and_still_true_accepts_the_change(org, member, trackers, later):
    await save(member, "chain", "Base", cite=(ISSUE,))
    trackers.github["acme/ops/issues/1"]["state"] = "closed"
    told = []

    async def tell(notice):
        told.append(notice)

    for _ in range(2):
        assert await later(25) == [Evidence.CHANGED]
        await send_reminders(org.resources, tell)
    await member.write.at_once(still_true("chain", 1, member.clock().date()), ORG)

    assert [(notice.person_id, notice.due[0].evidence_changed) for notice in told] == [
        (MEMBER, True)
    ]
    assert await later() == [Evidence.CURRENT]


async def test_citing_again_replaces_the_citation_even_beside_the_same_value(
    member, trackers, later
):
    await save(member, "chain", "Base", cite=(ISSUE,))
    trackers.github["acme/ops/issues/1"]["state"] = "closed"

    await save(member, "chain", "Base", cite=(ISSUE,))

    assert await later() == [Evidence.CURRENT]


async def test_a_status_that_was_shown_is_not_stored_by_an_edit(org, member):
    card = await member.write.propose([Save("chain", "Base", cite=(ISSUE,))], ORG)
    again = await member.proposals.edit(
        card.proposal.id, [request_behind(card.proposal.changes[0])]
    )
    await member.proposals.confirm(again.card.proposal.id)

    (source,) = (await member.read.view()).snapshot.by_key["chain"].sources
    assert source.citation.status is None


async def test_a_purge_takes_the_checks_too(org, member, later):
    await save(member, "chain", "Base", cite=ONE_OF_EACH)
    await later()
    assert len(await org.resources.checks.all()) == 3

    await org.operator(Door.CLI).purge("chain")

    assert await org.resources.checks.all() == {}


async def test_doctor_tries_each_credential(settings, trackers):
    assert await check_credentials(settings) == "Signed in to GitHub, Linear, Jira."

    trackers.trouble = "revoked"
    with pytest.raises(Misconfigured, match=r"GITHUB_TOKEN.*LINEAR_API_KEY.*JIRA_TOKEN"):
        await check_credentials(settings)
