import asyncio
import stat
from datetime import UTC, datetime
from pathlib import Path

import pytest

from orgmem.domain.backups import Backup
from orgmem.domain.entries import Kind
from orgmem.domain.errors import (
    Forbidden,
    InvalidInput,
    Misconfigured,
    NotStored,
    ProposalGone,
    RevisionConflict,
    Unauthorized,
)
from orgmem.domain.people import Door
from orgmem.domain.records import Record
from orgmem.domain.requests import Delete, LinkTo, Save
from orgmem.domain.scopes import ORG, Policy, Scope
from orgmem.memory.backup import load_backup, save_backup
from orgmem.memory.org import Org
from orgmem.settings import Settings
from tests.redis_data import all_file_bytes, all_keys_and_values
from tests.workspace import ADMIN, MEMBER, OTHER_ADMIN, OTHER_WALLET, PRIVATE, WALLET, offer, save

FORMAT_1 = Path(__file__).with_name("format-1.backup")
PROJECT = Scope.project(PRIVATE)


async def test_a_purge_leaves_no_trace_in_any_key_or_file(own_home, workspace):
    async with Org(Settings(), workspace) as org:
        await org.tie_to_workspace("T1")
        admin = await org.member(ADMIN)
        receipt = await save(admin, "marker_first_key", "marker first value")
        await save(admin, "marker_first_key", "marker second value", rename_to="marker_key")
        await save(admin, "kept", "another entry", link=(LinkTo("marker_key"),))
        pending = await offer(admin, "marker_key", "marker pending value")
        await offer(admin, "copy", "it is marker second value", admin.personal_scope)
        unrelated = await offer(admin, "chain", "Base")
        views = await admin.read.views()
        await admin.threads.record("one", "what is marker_key?", "marker second value", views)
        await admin.threads.record("two", "once it was marker first value", "", views)
        await admin.threads.record("two", "which one?", "the marker, in other words", views)
        assert await admin.read.search("marker")
        assert b"marker" in all_file_bytes(own_home)

        purged = await admin.purge("marker_key")

        await admin.threads.record("slow", "asked before the purge", "marker second value", views)
        assert b"marker" not in all_file_bytes(own_home)
        assert "marker" not in all_keys_and_values(own_home)
        assert await admin.read.search("marker") == []
        assert "Slack messages" in purged.may_remain
        lines = (await admin.history.audit()).lines
        assert [(line.record.action, line.subject) for line in lines] == [
            ("purge", "(purged entry)"),
            ("create", "kept"),
            ("update", "(purged entry)"),
            ("create", "(purged entry)"),
        ]
        for attempt in (admin.proposals.confirm(pending), admin.proposals.undo(receipt.id)):
            with pytest.raises(ProposalGone):
                await attempt
        await admin.proposals.confirm(unrelated)


async def test_a_member_purges_only_their_own_personal_entry_as_they_saw_it(org):
    member = await org.member(MEMBER)
    for scope in (ORG, member.personal_scope):
        await save(member, "currency", "EUR", scope)

    with pytest.raises(Forbidden):
        await member.purge("currency")
    with pytest.raises(RevisionConflict):
        await member.purge("currency", member.personal_scope, expect_revision=2)
    await member.purge("currency", member.personal_scope, expect_revision=1)
    with pytest.raises(NotStored):
        await member.history.of("currency", member.personal_scope)


async def test_a_personal_purge_leaves_other_peoples_words_alone(org):
    member, admin, text = await org.member(MEMBER), await org.member(ADMIN), "Ethereum mainnet"
    await save(member, "chain", text, member.personal_scope)
    proposal_id, views = await offer(admin, "chain", text), await admin.read.views()
    await admin.threads.record("thread", "which chain?", text, views)

    await member.purge("chain", member.personal_scope)

    assert len(await admin.threads.history("thread", views)) == 1
    assert (await admin.proposals.confirm(proposal_id)).entries[0].value == text


@pytest.mark.parametrize(
    ("attributes", "repeats"),
    [
        ({"value": "the door opens with 4821."}, True),
        ({"value": "front", "note": "was 4821"}, True),
        ({"value": "front", "reason": "the old lock was picked"}, True),
        ({"value": "invoice 148213"}, False),
    ],
)
async def test_a_waiting_proposal_goes_if_it_repeats_a_short_value_or_a_reason(
    org, attributes, repeats
):
    admin = await org.member(ADMIN)
    await save(admin, "locker", "4821", reason="the old lock was picked")
    await offer(admin, "entrance", scope=PROJECT, **attributes)

    await admin.purge("locker")

    assert len(await admin.proposals.pending()) == (not repeats)


class Row(Record):
    text: str = ""


async def test_a_purge_reaches_rows_and_refuses_those_worked_out_before_it(org):
    admin, store = await org.member(ADMIN), org.resources.store
    [entry] = (await save(admin, "safe", WALLET)).entries
    before = [(await admin.read.view()).snapshot]
    plain, quoting = store.table("plain", Row), store.table("quoting", Row, quotes=True)
    await plain.put_many({f"{entry.id}:1": Row(), "other": Row(text="safe")})
    texts = [f"is {WALLET} ours?", "where is the Safe?", f"rests on {entry.id}", "is it unsafe?"]
    await quoting.put_many({str(n): Row(text=text) for n, text in enumerate(texts)})

    await admin.purge("safe")
    await quoting.put("late", Row(text="in other words"), read=before)
    await quoting.put("fresh", Row(), read=[(await admin.read.view()).snapshot])

    assert (set(await plain.all()), set(await quoting.all())) == ({"other"}, {"3", "fresh"})


async def test_a_purge_ends_among_many_threads_while_others_keep_writing(org, operator):
    admin, store = await org.member(ADMIN), org.resources.store
    await save(admin, "safe", WALLET)
    await admin.threads.record("0", "which?", WALLET, await admin.read.views())
    names, ids = store.names, [str(number) for number in range(1, 1_200)]
    copies = [("COPY", names.thread("0"), names.thread(id_)) for id_ in ids]
    listing = ("ZADD", names.threads, *(word for id_ in ids for word in ("+inf", id_)))
    await store.connection.pipeline([*copies, listing], atomic=True)

    purging, writes = asyncio.create_task(admin.purge("safe")), 0
    while not purging.done():
        await operator.write.apply([Save("busy", str(writes := writes + 1))], ORG)
        await asyncio.sleep(0.005)

    assert ((await purging).revisions, writes > 1) == (1, True)
    assert await store.connection.scan(names.thread("")) == []


async def build_history(org):
    """Something of every kind that lasts."""
    await org.tie_to_workspace("T1")
    admin, operator = await org.member(ADMIN), org.operator(Door.CLI)
    await save(admin, "safe", OTHER_WALLET)
    await save(admin, "safe", rename_to="old_safe")
    await save(admin, "safe", WALLET, protected=True, link=(LinkTo("old_safe"),))
    await save(admin, "limit", "20% in one coin\r\n株式会社 ", kind=Kind.RULE, pinned=True)
    await save(admin, "vendor", "Northvault", PROJECT)
    await save(admin, "currency", "EUR", admin.personal_scope)
    await save(admin, "mistake", "to be purged")
    await admin.purge("mistake")
    await operator.write.apply([Delete("old_safe")], ORG)
    await admin.admin.set_policy(Policy.REVIEW)
    return await admin.tokens.issue()


@pytest.fixture
async def empty_org(settings, workspace):
    async with Org(settings.model_copy(update={"org": f"{settings.org}-2"}), workspace) as org:
        yield org


async def test_a_backup_carries_everything_but_tokens(org, empty_org, tmp_path):
    issued, path = await build_history(org), tmp_path / "org.backup"

    await org.resources.store.table("lasting", Row).put("row", Row(text="kept"))
    await org.resources.store.table("cache", Row, backed_up=False).put("row", Row())

    assert (await save_backup(org, path)).warning is None
    await load_backup(empty_org, path)

    table = empty_org.resources.store.table
    assert await table("lasting", Row).all() == {"row": Row(text="kept")}
    assert await table("cache", Row).all() == {}
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    old, new = await org.member(ADMIN), await empty_org.member(ADMIN)
    for scope in (ORG, PROJECT, old.personal_scope):
        assert (await new.read.view(scope)).entries == (await old.read.view(scope)).entries
        assert await new.history.audit(scope) == await old.history.audit(scope)
        assert await new.admin.permissions(scope) == await old.admin.permissions(scope)
    with pytest.raises(Unauthorized):
        await empty_org.agent(issued.secret, Door.HTTP)


async def test_a_backup_of_format_1_opens_whole(empty_org):
    """The file is never regenerated: every later release has to open it."""
    summary = await load_backup(empty_org, FORMAT_1)

    admin = await empty_org.member(ADMIN)
    safe, limit = await admin.read.get("safe"), await admin.read.get("limit")
    deleted, _, first = await admin.history.of("old_safe")
    assert summary == "entries: 4; memories: 3; audit records: 11"
    assert (safe.value, safe.protected, safe.links[0].entry_id) == (WALLET, True, deleted.id)
    assert (limit.value, limit.kind, limit.pinned) == ("20% in one coin\r\n株式会社 ", "rule", True)
    assert (deleted.deleted, first.key, first.stamp.who) == (True, "safe", "Admin")
    assert first.stamp.at.date() == datetime(2027, 1, 2, tzinfo=UTC).date()
    assert (await admin.admin.permissions()).settings.policy is Policy.REVIEW
    assert (await admin.read.get("currency", admin.personal_scope)).value == "EUR"
    assert (await admin.read.get("vendor", PROJECT)).value == "Northvault"
    with pytest.raises(Forbidden):
        await (await empty_org.member(OTHER_ADMIN)).read.view(PROJECT)
    with pytest.raises(Misconfigured):
        await empty_org.tie_to_workspace("T2")


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda data: data.replace(b'backup":1', b'backup":3'), Misconfigured, "format 3"),
        (lambda data: data.replace(b"0x97F5", b"0x97F6"), InvalidInput, "altered"),
        (lambda data: b"".join(data.splitlines(keepends=True)[:-2]), InvalidInput, "cut short"),
        (lambda data: b'[{"key": "a", "value": "b"}]', InvalidInput, "use import"),
        (lambda data: b"", InvalidInput, "not an orgmem backup"),
    ],
)
async def test_a_spoiled_backup_is_refused_not_misread(org, tmp_path, spoil, error, message):
    path = tmp_path / "spoiled.backup"
    path.write_bytes(spoil(FORMAT_1.read_bytes()))

    with pytest.raises(error, match=message):
        await load_backup(org, path)
    assert (await org.health()).org_entries == 0


async def test_a_backup_overwrites_neither_an_org_nor_a_file(org, operator, tmp_path):
    await operator.write.apply([Save("chain", "Base")], ORG)
    await save_backup(org, tmp_path / "org.backup")

    with pytest.raises(InvalidInput, match="File exists"):
        await save_backup(org, tmp_path / "org.backup")
    with pytest.raises(InvalidInput, match="empty"):
        await load_backup(org, FORMAT_1)


def test_format_1_learns_who_set_a_value_that_was_later_renamed():
    steps = Backup.parse(FORMAT_1.read_bytes()).steps
    first, renamed, *_ = (step.revision for step in steps if step.revision)
    assert renamed.value_stamp == first.stamp != renamed.stamp
