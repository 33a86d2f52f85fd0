"""One record changed or removed in Redis, and one written under a wrong clock."""

import asyncio
from datetime import timedelta

import pytest

from orgmem.domain.damage import NEVER, Damaged, believed
from orgmem.domain.errors import NeedsApproval, NotStored
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, Restore, Save
from orgmem.domain.scopes import ORG, Policy
from orgmem.memory.backup import load_backup, save_backup
from orgmem.memory.history import AuditFilter
from orgmem.memory.org import Org, stop_embedded_server
from orgmem.memory.repair import check_integrity, repair
from orgmem.settings import Settings
from tests.workspace import ADMIN, OTHER_WALLET, WALLET, offer, save

REPAIR = "orgmem repair --yes"


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    """A repair leaves copies in the home folder, which other modules' purges would name."""
    yield (home := tmp_path_factory.mktemp("damaged"))
    asyncio.run(stop_embedded_server(Settings(home=home)))


@pytest.fixture
def redis(org):
    async def call(name, key, *arguments):
        store = org.resources.store
        store.entries.forget(ORG)
        return await store.connection.call(name, store.names.prefix + key, *arguments)

    return call


@pytest.fixture
async def admin(org):
    admin = await org.member(ADMIN)
    await save(admin, "chain", "Base")
    await save(admin, "safe", OTHER_WALLET)
    await save(admin, "safe", WALLET)
    return admin


async def alter(admin, redis):
    field = f"{(await admin.read.get('safe')).id}:2"
    text = await redis("HGET", "org:revisions", field)
    await redis("HSET", "org:revisions", field, text.replace("0x97F5", "0x97F6"))


async def remove(admin, redis):
    await redis("HDEL", "org:revisions", f"{(await admin.read.get('safe')).id}:2")


async def point_back(_, redis):
    pointer = await redis("HGET", "org:live", "safe")
    await redis("HSET", "org:live", "safe", pointer.replace(":2 ", ":1 "))


async def unpoint(_, redis):
    await redis("HDEL", "org:live", "safe")


@pytest.mark.parametrize("spoil", [alter, remove, point_back, unpoint])
async def test_a_damaged_entry_is_named_and_can_be_replaced(org, admin, redis, spoil):
    await spoil(admin, redis)

    for attempt in (admin.read.get("safe"), admin.read.find("safe"), check_integrity(org)):
        with pytest.raises(Damaged, match=REPAIR):
            await attempt
    with pytest.raises(Damaged, match=REPAIR):
        await offer(admin, "safe", pinned=True)
    assert (await admin.read.view()).usage == "2 of 50 (damaged: safe)"
    assert [line.subject for line in (await admin.history.audit()).lines] == [
        "safe",
        "safe",
        "chain",
    ]
    await save(admin, "safe", "a new one")
    assert [entry.value for entry in (await admin.read.view()).entries] == ["Base", "a new one"]
    await repair(org)
    await check_integrity(org)
    assert (await admin.read.get("safe")).revision == 3


async def test_a_damaged_entry_can_be_deleted_restored_by_number_and_purged(org, admin, redis):
    operator = org.operator(Door.CLI)
    await alter(admin, redis)

    await operator.write.apply([Delete("safe")], ORG)
    with pytest.raises(Damaged, match=REPAIR):
        await operator.write.apply([Restore("safe")], ORG)
    await operator.write.apply([Restore("safe", 1)], ORG)
    assert (await admin.read.get("safe")).value == OTHER_WALLET
    await redis("HSET", "org:revisions", f"{(await admin.read.get('safe')).id}:4", "{")
    assert (await operator.purge("safe")).revisions == 4
    await check_integrity(org)


async def test_damage_does_not_lift_a_protection(org, operator, redis):
    [entry] = (await operator.write.apply([Save("safe", WALLET, protected=True)], ORG)).entries
    text = await redis("HGET", "org:revisions", f"{entry.id}:1")
    await redis("HSET", "org:revisions", f"{entry.id}:1", text.replace("0x97F5", "0x97F6"))

    with pytest.raises(NeedsApproval):
        await operator.write.apply([Save("safe", OTHER_WALLET)], ORG)


@pytest.mark.parametrize("spoil", [alter, remove])
async def test_a_backup_carries_a_lost_value_as_lost(org, admin, redis, spoil, tmp_path, clock):
    await spoil(admin, redis)

    saved = await save_backup(org, tmp_path / "org.backup")

    assert "The current value of safe" in saved.warning
    async with Org(org.settings.model_copy(update={"org": f"{org.settings.org}-2"})) as copy:
        await load_backup(copy, tmp_path / "org.backup")
        operator = copy.operator(Door.CLI)
        assert (await operator.read.get("chain")).value == "Base"
        for attempt in (operator.read.get("safe"), operator.history.at("safe", clock())):
            with pytest.raises(Damaged, match=REPAIR):
                await attempt
        assert (await repair(copy)).deleted == ("safe",)


async def test_pointers_settings_and_audit_records_are_restored_exactly(org, admin, redis):
    await admin.admin.set_policy(Policy.REVIEW)
    before = (await admin.history.audit()).lines
    await point_back(admin, redis)
    await redis("LSET", "org:audit", 1, "{}")
    assert "damaged" in (await admin.history.audit()).lines[2].subject
    await redis("HSET", "head", "settings:org", "{}")
    with pytest.raises(Damaged, match=REPAIR):
        await admin.admin.permissions()

    assert (await repair(org)).lost == ()

    assert (await admin.history.audit()).lines[1:] == before
    assert (await admin.read.get("safe")).value == WALLET
    assert (await admin.admin.permissions()).settings.policy is Policy.REVIEW


async def test_a_damaged_card_is_not_confirmed_and_hides_no_other(org, admin, redis):
    spoiled, sound = await offer(admin, "cold", WALLET), await offer(admin, "fee", "1%")
    text = await redis("GET", f"proposal:{spoiled}")
    await redis("SET", f"proposal:{spoiled}", text.replace("0x97F5", "0x97F6"))

    with pytest.raises(Damaged, match=REPAIR):
        await admin.proposals.confirm(spoiled)
    assert [card.proposal.id for card in await admin.proposals.pending()] == [sound]
    assert spoiled in (await repair(org)).lost[0]


@pytest.mark.parametrize("days_off", [-4_000, 4_000])
@pytest.mark.parametrize("wrong", [1, 2, 3])
async def test_one_write_under_a_wrong_clock_hides_no_other(operator, clock, days_off, wrong):
    times = []
    for day in range(5):
        off = days_off * (day == wrong)
        times.append(clock())
        clock.advance(days=off)
        await operator.write.apply([Save("chain", f"day {day}")], ORG)
        clock.advance(days=1 - off)

    for day in set(range(5)) - {wrong}:
        noon = times[day] + timedelta(hours=12)
        assert (await operator.history.at("chain", noon)).value == f"day {day}"
        assert [entry.value for entry in await operator.history.scope_at(noon)] == [f"day {day}"]
        for key in (None, "chain"):
            only = AuditFilter(key, since=times[day], until=clock())
            lines = (await operator.history.audit(only=only)).lines
            assert [line.entry.revision - 1 for line in lines] == [
                later for later in range(4, day - 1, -1) if later != wrong
            ]
    with pytest.raises(NotStored):
        await operator.history.at("chain", times[0] - timedelta(hours=1))


@pytest.mark.parametrize(
    ("days", "counted_from"),
    [
        ([8, 2, 3], [2, 2, 3]),  # the first was ahead, though its time has since come
        ([1, 8, 3, 4], [1, 3, 3, 4]),
        ([5, 0], [5, 9]),
        ([1, 50], [1, 9]),
        ([20, 30], [20, 30]),
        ([1, None, 3], [1, 1, 3]),
    ],
)
def test_which_times_are_believed(days, counted_from):
    def on(day):
        return None if day is None else NEVER + timedelta(days=day)

    assert believed(list(map(on, days)), now=on(9)) == list(map(on, counted_from))
