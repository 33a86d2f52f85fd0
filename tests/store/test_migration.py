"""Data written by 0.1.0. The files are never regenerated: every later release has to open them.

Their dates are far ahead, so that the card, the thread and the token in them do not expire.
"""

import asyncio
import tarfile
from pathlib import Path

import pytest

from orgmem.domain.damage import Damaged
from orgmem.domain.errors import Forbidden, NotStored
from orgmem.domain.people import Door
from orgmem.domain.scopes import Policy, Scope
from orgmem.domain.tokens import TOKEN_PREFIX
from orgmem.memory.backup import load_backup
from orgmem.memory.org import Org, stop_embedded_server
from orgmem.memory.repair import check_integrity, repair
from orgmem.settings import Settings
from orgmem.store.records import is_sealed
from tests.redis_data import embedded_client
from tests.workspace import ADMIN, OTHER_ADMIN, PRIVATE, WALLET

HERE = Path(__file__).parent
CARD, RECEIPT = "4e43645097d2429b", "f4efb55e024c2bb2"


@pytest.fixture
def old_settings(own_home):
    with tarfile.open(HERE / "format-1-data.tar.gz") as archive:
        archive.extractall(own_home, filter="data")
    return Settings(org="default")


async def check_entries(org):
    admin = await org.member(ADMIN)
    assert {entry.key: entry.value for entry in (await admin.read.view()).entries} == {
        "safe": WALLET,
        "chain": "Base",
        "chain_2": "Optimism",  # it differed from the last by an invisible character
        "fee": "0.3%\r\n株式会社 ",
    }
    assert (await admin.read.get("fee\u3164")).revision == 2
    assert (await admin.read.get("safe")).protected
    assert [entry.key for entry in await admin.history.of("old_safe")] == [
        *["old_safe"] * 2,
        "safe",
    ]
    deleted, _, first = await admin.history.of("old_safe")
    assert deleted.value_stamp == first.stamp != deleted.stamp
    assert (await admin.read.get("currency", admin.personal_scope)).value == "EUR"
    assert (await admin.read.get("vendor", Scope.project(PRIVATE))).value == "Northvault"
    assert (await admin.admin.permissions()).settings.policy is Policy.REVIEW
    with pytest.raises(Forbidden):
        await (await org.member(OTHER_ADMIN)).read.view(Scope.project(PRIVATE))
    assert "entries: 6; memories: 3; audit records: 15" in await check_integrity(org)


async def test_a_data_folder_opens_whole_with_its_card_token_and_thread(old_settings, workspace):
    async with Org(old_settings, workspace) as org, Org(old_settings, workspace) as other:
        agent, _ = await asyncio.gather(
            org.agent(TOKEN_PREFIX + "0" * 48, Door.HTTP), other.health()
        )
        await check_entries(org)

        admin = await org.member(ADMIN)
        [past] = await admin.threads.history("thread", await admin.read.views())
        assert past.exchange.answered == "Base"
        await admin.proposals.confirm(CARD)
        assert (await agent.read.get("auditor")).value == "Harbour & Vane"
        await admin.proposals.undo(RECEIPT)
        with pytest.raises(NotStored):
            await admin.read.get("currency", admin.personal_scope)
    with embedded_client(old_settings.home) as client:
        assert client.hget("orgmem:{default}:head", "format") == b"2"  # which 0.1.0 refuses
        assert client.ttl("orgmem:{default}:thread:thread") > 0
        [recipients] = client.keys("*:recipients:*")
        assert [is_sealed(text.decode()) for text in client.zrange(recipients, 0, -1)] == [True]


async def test_a_crash_during_the_migration_loses_nothing(old_settings, workspace):
    [log] = old_settings.home.rglob("*.incr.aof")
    before = log.stat().st_size
    async with Org(old_settings) as org:
        await org.health()
    await stop_embedded_server(old_settings)
    # Half of the commit reached the disk, and so it was never acknowledged.
    log.write_bytes(log.read_bytes()[: (before + log.stat().st_size) // 2])
    (old_settings.home / "data" / "acknowledged" / "default.log").unlink()

    async with Org(old_settings, workspace) as org:
        await check_entries(org)


async def test_a_backup_with_invisible_characters_in_keys_opens_whole(org):
    await load_backup(org, HERE / "format-1-keys.backup")

    await check_entries(org)


async def test_a_repair_of_data_without_checks_does_not_vouch_for_it(old_settings, workspace):
    [base] = old_settings.home.rglob("*.base.rdb")
    base.write_bytes(base.read_bytes().replace(b"0xE093", b"0xE094", 1))

    async with Org(old_settings, workspace) as org:
        with pytest.raises(Damaged):
            await org.health()
        assert "Compare the values that matter" in (await repair(org)).lost[-1]
        assert len(await (await org.member(ADMIN)).history.of("old_safe")) == 3
