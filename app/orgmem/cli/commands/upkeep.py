"""Keeping memory in order: reviewing, promoting and purging."""

from dataclasses import asdict

from orgmem.cli import records
from orgmem.cli.changing import change
from orgmem.cli.deciding import decide
from orgmem.cli.drawing.cards import named
from orgmem.cli.drawing.entries import draw_entry, draw_review
from orgmem.cli.drawing.layout import counted
from orgmem.cli.keyboard import check_can_confirm, require_yes
from orgmem.cli.options import AsJson, Consent, ExpectRevision, Key
from orgmem.cli.targets import Where
from orgmem.cli.terminal import UsageError, dim, green, show, tell
from orgmem.domain.records import utc_now
from orgmem.domain.requests import still_true
from orgmem.domain.scopes import ORG


async def review(where: Where, as_json: AsJson = False) -> None:
    """It changes nothing, and says what it did not check."""
    async with where.as_operator() as (session, scope):
        found = await session.read.review(scope)
    if as_json:
        records.show_json(asdict(found))
        return
    messages = [finding.message for finding in found.findings]
    show(*draw_review(found.where, found.capacity, messages, found.not_checked))
    if found.prune_candidates:
        show("", f"To make room, look first at {named(found.prune_candidates)}.")
    if found.findings:
        show(dim("orgmem still-true KEY confirms an entry, and orgmem delete KEY removes it."))


async def confirm_again(key: Key, where: Where, consent: Consent) -> int:
    """The value stays, its review date moves on, and the audit list says who vouched for it."""
    async with where.memory() as memory:
        [(_, match)] = (await memory.get(key, where.scope_kind)).best_first
    return await change(still_true(key, match.entry.revision, utc_now().date()), where, consent)


async def promote(key: Key, where: Where, consent: Consent) -> int:
    """--project or --personal says where it is now. The original stays, and so do private sources.

    $ orgmem promote deploy_day --project platform
    """
    async with where.as_operator() as (session, scope):
        if scope == ORG:
            raise UsageError("Say where the entry is now, with --project NAME or --personal.")
        return await decide(session, lambda: session.write.promote(key, scope), consent)


async def purge(
    key: Key, where: Where, consent: Consent, expect_revision: ExpectRevision = None
) -> None:
    """It cannot be undone. An audit record stays, with neither key nor value."""
    check_can_confirm(consent.yes)
    async with where.as_operator() as (session, scope):
        if not consent.yes:
            [latest] = await session.history.of(key, scope, limit=1)
            tell(*draw_entry(latest, await session.read.label(scope)))
            await require_yes(f"Destroy its {counted(latest.revision, 'revision')} for good?")
            expect_revision = latest.revision if expect_revision is None else expect_revision
        receipt = await session.purge(
            key,
            scope,
            expect_revision=expect_revision,
            override_protection=consent.override_protection,
        )
    if consent.as_json:
        records.show_json(asdict(receipt))
        return
    revisions = counted(receipt.revisions, "revision")
    show((green("✓ "), f"Purged the entry and its {revisions} from {receipt.where.name}."))
    show(dim("  Copies may remain in:"), *(dim(f"  • {place}") for place in receipt.may_remain))
