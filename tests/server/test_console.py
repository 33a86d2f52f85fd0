"""The console with no script: who gets in, and what a form can and cannot lose."""

import asyncio
import re
from datetime import timedelta

import pytest

from orgmem.domain.entries import Source, SourceKind
from orgmem.domain.errors import Forbidden
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, LinkTo, Save
from orgmem.domain.scopes import ORG, Policy
from orgmem.server.process import LOOPBACK, open_console, running
from orgmem.settings import Settings
from tests.guard.cases.fakes import Fakes
from tests.redis_data import all_keys_and_values
from tests.server.browsers import Browser
from tests.standins.slack import ADMIN, COLLEAGUE, GENERAL, MEMBER
from tests.workspace import OTHER_WALLET, WALLET, save


def move_clock(org, **ahead):
    now = org.resources.clock
    org.resources.clock = lambda: now() + timedelta(**ahead)


async def test_a_link_survives_crawlers_and_signs_in_once(own_home, server, org, given, hold):
    await given(chain="Base")
    link = await (await org.member(MEMBER)).console.sign_in_link()
    crawler, *people = [await hold(Browser(server.url)) for _ in range(3)]

    assert (await crawler.open(link.url)).status == 200
    assert (await crawler.open("/console")).status == 401
    invitations = [await each.open(link.url) for each in people]
    pages = await asyncio.gather(*(each.click("Sign in") for each in invitations))

    refused, front = sorted(pages, key=lambda page: -page.status)
    assert "already used" in refused.text
    assert "chain Base" in front.text
    stored = all_keys_and_values(own_home)
    assert link.url[-48:] not in stored
    assert front.browser.cookies["orgmem_console"] not in stored


async def test_links_and_sessions_expire_and_can_be_signed_out(org, console_of):
    front, other = await console_of(), await console_of()
    link = await (await org.member(MEMBER)).console.sign_in_link()
    cookie = dict(other.browser.cookies)

    assert "signed out" in (await other.click("Sign out")).text
    other.browser.cookies = cookie
    assert (await other.browser.open("/console")).status == 401
    move_clock(org, minutes=6)
    assert "expired" in (await other.browser.open(link.url)).text
    assert (await front.click("Pending")).status == 200
    move_clock(org, hours=12)
    assert (await front.click("Pending")).status == 401


@pytest.mark.parametrize("flag", ["deleted", "is_restricted"])
async def test_a_session_ends_for_good_with_its_persons_membership(slack, console_of, flag):
    front = await console_of()

    for is_set in (True, False):
        slack.users[MEMBER][flag] = is_set
        await slack.emit({"type": "user_change", "user": slack.users[MEMBER]})
        assert (await front.click("Audit log")).status == 401


async def test_no_token_opens_the_console(server, org, token_of, hold):
    token, browser = await token_of(ADMIN), await hold(Browser(server.url))
    browser.headers["Authorization"] = f"Bearer {token}"
    browser.cookies["orgmem_console"] = token

    assert (await browser.open("/console")).status == 401
    assert (await browser.post("/console/sign-in", {"code": token})).status == 401
    with pytest.raises(Forbidden):
        await (await org.agent(token, Door.HTTP)).console.sign_in_link()


async def test_other_sites_can_neither_send_forms_nor_lend_it_a_name(operator, console_of):
    browser, policy = (await console_of(ADMIN)).browser, {"setting": "policy", "choice": "admins"}

    for headers in (
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert (await browser.post("/console/settings", policy, headers=headers)).status == 403
    assert (await browser.get("/console", headers={"Host": "example.com"})).status_code == 403
    assert (await operator.admin.permissions()).settings.policy is Policy.OPEN
    assert (await browser.post("/console/settings", policy)).status == 200
    assert (await operator.admin.permissions()).settings.policy is Policy.ADMINS


async def test_behind_https_the_cookie_is_secure_and_links_are_public(hold):
    settings = Settings(public_url="https://memory.example.com/")
    server = await hold(running(settings, LOOPBACK, 0, lambda text: None))
    link = await server.backend.org.operator(Door.CLI).console.sign_in_link()
    browser = await hold(Browser(server.url))
    proxied = {"Host": "memory.example.com", "Origin": "https://memory.example.com"}

    response = await browser.request(
        "POST", "/console/sign-in", data={"code": link.url[-48:]}, headers=proxied
    )

    assert link.url.startswith("https://memory.example.com/console/sign-in?")
    cookie = response.headers.get_list("set-cookie")[0].lower()
    assert all(flag in cookie for flag in ("httponly", "samesite=lax", "secure"))


async def test_stored_text_stays_text_and_no_page_is_cached_or_framed(operator, console_of):
    markup = '</pre></textarea>\'"><b id="escaped">bold</b>'
    references = ("javascript:void(0)", "https://example.com/policy")
    sources = tuple(Source(kind=SourceKind.URL, reference=each) for each in references)
    await operator.write.apply(
        [Save("motto", markup, None, sources, note=markup, reason=markup)], ORG
    )
    front = await console_of()
    entry = await front.click("motto")

    for page in (front, entry, await entry.click("Edit"), await front.click("Audit log")):
        assert markup in page.text
        assert not page.html.xpath("//*[@id='escaped']")
        headers = page.response.headers
        assert headers["cache-control"] == "no-store"
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert set(entry.html.xpath("//dd//a/@href")) == {references[1]}


async def test_a_form_sent_twice_makes_one_card_one_change_and_one_token(org, console_of):
    front, member = await console_of(), await org.member(MEMBER)
    form = await front.click("Add an entry")

    cards = await asyncio.gather(
        *(form.click("Review the change", key="chain", value="Base") for _ in "12")
    )
    assert len(await member.proposals.pending()) == len({card.url for card in cards}) == 1
    for _ in "12":
        assert "Saved" in (await cards[0].click("Save")).text
    [line] = (await member.history.audit()).lines
    assert line.record.confirmed_by.door is Door.CONSOLE

    agents = await front.click("Agents")
    first, again = [await agents.click("Make the token", name="laptop") for _ in "12"]
    assert re.search("orgmem_[0-9a-f]{48}", first.text)
    assert (first.field("name"), first.field("days")) == ("", agents.field("days"))
    assert "orgmem_" not in again.text
    assert len(await member.tokens.list()) == 1


async def test_a_refusal_keeps_all_that_was_typed_but_a_secret(console_of):
    form, secret = await (await console_of()).click("Add an entry"), Fakes(seed=3).github()

    too_long = await form.click("Review the change", key="runbook", value="word " * 3_000)
    leaky = await form.click("Review the change", key="deploys", value=f"Use {secret} on Fridays")

    assert (too_long.status, too_long.field("value")) == (422, "word " * 3_000)
    assert "10,240" in too_long.text
    assert leaky.field("value").endswith("on Fridays")
    assert secret not in leaky.response.text
    password, digest = Fakes(seed=3).pw(), f"0x{Fakes(seed=3).hex(64)}"
    labelled = await form.click("Review the change", key="admin password", value=password)
    honest = await form.click("Review the change", key="tx hash", value=digest, review_on="soon")
    assert password not in labelled.field("value")
    assert (labelled.status, honest.field("value")) == (422, digest)


async def test_an_ended_sign_in_keeps_the_form_and_then_sends_it(org, console_of):
    form = await (await console_of()).click("Add an entry")
    form.browser.cookies.clear()

    kept = await form.click("Review the change", key="vault", value=WALLET)
    await form.browser.sign_in(await org.member(MEMBER))

    assert kept.status == 401
    card = await kept.click("Send it again")
    assert card.offers("Save")
    assert f"vault {WALLET}" in card.text


async def test_an_edit_changes_only_what_was_edited_and_meets_a_newer_value(
    operator, given, console_of
):
    await given(steps="\n  one\r\ntwo\nthree\n")
    form = await (await (await console_of()).click("steps")).click("Edit")
    typed = "\r\n  one\r\ntwo\r\n3\r\n"

    await (await form.click("Review the change", value=typed)).click("Save")
    assert (await operator.read.get("steps")).value == "\n  one\r\ntwo\n3\n"

    stale = await form.click("Review the change", value="my own words")
    assert "changed while you were editing" in stale.text
    assert stale.field("value") == "my own words"
    await (await stale.click("Review the change")).click("Save")
    assert (await operator.read.get("steps")).value == "my own words"


async def test_an_agents_link_leads_through_sign_in_to_its_card(server, org, agent_of, hold):
    agent, browser = await agent_of(), await hold(Browser(server.url))
    status = await agent.propose([Save("chain", "Base", note="from March", reason="fees")])

    assert "/memory console" in (await browser.open(status.link)).text
    card = await browser.sign_in(await org.member(MEMBER))

    assert "Note from March Reason fees" in card.text
    saved = await card.click("Save")
    assert "over HTTP, confirmed in the console" in (await saved.click("Audit log")).text
    assert (await agent.proposal(status.id)).link is None
    assert (await agent.get("chain")).best_first[0][1].entry.note == "from March"


async def test_protection_takes_a_second_person_or_the_operators_override(operator, console_of):
    await operator.write.apply([Save("vault", WALLET, protected=True)], ORG)

    async def card_of(person):
        form = await (await (await console_of(person)).click("vault")).click("Edit")
        return await form.click("Review the change", value=OTHER_WALLET)

    waiting = await (await card_of(MEMBER)).click("Ask for approval")
    assert not waiting.offers("Approve")
    assert (await (await console_of(COLLEAGUE)).browser.open(waiting.url)).status == 403
    asked = await (await console_of(ADMIN)).click("Pending 1")
    assert "Wrong ledger" in (await asked.click("Decline", reason="Wrong ledger")).text

    card = await card_of(None)
    [yes] = card.html.xpath("//form[input/@value='confirm']//button/text()")
    refused = await card.click(yes)
    assert (await operator.read.get("vault")).value == WALLET
    assert all(shown in refused.text for shown in ("vault", WALLET, OTHER_WALLET))
    await refused.click("Override the protection")
    assert (await operator.read.get("vault")).stamp.basis == "operator override"


async def test_what_is_not_allowed_says_why(operator, given, console_of):
    await given(chain="Base")
    await operator.admin.set_policy(Policy.ADMINS)

    entry = await (await console_of()).click("chain")

    assert not any(map(entry.offers, ("Edit", "Delete", "Purge")))
    assert "Only admins can change" in entry.text
    assert "Only an admin can purge" in entry.text


async def test_mistyped_addresses_and_filters_name_their_cause(operator, given, console_of):
    await given(chain="Base", fee="5 bps")
    await operator.write.apply([Save("chain", link=(LinkTo("fee"),))], ORG)
    browser = (await console_of(ADMIN)).browser
    paths = (
        *("/nowhere", "?in=nonsense", "?page=x", "/entries/none", "/entries/chain?before=1"),
        *("/entries/chain/compare?from=9", "/revisions/0/0", "/pending/0", "/add?question=0"),
        *(
            "/audit?period=whenever",
            "/audit?key=none",
            "/audit/as-of?day=x",
            "/audit/as-of?day=2999-01-01",
            "/export/file",
            "/connect",
        ),
    )

    for path in paths:
        page = await browser.open(f"/console{path}")
        assert 400 <= page.status < 500, path
        assert page.html.xpath("string(//*[@role='alert'])").strip(), path
    for do in ("confirm", "mark_entry", "restore_entry", "clear_finding", "move_card", "none"):
        assert (
            400 <= (await browser.post("/console/press", {"do": do, "argument": "x"})).status < 500
        )


async def test_the_command_gives_a_link_to_a_running_server_or_else_becomes_one(settings, hold):
    async def front_page_of(link):
        browser = await hold(Browser(link.url.partition("/console")[0]))
        return await (await browser.open(link.url)).click("Sign in")

    links = asyncio.Queue()
    serving = asyncio.create_task(open_console(settings, links.put_nowait, lambda _: None, port=0))
    try:
        first = await front_page_of(await links.get())
        await open_console(settings, links.put_nowait)
        second = await front_page_of(links.get_nowait())
    finally:
        serving.cancel()
        await asyncio.wait([serving])

    assert first.url == second.url
    assert "Add your first entry" in second.text


async def test_a_filtered_audit_log_is_paged_whole_while_it_grows(org, given, console_of):
    member, front = await org.member(MEMBER), await console_of()
    for number in range(27):
        await save(member, "fee", f"{number} bps")
        await given(noise=str(number))
        if number == 3:
            await front.browser.open("/console/audit?person=member")

    first = await front.browser.open("/console/audit?person=member&period=today")
    second = await first.click("Older")

    revisions = re.findall(r"revision (\d+)", first.text + second.text)
    assert revisions == [str(number) for number in range(27, 0, -1)]
    assert "54 changes" in (await front.click("Audit log")).text
    assert "54 changes" not in first.text
    assert not second.offers("Older")


async def test_an_open_question_is_answered_by_a_card(org, console_of):
    asker = await org.member(COLLEAGUE)
    await asker.questions.ask("Which chain do we use?")

    form = await (await (await console_of()).click("Pending")).click("Answer")
    await (await form.click("Review the change", key="chain", value="Base")).click("Save")

    assert "Which chain do we use?" in form.text
    assert await asker.questions.open() == []


async def test_after_a_conflict_an_untouched_field_takes_the_newer_value(
    operator, given, console_of
):
    await given(vault=WALLET)
    form = await (await (await console_of()).click("vault")).click("Edit")
    await given(vault=OTHER_WALLET)

    stale = await form.click("Review the change", note="on Base only")
    await (await stale.click("Review the change")).click("Save")

    entry = await operator.read.get("vault")
    assert (entry.value, entry.note) == (OTHER_WALLET, "on Base only")


async def test_an_import_leads_with_its_doubts_and_folds_what_is_unchanged(
    operator, given, console_of
):
    await given(chain="Base")
    table = f"key,value\nchain,Base\nfee,5 bps\nvault,{WALLET[:-2]}\n".encode()
    form = await (await console_of(ADMIN)).click("Import")

    preview = await form.click("Preview", file=("facts.csv", table))

    boxes = [(box.get("aria-label"), box.checked) for box in preview.html.xpath("//*[@name='row']")]
    assert boxes == [("Import vault", False), ("Import fee", True)]
    for said in ("1 unchanged row", "1 row with a warning", "Room for 49 more"):
        assert said in preview.text
    await preview.click("Import the ticked rows")
    assert [entry.key for entry in (await operator.read.view()).entries] == ["chain", "fee"]


async def test_pending_counts_its_cards_and_a_long_one_leads_with_its_warnings(org, console_of):
    front, member = await console_of(), await org.member(MEMBER)
    await member.write.propose([Save("chain", "Base")], ORG)
    many = [Save(f"fee_{number}", f"{number} bps") for number in range(6)]
    await member.write.propose([*many, Save("vault", WALLET[:-2])], ORG)

    pending = await front.click("Pending")
    long_card = await pending.click("See all 7 changes")

    assert pending.offers("Pending 2")
    assert "warning" in pending.text
    assert len(pending.html.xpath("//main//time")) == 2
    assert (
        long_card.text.index("⚠") < long_card.text.index("anyway") < long_card.text.index("5 bps")
    )
    assert (await pending.click("Save chain")).offers("Save")


async def test_a_search_keeps_exact_matches_apart_from_related_ones(given, console_of):
    await given(vendor_acme="Paid monthly", vendor_globex="Paid weekly")

    page = await (await console_of()).browser.open("/console?q=vendor+monthly")

    exact, _, related = page.text.partition("Possibly related")
    assert "1 match" in exact
    assert ("vendor_acme" in exact, "vendor_globex" in related) == (True, True)


async def test_an_agent_is_promised_only_the_memory_that_it_gets(console_of):
    members, operators = [await (await console_of(each)).click("Agents") for each in (MEMBER, None)]

    assert "and your personal memory" in members.text
    assert "neither projects nor your personal memory" in operators.text


async def test_memory_as_of_a_day_is_paged_whole_past_what_was_deleted(hold):
    keys = [f"fee_{number:03}" for number in range(210)]
    server = await hold(running(Settings(max_entries=len(keys)), LOOPBACK, 0, lambda text: None))
    operator, browser = server.backend.org.operator(Door.CLI), await hold(Browser(server.url))
    await browser.sign_in(operator)
    await operator.write.apply([Save(key, "5 bps") for key in keys], ORG)
    await operator.write.apply(list(map(Delete, keys[:105])), ORG)

    first = await browser.open("/console/audit/as-of?day=today")
    second = await first.click("Entries first saved after these")

    assert re.findall(r"fee_\d+", first.text + second.text) == keys[105:]
    assert not second.offers("Entries first saved after these")


async def test_a_projects_entry_is_promoted_and_then_altered_in_each_way(
    org, operator, given, console_of
):
    await given(ledger="In the finance drive")
    member = await org.member_in(MEMBER, GENERAL)
    await save(member, "vault", WALLET, member.place.project)
    page = await console_of(ADMIN)
    for label in ("Projects", "#general", "vault"):
        page = await page.click(label)

    for label, typed, *presses in (
        ("Promote to org memory", None, "Save"),
        ("Link", {"other": "ledger"}, "Save"),
        ("Hand over", {"person": MEMBER}, "Save"),
        ("Delete", None, "Delete"),
        ("Restore", None, "Restore"),
        ("Pin", None),
        ("Protect", None, "Save"),
    ):
        page = await page.click(label)
        page = await page.click("Review the change", **typed) if typed else page
        for press in (*presses, "Open vault"):
            page = await page.click(press)

    entry = await operator.read.get("vault")
    assert (entry.revision, entry.pinned, entry.protected, len(entry.links)) == (7, True, True, 1)
    assert "Owner Member" in page.text
