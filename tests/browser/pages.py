"""Each page of the console doing its job in Chromium, with axe looking at what it passes.

A page load is costly, so further uses of the same forms are in `tests/server/test_console.py`.
"""

import csv
import shutil
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
import pytest_asyncio
from aiohttp import web
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import async_playwright, expect
from yarl import URL

from orgmem.domain.entries import Kind
from orgmem.domain.errors import NotStored
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG, Policy
from tests.server.conftest import given, hold, org, server, slack  # noqa: F401
from tests.standins.slack import ADMIN, GENERAL, MEMBER
from tests.workspace import OTHER_WALLET, WALLET

# ruff: noqa: F811

expect.set_options(timeout=15_000)

ZONE = "Asia/Kathmandu"
AXE = Axe().axe_script
# Picked out in the page, because carrying a whole report back is slow.
SERIOUS_FAULTS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(fault => ["serious", "critical"].includes(fault.impact))
    .map(fault => [fault.id, fault.nodes[0].html])"""
RUNBOOK = "".join(f"{n}. Check account {n} against the ledger.\r\n" for n in range(230))


class Person:
    def __init__(self, page):
        self.page, self.main = page, page.locator("main")

    async def go(self, name):
        await self.page.get_by_role("banner").get_by_role("link", name=name).click()

    async def press(self, name):
        """The first link or button of that name. One that asks first is then agreed to."""
        control = self.main.locator("a, button, summary").get_by_text(name, exact=True).first
        if await control.evaluate("control => control.matches('.asks > summary')"):
            await control.click()
            control = self.main.locator(".asks[open] button")
        await control.click()

    async def fill(self, **fields):
        for name, text in fields.items():
            await self.main.locator(f"[name={name}]").first.fill(text)

    async def sees(self, text):
        await expect(self.main).to_contain_text(text)

    async def finds_it_usable(self, text):
        await self.sees(text)
        await self.page.wait_for_load_state()
        await self.page.evaluate(AXE)
        assert not await self.page.evaluate(SERIOUS_FAULTS)
        assert await self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    async def downloads(self, name):
        async with self.page.expect_download() as started:
            await self.press(name)
        return (await (await started.value).path()).read_text("utf-8-sig")


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with async_playwright() as driver:
        # With no graphics card, Chromium would draw each frame through a slow emulation of one.
        lean = ["--disable-gpu", "--disable-software-rasterizer"]
        yield await driver.chromium.launch(executable_path=shutil.which("chromium"), args=lean)


@pytest.fixture
async def signed_in(browser, server, org):
    """`await signed_in(...)` is an admin's browser. A script's error or a foreign request fails."""
    faults = []

    async def person(at="", *, by_its_page=False, **device):
        permissions = ["clipboard-read", "clipboard-write"]
        page = await browser.new_page(timezone_id=ZONE, permissions=permissions, **device)
        page.set_default_timeout(15_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda r: URL(r.url).host != "127.0.0.1" and faults.append(r.url))
        link = URL((await (await org.member(ADMIN)).console.sign_in_link(server.url)).url)
        if by_its_page:
            await page.goto(str(link))
            await page.get_by_role("button", name="Sign in").press("Enter")
            await page.wait_for_url("**/console")
        else:
            await page.request.post(str(link), form=dict(link.query))
            await page.goto(f"{server.url}/console{at}")
        return Person(page)

    yield person
    for context in browser.contexts:
        await context.close()
    assert not faults


async def test_a_first_entry_is_added_by_keyboard_alone(signed_in, operator):
    admin = await signed_in(by_its_page=True)
    keyboard = admin.page.keyboard

    async def tab_to(label):
        for _ in range(30):
            await keyboard.press("Tab")
            if await admin.page.evaluate("document.activeElement.textContent") == label:
                return await keyboard.press("Enter")
        raise AssertionError(f"Tab never reached {label}")

    await admin.finds_it_usable("Nothing is stored here yet")
    await tab_to("Add your first entry")
    await admin.finds_it_usable("Review on")
    await keyboard.type("treasury wallet")
    await keyboard.press("Tab")
    await keyboard.insert_text(WALLET)
    await tab_to("Review the change")
    await admin.finds_it_usable("Save this to org memory?")
    await tab_to("Save")
    await admin.sees("Saved")
    await admin.page.reload()
    await admin.page.go_back()

    await admin.sees("Saved")
    assert [entry.value for entry in await operator.history.of("treasury_wallet")] == [WALLET]


async def test_memory_is_searched_as_one_types_and_knows_its_addresses(signed_in, given, operator):
    await given(treasury_wallet=WALLET, swap_fee="5 bps")
    await operator.write.apply([Save("payments", "Two people sign.", Kind.RULE)], ORG)
    admin = await signed_in(color_scheme="dark", viewport={"width": 360, "height": 740})
    keys = admin.main.get_by_role("rowheader").get_by_role("link")
    await admin.finds_it_usable("3 of 50")

    await admin.page.keyboard.type("/trea")
    await expect(keys).to_have_text(["treasury_wallet"])
    await admin.fill(q=WALLET[:-1].lower() + "0")
    await admin.finds_it_usable("looks like one")
    await admin.fill(q="")
    await admin.page.select_option("[name=type]", "number")
    await expect(keys).to_have_text(["swap_fee"])
    await admin.page.reload()
    await expect(keys).to_have_text(["swap_fee"])
    await admin.page.select_option("[name=type]", "")
    await admin.page.select_option("[name=kind]", "rule")
    await expect(keys).to_have_text(["payments"])

    local = (await operator.read.get("payments")).stamp.at.astimezone(ZoneInfo(ZONE))
    await expect(admin.main.locator("time")).to_contain_text(f"{local:%I:%M}".lstrip("0"))


async def test_an_entry_is_copied_edited_compared_and_taken_through_its_life(
    given, signed_in, operator
):
    await given(runbook=RUNBOOK)
    admin = await signed_in("/entries/runbook")
    await admin.press("Copy")
    await admin.sees("Copied")
    assert await admin.page.evaluate("navigator.clipboard.readText()") == RUNBOOK

    async def through_a_card(action, yes="Save", key="month_end", **fields):
        await admin.press(action)
        if fields:
            await admin.fill(**fields)
            await admin.press("Review the change")
        await admin.press(yes)
        await admin.press(f"Open {key}")

    edited = RUNBOOK.replace("account 120 ", "vault 120 ")
    await through_a_card("Edit", key="runbook", value=edited.replace("\r", ""), reason="It moved")
    assert (await operator.read.get("runbook")).value == edited
    await through_a_card("Rename", name="month end")
    await admin.finds_it_usable("It moved")
    await admin.fill(**{"from": "1"})
    await admin.press("Compare")
    await expect(admin.main.locator("ins mark").first).to_have_text("vault")
    await admin.finds_it_usable("renamed from runbook")
    await admin.press("month_end")
    await through_a_card("Delete", yes="Delete")
    await admin.press("Purge")
    await admin.press("Purge for good")

    await admin.sees("Purged 4 revisions")
    with pytest.raises(NotStored):
        await operator.history.of("month_end")


async def test_projects_are_listed_and_a_change_is_approved(org, signed_in, operator):
    member = await org.member_in(MEMBER, GENERAL)
    card = await member.write.propose([Save("vault", WALLET)], member.place.project)
    await member.proposals.confirm(card.proposal.id)
    await operator.write.apply([Save("vault", WALLET, protected=True)], ORG)
    card = await member.write.propose([Save("vault", OTHER_WALLET)], ORG)
    await member.proposals.confirm(card.proposal.id)

    admin = await signed_in("/projects")
    await admin.finds_it_usable("#general")
    await admin.go("Pending")
    await admin.finds_it_usable("Member asks for approval")
    await admin.press("Approve")

    await admin.sees("approved by Admin")
    assert (await operator.read.get("vault")).value == OTHER_WALLET


async def test_the_audit_log_review_and_export(given, signed_in, operator):
    await given(chain="Arbitrum", fee="5 bps")
    change = Save("chain", "Base", reason="Lower fees", review_on=date(2020, 1, 1))
    await operator.write.apply([change], ORG)

    admin = await signed_in("/audit")
    await admin.finds_it_usable("3 changes")
    await admin.fill(key="chain", period="this quarter")
    await admin.press("Filter")
    await expect(admin.main.get_by_role("listitem")).to_have_count(2)
    rows = list(csv.DictReader((await admin.downloads("Download CSV")).splitlines()))
    assert (rows[0]["before"], rows[0]["after"], rows[0]["reason"]) == (
        "Arbitrum",
        "Base",
        "Lower fees",
    )
    await admin.press("Memory as of a date")
    await admin.fill(day=str(datetime.now(UTC).date()))
    await admin.press("Show")
    await admin.finds_it_usable("5 bps")

    await admin.go("Review")
    await admin.finds_it_usable("Still true")
    await admin.press("Still true")
    await admin.sees("Saved")
    assert not (await operator.read.review()).findings

    await admin.go("Export")
    await admin.finds_it_usable("Safe address book")
    assert '"fee","5 bps"' in await admin.downloads("Download")


async def test_a_file_is_imported_with_chosen_columns_and_ticks(signed_in, operator):
    table = b"alpha,beta,gamma\nswap fee,Q1,5 bps\nchain,Q2,Base\nretro,Q3,Fridays\n"
    admin = await signed_in("/import")
    await admin.page.set_input_files(
        "#file", {"name": "facts.csv", "mimeType": "text/csv", "buffer": table}
    )
    await admin.press("Preview")
    await admin.page.select_option("select[name=value_column]", "gamma")
    await admin.press("Preview")
    await admin.page.get_by_label("Import retro").uncheck()
    await admin.finds_it_usable("2 ticked")

    await admin.main.get_by_role("button", name="Import the ticked rows").dblclick()

    await admin.sees("Saved 2 entries")
    stored = {entry.key: entry.value for entry in (await operator.read.view()).entries}
    assert stored == {"swap_fee": "5 bps", "chain": "Base"}


async def test_settings_tokens_and_an_agents_sign_in(server, signed_in, operator):
    admin = await signed_in("/settings")
    await admin.press("Review")
    await admin.fill(person=MEMBER)
    await admin.press("Add")
    await admin.finds_it_usable("1 named")
    settings = (await operator.admin.permissions()).settings
    assert (settings.policy, settings.memory_admins) == (Policy.REVIEW, {MEMBER})

    await admin.go("Agents")
    await admin.fill(name="CI")
    await admin.page.get_by_label("Service token").check()
    await admin.press("Make the token")
    await admin.finds_it_usable("shown only once")
    assert (await operator.tokens.list())[0].is_service
    await admin.press("Revoke")
    await admin.sees("is revoked")

    async def agent(request):
        return web.Response(text=f"<main>{sorted(request.query)}</main>", content_type="text/html")

    await (runner := web.ServerRunner(web.Server(agent))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    described = {
        "client_name": "Ledger bot",
        "redirect_uris": [f"http://127.0.0.1:{runner.addresses[0][1]}/"],
    }
    client = await (await admin.page.request.post(f"{server.url}/register", data=described)).json()
    query = {"client_id": client["client_id"], "response_type": "code", "code_challenge": "a" * 43}
    await admin.page.goto(str(URL(f"{server.url}/authorize").with_query(query)))
    await admin.finds_it_usable("Let Ledger bot use")
    await admin.press("Allow")
    await admin.sees("['code', 'iss']")
    await runner.cleanup()

    await admin.page.goto(f"{server.url}/console")
    await admin.page.get_by_role("button", name="Sign out").click()
    await admin.finds_it_usable("You are signed out")
