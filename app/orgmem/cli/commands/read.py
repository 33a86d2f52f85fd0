"""What memory holds now, on this machine or on a server."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from cyclopts import Parameter

from orgmem.api.results import MAX_PAGE, AgentMemory, Briefing, Findings, Listing
from orgmem.cli.commands.get import report_unread
from orgmem.cli.drawing import draw_heading, draw_panel, draw_rows
from orgmem.cli.json_output import of_entry, show_json
from orgmem.cli.options import HERE, USUAL, AsJson, Where, Which, number
from orgmem.cli.terminal import Line, complain, dim, show, show_exactly, warn
from orgmem.domain.damage import left_out
from orgmem.domain.records import utc_now
from orgmem.domain.scopes import ScopeKind
from orgmem.views.entries import entry_row
from orgmem.views.words import dotted


async def list_entries(*, where: Where = HERE, as_json: AsJson = False) -> int:
    """In a bound repository it lists the org and the project, apart."""
    kinds = [where.named_scope] if where.named_scope else [ScopeKind.ORG, where.scope_kind]
    async with where.target.memory() as memory:
        listings = [await _whole_listing(memory, kind) for kind in dict.fromkeys(kinds)]
    if as_json:
        show_json([of_entry(entry) for listing in listings for entry in listing.entries])
    else:
        show(*_draw_listings(listings))
    return report_damage([key for listing in listings for key in listing.unreadable])


async def search(
    *words: Annotated[str, Parameter(required=True)],
    limit: Annotated[int, number(1, MAX_PAGE)] = 10,
    which: Which = USUAL,
    as_json: AsJson = False,
) -> int:
    """It covers the org, the project and your personal memory, best first, and forgives typos.

    Args:
        words: What to look for.
        limit: How many to show, up to 200.
    """
    async with which.target.memory() as memory:
        findings = await memory.recall(" ".join(words), limit)
    found = findings.best_first
    if as_json:
        show_json([of_entry(match.entry) for _, match in found])
    elif found:
        rows = [entry_row(match.entry, utc_now().date()) for _, match in found]
        places = [dotted(at.name, *row.details) for (at, _), row in zip(found, rows, strict=True)]
        show(*draw_rows(rows, "where", places))
    else:
        searched = " or ".join(scope.where.name for scope in findings.scopes if scope.where)
        show(f"Nothing matches in {searched}.")
    return _report_gaps(findings, which)


async def whois(address: str, /, *, which: Which = USUAL, as_json: AsJson = False) -> int:
    """The verdict is known, former, look_alike, malformed or unknown.

    It exits 0 only for one that is known and carries no warning.

    $ orgmem whois "$RECIPIENT" && ./pay.sh "$RECIPIENT"

    Args:
        address: It may have a prefix such as arb1:. In a 0x address, letter case does not matter.
    """
    from orgmem.views.whois import whois_panel

    async with which.target.memory() as memory:
        answer = await memory.whois(address)
    if as_json:
        show_json(answer.model_dump(mode="json"))
    else:
        show(*draw_panel(whois_panel(answer.as_whois())))
    return 0 if answer.verdict == "known" and not answer.warnings else 1


async def context(
    *words: Annotated[str, Parameter(metavar="QUESTION")],
    which: Which = USUAL,
    as_json: AsJson = False,
) -> int:
    """All of memory if it fits; otherwise rules, pinned entries and what the question needs.

    Args:
        words: Guides what is chosen.
    """
    async with which.target.memory() as memory:
        briefing = await memory.context(" ".join(words))
    if as_json:
        show_json(briefing.model_dump(mode="json"))
    else:
        show_exactly(briefing.text + "\n")
    return _report_gaps(briefing, which)


def report_damage(keys: Sequence[str]) -> int:
    """The exit status, since a program must not take a short list for the whole."""
    if keys:
        complain(left_out(keys))
    return 1 if keys else 0


def _report_gaps(result: Findings | Briefing, which: Which) -> int:
    damaged = [key for scope in result.scopes for key in scope.unreadable]
    notice = (result.notice or "").replace(left_out(damaged), "").strip()  # said below
    warn(*filter(None, [notice]))
    return report_unread(result.scopes, which.target.project_name) | report_damage(damaged)


def _draw_listings(listings: Sequence[Listing]) -> Iterator[Line]:
    today = utc_now().date()
    for listing in listings:
        if listing is not listings[0]:
            yield ""
        yield draw_heading(listing.where.name, listing.usage, listing.where.standing_approval)
        yield from draw_rows([entry_row(entry, today) for entry in listing.entries])
    if not any(listing.entries or listing.unreadable for listing in listings):
        yield dim("Nothing is stored yet. Try orgmem chat, or orgmem set KEY VALUE.")


async def _whole_listing(memory: AgentMemory, kind: ScopeKind) -> Listing:
    page = await memory.list(kind, limit=MAX_PAGE)
    entries = list(page.entries)
    while page.next_cursor:
        page = await memory.list(kind, limit=MAX_PAGE, cursor=page.next_cursor)
        entries += page.entries
    return page.model_copy(update={"entries": tuple(entries)})
