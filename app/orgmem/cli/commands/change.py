"""Changes to one entry. Each shows a card and asks, unless `--yes` is given."""

from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import partial
from typing import Annotated, Literal

from cyclopts import Parameter

from orgmem.cli import json_output
from orgmem.cli.confirmation import decide, report_status
from orgmem.cli.drawing import draw_item, draw_panel
from orgmem.cli.keyboard import MAX_LINE_BYTES, check_can_confirm, read_bytes, require_yes
from orgmem.cli.options import (
    ASK,
    HERE,
    AsWritten,
    Consent,
    Date,
    ExpectRevision,
    Key,
    Reason,
    Text,
    Where,
    days,
    number,
)
from orgmem.cli.terminal import UsageError, show, tell
from orgmem.domain.entries import MAX_VALUE_BYTES, Kind, Relation, Source, SourceKind
from orgmem.domain.errors import InvalidInput, ValueTooLarge
from orgmem.domain.keys import to_key
from orgmem.domain.records import utc_now
from orgmem.domain.requests import Delete, LinkTo, Request, Restore, Save, still_true
from orgmem.domain.scopes import ORG
from orgmem.views.entries import purge_question, purge_receipt
from orgmem.views.panels import Item, Target

Other = Annotated[str, Parameter(help="Another entry in the same memory.")]


@Parameter(name="*")
@dataclass(frozen=True)
class Attributes:
    """What an entry has apart from its value. Whatever is left out stays as it is."""

    note: Text = None
    """Shown wherever the value is. An empty one removes it."""
    kind: Kind | None = None
    """What sort of entry it is."""
    source: Annotated[list[str] | None, Parameter(metavar="URL")] = None
    """Where the value comes from. Repeatable."""
    cite: Annotated[list[str] | None, Parameter(metavar="URL")] = None
    """An issue, pull request or file to keep as evidence, and watch. Repeatable."""
    review_on: Date = None
    """When to check it again, or never."""
    pin: Annotated[bool | None, Parameter(negative="--unpin")] = None
    """Put it in every prompt."""
    protect: Annotated[bool | None, Parameter(negative="--unprotect")] = None
    """Require a second person to change it."""
    override_org: Annotated[bool | None, Parameter(negative="--no-override-org")] = None
    """Let a project's value win over the org's."""

    def of(self, key: str, expect_revision: int | None) -> Save:
        return Save(
            key,
            note=self.note,
            kind=self.kind,
            sources=tuple(map(_source, self.source or ())),
            cite=tuple(self.cite or ()),
            pinned=self.pin,
            protected=self.protect,
            overrides_org=self.override_org,
            review_on=None if self.review_on is None else _review_date(self.review_on),
            expect_revision=expect_revision,
        )


@dataclass(frozen=True)
class How(Consent):
    """As `Consent`, for a change that can say why it is made."""

    reason: Reason = None

    async def change(self, request: Request, where: Where) -> int:
        """Decided here by the operator, or proposed to a server."""
        check_can_confirm(self.yes)
        request = replace(request, reason=self.reason or "")
        if where.target.server:
            return await self._propose_to_server(request, where)
        starts_an_entry = isinstance(request, Save) and request.value is not None
        async with where.session(create=starts_an_entry) as (session, scope):
            if where.named_scope is None:
                scope = await session.write.home_for([request])
            propose = partial(session.write.propose, [request], scope, unseen=self.yes)
            return await decide(session, propose, self)

    async def _propose_to_server(self, request: Request, where: Where) -> int:
        if self.override_protection:
            raise UsageError("Only whoever runs the server can override protection.")
        if not self.yes:
            if isinstance(request, Save) and request.value is not None:
                from orgmem import guard  # the server checks too, but this is about to be shown

                guard.check(request.key, request.value)
                tell(*draw_item(Item(to_key(request.key), value=request.value)))
            await require_yes(f"Propose this to {where.target.server_name}?")
        async with where.target.memory() as memory:
            return report_status(await memory.propose([request], where.named_scope), self.as_json)


AS_THEY_ARE, PLAINLY = Attributes(), How()


async def set_value(
    key: Key,
    value: str | None = None,
    /,
    *,
    file: Annotated[str | None, Parameter(metavar="PATH")] = None,
    as_written: AsWritten = False,
    attributes: Attributes = AS_THEY_ARE,
    expect_revision: ExpectRevision = None,
    where: Where = HERE,
    how: How = PLAINLY,
) -> int:
    """The value is stored byte for byte. On a server it is only proposed, even with --yes.

    $ orgmem set main_chain Base --reason "moved off Optimism"
    $ orgmem set volume_query --file volume.sql --kind procedure --yes

    Args:
        value: The text, or - for standard input.
        file: Take the value from a file.
    """
    if (value is None) == (file is None):
        raise UsageError("Give a value, - for standard input, or --file: just one of them.")
    check_can_confirm(how.yes)
    if value is None or value == "-":
        value = _read_value("-" if file is None else file)
    request = replace(attributes.of(key, expect_revision), value=value, as_written=as_written)
    return await how.change(request, where)


async def edit(
    key: Key,
    /,
    *,
    attributes: Attributes = AS_THEY_ARE,
    expect_revision: ExpectRevision = None,
    where: Where = HERE,
    how: How = PLAINLY,
) -> int:
    """The value stays as it is; orgmem set changes that.

    $ orgmem edit payout_day --kind rule --review-on "in 3 months"
    """
    if attributes == AS_THEY_ARE:
        raise UsageError("Say what to change, as in --kind rule. See orgmem edit --help.")
    return await how.change(attributes.of(key, expect_revision), where)


async def delete(
    key: Key, /, *, expect_revision: ExpectRevision = None, where: Where = HERE, how: How = PLAINLY
) -> int:
    """It frees a slot, and orgmem restore brings the entry back."""
    return await how.change(Delete(key, expect_revision), where)


async def restore(
    key: Key,
    /,
    *,
    revision: Annotated[int | None, number(1)] = None,
    expect_revision: ExpectRevision = None,
    where: Where = HERE,
    how: How = PLAINLY,
) -> int:
    """By default what was deleted, or else the revision before the current one.

    Args:
        revision: Which one, as orgmem history numbers them.
    """
    return await how.change(Restore(key, revision, expect_revision), where)


async def rename(key: Key, new_key: str, /, *, where: Where = HERE, how: How = PLAINLY) -> int:
    """Its history and its links go with it.

    Args:
        new_key: A key that is not in use.
    """
    return await how.change(Save(key, rename_to=new_key), where)


async def pin(key: Key, /, *, where: Where = HERE, how: How = PLAINLY) -> int:
    return await how.change(Save(key, pinned=True), where)


async def unpin(key: Key, /, *, where: Where = HERE, how: How = PLAINLY) -> int:
    return await how.change(Save(key, pinned=False), where)


async def protect(key: Key, /, *, where: Where = HERE, how: How = PLAINLY) -> int:
    return await how.change(Save(key, protected=True), where)


async def unprotect(key: Key, /, *, where: Where = HERE, how: How = PLAINLY) -> int:
    """That is itself a change to a protected entry, so it needs --override-protection."""
    return await how.change(Save(key, protected=False), where)


async def link(
    key: Key, other: Other, /, *, supersedes: bool = False, where: Where = HERE, how: How = PLAINLY
) -> int:
    """Each then shows the other.

    Args:
        supersedes: KEY takes OTHER's place.
    """
    relation = Relation.SUPERSEDES if supersedes else Relation.RELATED
    return await how.change(Save(key, link=(LinkTo(other, relation),)), where)


async def unlink(key: Key, other: Other, /, *, where: Where = HERE, how: How = PLAINLY) -> int:
    return await how.change(Save(key, unlink=(other,)), where)


async def confirm_again(key: Key, /, *, where: Where = HERE, how: How = PLAINLY) -> int:
    """The value stays, its review date moves on, and the audit log says who vouched for it."""
    async with where.target.memory() as memory:
        [latest] = (await memory.history(key, where.named_scope, limit=1)).entries
    return await how.change(still_true(key, latest.revision, utc_now().date()), where)


async def hand_over(key: Key, person: str, /, *, where: Where = HERE, how: How = PLAINLY) -> int:
    """The owner is reminded when its review date comes or its source changes.

    Args:
        person: A name, a Slack id such as U012AB3CD, or me.
    """
    async with where.session() as (session, scope):
        owner = await session.people.owner_named(person, scope)
    return await how.change(Save(key, owner=owner), where)


async def promote(key: Key, /, *, where: Where = HERE, consent: Consent = ASK) -> int:
    """--project or --personal says where it is now. The original stays, and so do private sources.

    $ orgmem promote deploy_day --project platform
    """
    async with where.session() as (session, scope):
        if scope == ORG:
            raise UsageError("Say where the entry is now, with --project NAME or --personal.")
        return await decide(session, lambda: session.write.promote(key, scope), consent)


async def purge(
    key: Key,
    /,
    *,
    expect_revision: ExpectRevision = None,
    where: Where = HERE,
    consent: Consent = ASK,
) -> None:
    """It cannot be undone. An audit record stays, with neither key nor value."""
    check_can_confirm(consent.yes)
    async with where.session() as (session, scope):
        if not consent.yes:
            [latest] = await session.history.of(key, scope, limit=1)
            question = purge_question(Target.of(latest), await session.read.label(scope))
            tell(*draw_panel(question))
            await require_yes(f"{question.buttons[0].label}?")
            expect_revision = latest.revision if expect_revision is None else expect_revision
        receipt = await session.purge(
            key,
            scope,
            expect_revision=expect_revision,
            override_protection=consent.override_protection,
        )
    if consent.as_json:
        json_output.show_json(asdict(receipt))
    else:
        show(*draw_panel(purge_receipt(receipt)))


def _read_value(path: str) -> str:
    data = read_bytes(path, MAX_LINE_BYTES)
    if len(data) > MAX_LINE_BYTES:
        raise ValueTooLarge(
            f"That is over a megabyte, and a value holds {MAX_VALUE_BYTES:,} bytes."
        )
    try:
        return data.decode("utf-8" if path == "-" else "utf-8-sig")  # an editor's mark is no text
    except UnicodeDecodeError:
        raise InvalidInput("That value is not UTF-8 text. Save it as UTF-8.") from None


def _source(url: str) -> Source:
    if not url.lower().startswith(("http://", "https://")):
        raise UsageError("A --source is a URL that starts with https:// or http://.")
    return Source(kind=SourceKind.URL, reference=url, captured_at=utc_now())


def _review_date(text: str) -> date | Literal["never"]:
    return "never" if text.strip().lower() == "never" else days(text, ahead=True).first
