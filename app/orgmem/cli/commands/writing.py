"""Changes to one entry. Each shows a card and asks, unless `--yes` is given."""

from dataclasses import dataclass, replace
from typing import Annotated

from typer import Argument, Option

from orgmem.cli.changing import change
from orgmem.cli.keyboard import MAX_LINE_BYTES, check_can_confirm, read_bytes
from orgmem.cli.options import Consent, ExpectRevision, Key, review_date
from orgmem.cli.targets import Where
from orgmem.cli.terminal import UsageError
from orgmem.domain.entries import MAX_VALUE_BYTES, Kind, Relation, Source, SourceKind
from orgmem.domain.errors import InvalidInput, ValueTooLarge
from orgmem.domain.records import utc_now
from orgmem.domain.requests import Delete, LinkTo, Restore, Save

Other = Annotated[str, Argument(metavar="OTHER", help="Another entry of the same scope.")]


@dataclass(frozen=True)
class Attributes:
    """What an entry has apart from its value. Whatever is left out stays as it is."""

    kind: Annotated[
        Kind | None,
        Option(metavar="|".join(Kind), case_sensitive=False, help="What sort of entry it is."),
    ] = None
    source: Annotated[
        list[str] | None, Option(metavar="URL", help="Where the value comes from. Repeatable.")
    ] = None
    review_on: Annotated[
        str | None, Option(metavar="DATE", help="When to check it again, or never.")
    ] = None
    pin: Annotated[bool | None, Option("--pin/--unpin", help="Put it in every prompt.")] = None
    protect: Annotated[
        bool | None, Option("--protect/--unprotect", help="Require a second person to change it.")
    ] = None
    override_org: Annotated[
        bool | None, Option(help="Let a project's value win over the org's.")
    ] = None
    expect_revision: ExpectRevision = None

    def of(self, key: str) -> Save:
        return Save(
            key,
            kind=self.kind,
            sources=tuple(map(_source, self.source or ())),
            pinned=self.pin,
            protected=self.protect,
            overrides_org=self.override_org,
            review_on=None if self.review_on is None else review_date(self.review_on),
            expect_revision=self.expect_revision,
        )


async def set_value(
    key: Key,
    attributes: Attributes,
    where: Where,
    consent: Consent,
    value: Annotated[
        str | None, Argument(metavar="[VALUE]", help="The text, or - for standard input.")
    ] = None,
    file: Annotated[str | None, Option(metavar="PATH", help="Take the value from a file.")] = None,
) -> int:
    """The value is stored byte for byte. With a profile it is only proposed, even with --yes.

    $ orgmem set main_chain Base
    $ orgmem set volume_query --file volume.sql --kind procedure --yes
    """
    if (value is None) == (file is None):
        raise UsageError("Give a value, - for standard input, or --file: just one of them.")
    check_can_confirm(consent.yes)
    if value is None or value == "-":
        value = _read_value("-" if file is None else file)
    return await change(replace(attributes.of(key), value=value), where, consent)


async def edit(key: Key, attributes: Attributes, where: Where, consent: Consent) -> int:
    """The value stays as it is; orgmem set changes that.

    $ orgmem edit payout_day --kind rule --review-on "in 3 months"
    """
    if replace(attributes, expect_revision=None) == Attributes():
        raise UsageError("Say what to change, as in --kind rule. See orgmem edit --help.")
    return await change(attributes.of(key), where, consent)


async def delete(
    key: Key, where: Where, consent: Consent, expect_revision: ExpectRevision = None
) -> int:
    """It frees a slot, and orgmem restore brings the entry back."""
    return await change(Delete(key, expect_revision), where, consent)


async def restore(
    key: Key,
    where: Where,
    consent: Consent,
    revision: Annotated[
        int | None, Option(min=1, metavar="N", help="Which one, as orgmem history numbers them.")
    ] = None,
    expect_revision: ExpectRevision = None,
) -> int:
    """By default what was deleted, or else the revision before the current one."""
    return await change(Restore(key, revision, expect_revision), where, consent)


async def rename(
    key: Key,
    new_key: Annotated[str, Argument(metavar="NEW_KEY", help="A key that is not in use.")],
    where: Where,
    consent: Consent,
) -> int:
    """Its history and its links go with it."""
    return await change(Save(key, rename_to=new_key), where, consent)


async def pin(key: Key, where: Where, consent: Consent) -> int:
    return await change(Save(key, pinned=True), where, consent)


async def unpin(key: Key, where: Where, consent: Consent) -> int:
    return await change(Save(key, pinned=False), where, consent)


async def protect(key: Key, where: Where, consent: Consent) -> int:
    return await change(Save(key, protected=True), where, consent)


async def unprotect(key: Key, where: Where, consent: Consent) -> int:
    """That is itself a change to a protected entry, so the operator needs --override-protection."""
    return await change(Save(key, protected=False), where, consent)


async def link(
    key: Key,
    other: Other,
    where: Where,
    consent: Consent,
    supersedes: Annotated[bool, Option("--supersedes", help="KEY takes OTHER's place.")] = False,
) -> int:
    relation = Relation.SUPERSEDES if supersedes else Relation.RELATED
    return await change(Save(key, link=(LinkTo(other, relation),)), where, consent)


async def unlink(key: Key, other: Other, where: Where, consent: Consent) -> int:
    return await change(Save(key, unlink=(other,)), where, consent)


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
