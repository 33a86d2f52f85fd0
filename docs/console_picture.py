"""Makes console.png from a real console: `python docs/console_picture.py`.

It needs the `browser` extra, and Chromium on the PATH. The addresses are made up.
"""

import asyncio
import os
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

from playwright.async_api import async_playwright

from orgmem.domain.checksums import checksummed
from orgmem.domain.entries import Kind, Source, SourceKind
from orgmem.domain.people import Actor, ActorKind, Door
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG
from orgmem.memory.org import Org, stop_embedded_server
from orgmem.server.process import LOOPBACK, running
from orgmem.settings import Settings


def address(name: str) -> str:
    return checksummed("0x" + sha256(name.encode()).hexdigest()[:40])


MINUTES = Source(kind=SourceKind.URL, reference="https://example.com/minutes/treasury")
CHANGES = (  # days ago, who, what
    (71, "controller", Save("treasury_wallet", address("old"), note="The main Safe, 3 of 5")),
    (70, "controller", Save("payroll_wallet", address("payroll"), note="On Base only")),
    (52, "treasurer", Save("swap_fee", "5 bps")),
    (51, "treasurer", Save("main_chain", "Base", Kind.DECISION)),
    (33, "controller", Save("large_payments", "Over $50,000 takes two signers.", Kind.RULE)),
    (20, "treasurer", Save("dashboard", "https://example.com/dashboards/treasury")),
    (
        9,
        "treasurer",
        Save("treasury_wallet", address("new"), None, (MINUTES,), reason="A signer's key was lost"),
    ),
    (8, "controller", Save("treasury_wallet", pinned=True, protected=True)),
)


async def furnish(settings: Settings) -> None:
    for days, login, request in CHANGES:
        then = datetime.now(UTC) - timedelta(days=days, minutes=37 * days)
        async with Org(settings, clock=lambda then=then: then) as org:
            actor = Actor.at_server(login, ActorKind.OPERATOR, Door.CLI)
            await org.session(actor).write.apply([request], ORG)


async def main(home: Path) -> None:
    settings = Settings(home=home, redis_url=None, public_url=None)
    try:
        await furnish(settings)
        async with running(settings, LOOPBACK, 0, print) as server, async_playwright() as driver:
            browser = await driver.chromium.launch(executable_path=shutil.which("chromium"))
            page = await browser.new_page(viewport={"width": 1200, "height": 690})
            link = await server.backend.org.operator(Door.CLI).console.sign_in_link(server.url)
            await page.goto(link.url)
            await page.get_by_role("button", name="Sign in").click()
            await page.wait_for_load_state("networkidle")
            await page.screenshot(path=Path(__file__).with_name("console.png"))
    finally:
        await stop_embedded_server(settings)


if __name__ == "__main__":
    os.environ["LOGNAME"] = "treasurer"
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
