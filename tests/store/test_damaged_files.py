"""What a disk can do to the embedded server's files, and what a repair makes of it."""

import random
import resource
import shutil
from contextlib import contextmanager, suppress

import pytest

from orgmem.domain.damage import Damaged, DiskFull
from orgmem.domain.errors import NotStored, Unauthorized
from orgmem.domain.people import Door
from orgmem.domain.requests import Delete, Save
from orgmem.domain.scopes import ORG, Policy
from orgmem.memory.org import Org, stop_embedded_server
from orgmem.memory.repair import check_integrity, check_space, repair
from orgmem.settings import Settings
from tests.redis_data import all_file_bytes
from tests.workspace import OTHER_WALLET, WALLET

REPAIR = "orgmem repair --yes"


class Disk:
    """A memory whose last change gave `safe` a new address, and its files."""

    def __init__(self, org):
        self.org, self.operator, self.home = org, org.operator(Door.CLI), org.settings.home

    @property
    def log(self):
        [path] = (self.home / "data").rglob("*.incr.aof")
        return path

    async def save(self, key, value):
        await self.operator.write.apply([Save(key, value)], ORG)

    async def value(self, key):
        return (await self.operator.read.get(key)).value

    async def spoil(self, change):
        await stop_embedded_server(self.org.settings)
        self.log.write_bytes(spoiled := change(self.log.read_bytes()))
        self.org.resources.store.entries.forget(ORG)
        return spoiled


@pytest.fixture
async def disk(own_home):
    async with Org(Settings()) as org:
        disk = Disk(org)
        await disk.save("chain", "Base")
        await disk.save("safe", OTHER_WALLET)
        await disk.save("safe", WALLET)
        yield disk


def before_last_commit(data):
    return data[: data.rindex(b"*1\r\n$5\r\n", 0, -20)]


@pytest.mark.parametrize(
    "cut",
    [
        before_last_commit,
        lambda data: data[: data.rindex(WALLET.encode()) + 5],
        lambda data: before_last_commit(data).ljust(len(data), b"\0"),
    ],
)
async def test_a_lost_change_is_never_answered_with_the_address_before_it(disk, cut):
    spoiled = await disk.spoil(cut)

    for attempt in (disk.value("safe"), disk.save("more", "text"), check_integrity(disk.org)):
        with pytest.raises(Damaged, match=REPAIR):
            await attempt
    done = await repair(disk.org)

    assert [path.read_bytes() for path in done.copy.rglob("*.incr.aof")] == [spoiled]
    assert done.lost[0].startswith("Revision 2 of safe in org memory, by ")
    assert await disk.value("chain") == "Base"
    with pytest.raises(NotStored):
        await disk.value("safe")
    assert (await disk.operator.history.of("safe"))[-1].value == OTHER_WALLET
    assert (await disk.operator.history.audit()).lines[0].subject.startswith("repair: ")
    await stop_embedded_server(disk.org.settings)
    await disk.save("safe", WALLET)
    assert (await repair(disk.org)).lines == ("Nothing is damaged, so nothing was changed.",)


@pytest.mark.parametrize(
    "tail",
    [b"\0" * 4_096, b"*1\r\n$5\r\nMULTI\r\n*4\r\n$4\r\nHSET\r\n$30\r\norgm", b"*3\r\n$3\0\0"],
)
async def test_a_tail_that_was_never_acknowledged_needs_nobody(disk, tail):
    await disk.spoil(lambda data: data + tail)

    assert await disk.value("safe") == WALLET
    await check_integrity(disk.org)


@pytest.mark.parametrize("left", [None, "", "file appendonly.aof.1.base.aof seq 1 type b\n"])
async def test_a_lost_manifest_does_not_look_like_an_empty_memory(disk, left):
    await stop_embedded_server(disk.org.settings)
    [manifest] = disk.home.rglob("*.manifest")
    manifest.unlink() if left is None else manifest.write_text(left)

    with pytest.raises(Damaged, match=REPAIR):
        await disk.operator.read.view()
    assert "Nothing was lost." in (await repair(disk.org)).lines
    assert await disk.value("safe") == WALLET


async def test_with_every_file_gone_a_repair_names_each_lost_key(disk):
    await stop_embedded_server(disk.org.settings)
    shutil.rmtree(disk.log.parent)

    with pytest.raises(Damaged, match=REPAIR):
        await disk.operator.read.view()
    assert (await repair(disk.org)).deleted == ("chain", "safe")


async def test_files_cut_under_a_running_server_are_written_again_from_it(disk):
    disk.log.write_bytes(b"")

    with pytest.raises(Damaged, match=REPAIR):
        await check_integrity(disk.org)
    assert (await repair(disk.org)).lost == ()
    await stop_embedded_server(disk.org.settings)
    assert await disk.value("safe") == WALLET


async def test_a_lost_revocation_or_setting_opens_nothing(disk):
    issued = await disk.operator.tokens.issue()
    size = disk.log.stat().st_size
    await disk.operator.tokens.revoke(issued.token.id)
    await disk.operator.admin.set_policy(Policy.REVIEW)
    await disk.spoil(lambda data: data[:size])

    assert "policy: review" in " ".join((await repair(disk.org)).lost)

    assert (await disk.operator.admin.permissions()).settings.policy is Policy.ADMINS
    with pytest.raises(Unauthorized):
        await disk.org.agent(issued.secret, Door.HTTP)


async def check_flip(disk, position, bit):
    """Whichever byte changes, an answer is right or refused, and a repair makes all well."""
    read, admin = disk.operator.read, disk.operator.admin
    await disk.spoil(lambda d: d[:position] + bytes([d[position] ^ bit]) + d[position + 1 :])
    right = {"chain": "Base", "safe": WALLET}
    with suppress(Damaged):
        assert await disk.value("safe") == WALLET
    with suppress(Damaged), pytest.raises(NotStored):
        await disk.value("gone")
    with suppress(Damaged):
        assert (await admin.permissions()).settings.policy is Policy.REVIEW
    with suppress(Damaged):
        snapshot = (await read.view()).snapshot
        served = {entry.key: entry.value for entry in snapshot.entries}
        assert served == {key: right[key] for key in right if key not in snapshot.unreadable}
    done = await repair(disk.org)
    await check_integrity(disk.org)
    served = {entry.key: entry.value for entry in (await read.view()).entries}
    assert served == {key: right[key] for key in right if key not in done.deleted}
    assert len(done.deleted) <= 1
    return done


async def prepare_flips(disk):
    await disk.save("gone", "soon")
    await disk.operator.write.apply([Delete("gone")], ORG)
    await disk.operator.admin.set_policy(Policy.REVIEW)
    return disk.log.read_bytes()


@pytest.mark.parametrize(
    "place", [WALLET, ":live\r\n$4\r\nsaf", '"policy":"rev', "counter:or", "RPUS", 1]
)
async def test_no_changed_byte_gives_a_wrong_answer(disk, place):
    data = await prepare_flips(disk)
    if isinstance(place, int):
        await check_flip(disk, random.Random(place).randrange(len(data)), 0x80)
    else:
        assert (await check_flip(disk, data.rindex(place.encode()) + len(place) - 1, 1)).copy


async def test_a_byte_that_is_no_longer_text_is_repaired_too(disk):
    data = await prepare_flips(disk)

    assert (await check_flip(disk, data.rindex(b"counter:org") + 25, 0x80)).restored


async def test_a_purge_removes_what_a_crashed_rewrite_left_and_names_a_repairs_copy(disk):
    await disk.spoil(lambda data: data.replace(b'"Base"', b'"Case"'))
    copy = (await repair(disk.org)).copy
    [base] = (disk.home / "data").rglob("*.base.aof")
    for name in ("temp-rewriteaof-bg-1.aof", "appendonlydir/appendonly.aof.90.base.rdb"):
        shutil.copy(base, disk.home / "data" / name)

    receipt = await disk.operator.purge("safe")

    left = all_file_bytes(disk.home / "data")
    assert WALLET.encode() not in left
    assert b"safe" not in left
    assert any(str(copy) in place for place in receipt.may_remain)


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


async def test_a_full_disk_is_named_and_questions_go_on(disk):
    await stop_embedded_server(disk.org.settings)
    with files_limited_to(disk.log.stat().st_size):
        assert await disk.value("safe") == WALLET
        for attempt in (disk.save("chain", "Optimism"), check_space(disk.org)):
            with pytest.raises(DiskFull, match="full"):
                await attempt
        assert len(await disk.operator.read.search("chain")) == 1

    await disk.save("chain", "Optimism")
    assert (await disk.operator.read.get("chain")).revision == 2
    await check_integrity(disk.org)
