"""What memory holds now, on this machine or on a profile's server."""

import sys
from collections.abc import Iterator, Sequence
from typing import Annotated

from typer import Argument, Option

from orgmem.api.results import MAX_PAGE, AgentMemory, Listing, Match, Related, ScopeResult
from orgmem.cli import records
from orgmem.cli.drawing.entries import draw_entries, draw_entry, draw_listing, review_warning
from orgmem.cli.drawing.layout import dotted, quoted
from orgmem.cli.options import AsJson, Key, past_days
from orgmem.cli.targets import Target, Where
from orgmem.cli.terminal import Line, complain, dim, show, show_exactly, tell, yellow
from orgmem.domain.entries import Entry
from orgmem.domain.scopes import ScopeKind, ScopeLabel

Held = tuple[ScopeLabel, Match]


async def get(
    key: Key,
    where: Where,
    at: Annotated[
        str | None, Option(metavar="DATE", help="The value at the end of that day, in UTC.")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """Into a pipe or a file it prints the value alone, byte for byte, with no line break added.

    $ orgmem get treasury_wallet --at "14 March"
    """
    if at is not None:
        return await _get_past(key, at, where, as_json)
    if not (where.server or where.project_name or sys.stdout.isatty()):
        # A script's usual case needs the one entry, however many others there are.
        async with where.as_operator() as (session, scope):
            entry, label = await session.read.get(key, scope), await session.read.label(scope)
        _show_entry(entry, label, as_json)
        return 0
    async with where.memory() as memory:
        # A project reads org memory too, and the two may disagree.
        kind = where.scope_kind
        findings = await memory.get(key, None if kind is ScopeKind.PROJECT else kind)
    (label, match), *others = _asked_for_first(findings.best_first, where.named_scope)
    _show_entry(match.entry, label, as_json, match.related)
    tell(*_disagreements((label, match), others))
    return _report_unread(findings.scopes, where) if kind is ScopeKind.PROJECT else 0


async def list_entries(where: Where, as_json: AsJson = False) -> int:
    """In a bound repository it lists the org and the project, apart."""
    kinds = [where.named_scope] if where.named_scope else [ScopeKind.ORG, where.scope_kind]
    async with where.memory() as memory:
        listings = [await _whole_listing(memory, kind) for kind in dict.fromkeys(kinds)]
    if as_json:
        records.show_json([records.of_entry(e) for each in listings for e in each.entries])
    else:
        show(*_draw_listings(listings))
    return records.report_left_out([key for listing in listings for key in listing.unreadable])


async def search(
    words: Annotated[list[str], Argument(metavar="WORDS...", help="What to look for.")],
    target: Target,
    limit: Annotated[
        int,
        Option(
            "--limit",
            "-n",
            min=1,
            max=MAX_PAGE,
            metavar="N",
            help=f"How many to show, up to {MAX_PAGE}.",
        ),
    ] = 10,
    as_json: AsJson = False,
) -> int:
    """It covers the org, the project and your personal memory, best first, and forgives typos."""
    async with target.memory() as memory:
        findings = await memory.recall(" ".join(words), limit)
    found = findings.best_first
    if as_json:
        records.show_json([records.of_entry(match.entry) for _, match in found])
    elif found:
        remarks = [dotted(w.name, "review due" if m.review_due else None) for w, m in found]
        show(*draw_entries([match.entry for _, match in found], "where", remarks))
    else:
        places = " or ".join(scope.where.name for scope in findings.scopes if scope.where)
        show(f"Nothing matches in {places}.")
    return _report_unread(findings.scopes, target)


async def context(
    target: Target,
    words: Annotated[
        list[str] | None, Argument(metavar="[QUESTION]...", help="Guides what is chosen.")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """All of memory if it fits; otherwise rules, pinned entries and what the question needs."""
    async with target.memory() as memory:
        briefing = await memory.context(" ".join(words or ()))
    if as_json:
        records.show_json(briefing.model_dump(mode="json"))
    else:
        show_exactly(briefing.text + "\n")
    return _report_unread(briefing.scopes, target)


async def _get_past(key: str, day: str, where: Where, as_json: bool) -> int:
    moment = past_days(day).end
    only = None if where.project_name else ScopeKind.ORG
    async with where.memory() as memory:
        past = await memory.at(key, moment, where.named_scope or only)
    entry, stamp = past.entry, past.entry.stamp
    people = f"proposed by {stamp.proposed_by.label}, confirmed by {stamp.confirmed_by.label}"
    tell(dim(f"At the end of {moment:%Y-%m-%d}: revision {entry.revision}, {people}."))
    _show_entry(entry, past.where, as_json)
    return 0


def _show_entry(
    entry: Entry, where: ScopeLabel, as_json: bool, related: Sequence[Related] = ()
) -> None:
    if as_json:
        records.show_json(records.of_entry(entry))
    elif sys.stdout.isatty():
        links = (dim(f"{each.relation.replace('_', ' ')}: {each.key}") for each in related)
        show(*draw_entry(entry, where), *links)
    else:
        show_exactly(entry.value)
        tell(*review_warning(entry))


def _asked_for_first(found: list[Held], named: ScopeKind | None) -> list[Held]:
    """Where no value wins, `--project` means the project's."""
    if found[0][1].conflict == "wins":
        return found
    return sorted(found, key=lambda held: held[0].scope.kind is not named)


def _disagreements(shown: Held, others: Sequence[Held]) -> Iterator[Line]:
    where, match = shown
    for label, other in others:
        if other.entry.value != match.entry.value:
            wins = match.conflict == "wins"
            outcome = f"The one in {where.name} counts" if wins else "Neither overrides the other"
            yield yellow(f"! {other.entry.key} has another value in {label.name}. {outcome}.")
            yield from quoted(other.entry.value)


def _draw_listings(listings: Sequence[Listing]) -> Iterator[Line]:
    for listing in listings:
        if listing is not listings[0]:
            yield ""
        yield from draw_listing(listing.where, listing.usage, listing.entries)
    if not any(listing.entries or listing.unreadable for listing in listings):
        yield dim("Nothing is stored yet. Try orgmem chat, or orgmem set KEY VALUE.")


async def _whole_listing(memory: AgentMemory, kind: ScopeKind) -> Listing:
    page = await memory.list(kind, limit=MAX_PAGE)
    entries = list(page.entries)
    while page.next_cursor:
        page = await memory.list(kind, limit=MAX_PAGE, cursor=page.next_cursor)
        entries += page.entries
    return page.model_copy(update={"entries": tuple(entries)})


def _report_unread(scopes: Sequence[ScopeResult], target: Target) -> int:
    """A scope that could not be read must not pass for an empty one."""
    wanted = ScopeKind.PROJECT if target.project_name else None
    unread = [s for s in scopes if s.status == "failed" or (s.kind is wanted and not s.where)]
    for scope in unread:
        complain(f"This leaves out {scope.kind} memory. {scope.reason}")
    return 1 if unread else 0
