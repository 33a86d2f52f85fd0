import stat
from datetime import UTC, datetime
from pathlib import Path

import pytest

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

    await save_backup(org, path)
    await load_backup(empty_org, path)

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
    assert summary == "entries: 4; scopes: 3; audit records: 11"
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
