import asyncio
from datetime import UTC, datetime

import pytest

import orgmem
from tests.workspace import OTHER_WALLET, WALLET


@pytest.fixture
async def memory():
    async with orgmem.connect() as memory:
        yield memory


async def test_an_entry_is_saved_read_listed_found_and_put_in_context(memory):
    await memory.set("Treasury Wallet", WALLET)
    await memory.set("focus_area", "DeFi on Arbitrum")

    entry = await memory.get("treasury-wallet")

    assert (entry.key, entry.value, entry.revision) == ("treasury_wallet", WALLET, 1)
    assert [entry.key for entry in await memory.list()] == ["focus_area", "treasury_wallet"]
    assert (await memory.search("which wallet holds the treasury?"))[0] == entry
    assert WALLET in await memory.context("how are our pools doing?")


@pytest.mark.parametrize("value", [" padded\r\n", "007", "é e\u0301 ﬁ", "[]", "a\0b", "😀" * 2560])
async def test_a_value_comes_back_byte_for_byte(memory, value):
    await memory.set("exact", value)

    async with orgmem.connect() as another:
        assert (await another.get("exact")).value == value


async def test_the_10241st_byte_is_refused_with_the_figure(memory):
    with pytest.raises(orgmem.ValueTooLarge, match=r"10,241 bytes.*10,240"):
        await memory.set("long", "é" * 5120 + "x")


async def test_the_51st_entry_is_refused_while_updates_and_deletes_still_work(memory):
    for number in range(50):
        await memory.set(f"fact_{number}", f"number {number}")

    with pytest.raises(orgmem.MemoryFull, match=r"50 of 50.*51.*ORGMEM_MAX_ENTRIES"):
        await memory.set("one_more", "text")
    assert (await memory.set("fact_0", "changed")).revision == 2
    await memory.delete("fact_1")
    await memory.set("one_more", "text")
    with pytest.raises(orgmem.MemoryFull):
        await memory.restore("fact_1")


async def test_a_crowd_of_writers_neither_loses_a_write_nor_passes_the_limit(memory):
    async with orgmem.connect() as another:
        writes = [(memory, another)[n % 2].set(f"fact_{n}", f"number {n}") for n in range(70)]
        results = await asyncio.gather(*writes, return_exceptions=True)

    saved = {result.key for result in results if isinstance(result, orgmem.Entry)}
    assert sum(isinstance(result, orgmem.MemoryFull) for result in results) == 20
    assert {entry.key for entry in await memory.list()} == saved
    assert len(await memory.audit(limit=100)) == 50


async def test_saving_the_same_value_changes_nothing(memory):
    first = await memory.set("treasury_wallet", WALLET)

    assert await memory.set("treasury_wallet", WALLET) == first
    assert len(await memory.audit()) == 1


async def test_delete_and_restore_each_append_a_revision(memory):
    await memory.set("treasury_wallet", WALLET)
    await memory.set("treasury_wallet", OTHER_WALLET)
    await memory.delete("treasury_wallet")
    with pytest.raises(orgmem.NotStored, match="deleted it"):
        await memory.get("treasury_wallet")

    assert (await memory.restore("treasury_wallet")).value == OTHER_WALLET
    assert (await memory.restore("treasury_wallet", 1)).value == WALLET
    actions = [entry.stamp.action for entry in await memory.history("treasury_wallet")]
    assert actions == ["restore", "restore", "delete", "update", "create"]


@pytest.mark.parametrize("revision", [0, -1, 2])
async def test_restoring_a_revision_that_never_was_names_the_latest(memory, revision):
    await memory.set("chain", "Base")

    with pytest.raises(orgmem.NotStored, match="latest is 1"):
        await memory.restore("chain", revision)


async def test_a_write_against_an_old_revision_is_refused(memory):
    await memory.set("chain", "Base")
    await memory.set("chain", "Arbitrum", expect_revision=1)

    for stale in (0, 1):
        with pytest.raises(orgmem.RevisionConflict, match="revision 2"):
            await memory.set("chain", "Optimism", expect_revision=stale)


async def test_a_protected_entry_needs_the_operators_flag_even_after_a_delete(memory):
    await memory.set("treasury_wallet", WALLET, protected=True)

    with pytest.raises(orgmem.NeedsApproval):
        await memory.delete("treasury_wallet")
    await memory.delete("treasury_wallet", override_protection=True)
    with pytest.raises(orgmem.NeedsApproval):
        await memory.set("treasury_wallet", OTHER_WALLET)

    entry = await memory.set("treasury_wallet", OTHER_WALLET, override_protection=True)
    assert (entry.protected, entry.revision, entry.stamp.basis) == (True, 3, "operator override")


async def test_another_connections_change_shows_in_the_next_read(memory):
    await memory.set("chain", "Arbitrum")
    assert await memory.search("arbitrum")

    async with orgmem.connect() as another:
        await another.set("chain", "Optimism")

    assert not await memory.search("arbitrum")
    assert "Arbitrum" not in await memory.context()


async def test_the_value_at_an_earlier_time(memory):
    await memory.set("chain", "Arbitrum")
    then = datetime.now(UTC)
    await memory.set("chain", "Base")

    assert (await memory.get("chain", at=then)).value == "Arbitrum"
    assert (await memory.get("chain", at=datetime.now(UTC).date())).value == "Base"


async def test_a_project_keeps_its_entries_apart_from_the_org(memory):
    async with orgmem.connect(project="Indexer") as project:
        await project.set("chain", "Base")

    assert await memory.list() == []
    async with orgmem.connect(project="indexer") as project:
        assert (await project.get("chain")).value == "Base"


@pytest.mark.parametrize(
    ("key", "value"),
    [("?!", "x"), ("k" * 65, "x"), ("k", ""), ("k", " \n"), ("k", "\ud800"), ("k", 7)],
)
async def test_bad_input_is_an_error_of_ours(memory, key, value):
    with pytest.raises(orgmem.InvalidInput):
        await memory.set(key, value)


async def test_an_unreachable_redis_is_not_an_empty_memory(monkeypatch, tmp_path):
    monkeypatch.setenv("ORGMEM_REDIS_URL", f"unix://{tmp_path}/nothing.sock")

    async with orgmem.connect() as memory:
        with pytest.raises(orgmem.Unreachable):
            await memory.list()


async def test_a_note_a_reason_and_an_address_as_written(memory):
    with pytest.raises(orgmem.InvalidInput, match="39"):
        await memory.set("vault", WALLET[:-1])

    entry = await memory.set("vault", WALLET[:-1], note="As printed", as_written=True)
    deleted = await memory.delete("vault", reason="A typo")

    assert (entry.note, deleted.reason) == ("As printed", "A typo")


async def test_an_entry_that_still_holds_a_retired_address_comes_with_a_warning(memory):
    await memory.set("treasury_wallet", WALLET)
    await memory.set("wallets", f"Treasury: {WALLET}")
    await memory.set("treasury_wallet", OTHER_WALLET, reason="the key leaked")

    with pytest.warns(UserWarning, match="retired.*the key leaked"):
        assert WALLET in (await memory.get("wallets")).value
