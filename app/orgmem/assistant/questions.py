"""Answers what memory can answer by itself."""

from collections.abc import Sequence
from contextlib import suppress
from math import ceil

from orgmem.assistant import intents
from orgmem.assistant.replies import (
    PREVIEW_CHARS,
    Audit,
    Export,
    History,
    Listing,
    Part,
    Review,
    Text,
    ValueAt,
)
from orgmem.assistant.turn import Turn
from orgmem.domain.errors import InvalidInput, NotStored
from orgmem.domain.policy import prevailing
from orgmem.domain.scopes import ORG
from orgmem.domain.snapshots import ScopeView
from orgmem.memory.history import AuditFilter
from orgmem.memory.read import Found

ENTRIES_PER_PAGE = 20
REVISIONS_SHOWN = 10

HELP = """\
Talk to me in plain words. Nothing is saved until you confirm it.
• Remember that our treasury wallet is 0x… (add "for me" or "for this channel" to say where)
• What's our treasury wallet? What was our treasury wallet on 14 March?
• Update our treasury wallet to 0x… Delete the old contract. Undo.
• Show me everything in memory. Who changed the treasury wallet? Show the audit log.

Or use commands:
• /remember TEXT
• /memory list, get KEY [at DATE], search WORDS, history KEY, audit [WHEN], review, export [FORMAT]
• /memory set KEY VALUE, delete KEY, restore KEY, rename KEY to NEW, review KEY on DATE, undo
• /memory pin, unpin, protect, unprotect, promote or override KEY, link KEY to KEY
• In Slack, /memory connect, tokens and revoke are for coding agents, and the Home tab has more."""


async def answer(turn: Turn, question: intents.Question) -> Sequence[Part]:
    """Raises `NotStored` if the question is about a key that no scope here has."""
    match question:
        case intents.Get(keys):
            return [part for key in keys for part in await _values(turn, key)]
        case intents.GetAt():
            return await _values_at(turn, question)
        case intents.ShowHistory(key):
            return await _histories(turn, key)
        case intents.ShowAudit():
            return await _audit(turn, question)
        case intents.ShowAll():
            return _listings(turn, question)
        case intents.Search(query):
            return await _search(turn, query)
        case intents.ShowReview():
            return [await _review(turn, view) for view in _worth_showing(turn, question)]
        case intents.SendFile(file_format):
            return [Export(view.where, file_format) for view in _worth_showing(turn, question)]
        case intents.Help():
            return [Text(HELP)]


def _worth_showing(turn: Turn, question: intents.Question) -> list[ScopeView]:
    views = turn.views_of(question.scope)
    return [view for view in views if view.entries or view is views[0]]


async def _values(turn: Turn, key: str) -> list[Part]:
    try:
        found = await turn.session.read.find(key, turn.views)
    except NotStored:
        raise turn.not_stored(key) from None
    return [*disagreement(found), *(turn.recalled(each.entry) for each in found)]


def disagreement(found: Sequence[Found]) -> list[Text]:
    """Says so if the scopes that hold one key give it different values."""
    if len({each.entry.value for each in found}) == 1:
        return []
    winner = prevailing([each.entry for each in found])
    places = " and ".join(each.where.name for each in found)
    text = f"{found[0].entry.key} has different values in {places}."
    for each in found:
        if each.entry is winner:
            why = "it is protected" if winner.scope == ORG else "its override was confirmed"
            return [Text(f"{text} The one in {each.where.name} counts, because {why}.")]
    return [Text(f"{text} Neither overrides the other.")]


async def _values_at(turn: Turn, question: intents.GetAt) -> list[Part]:
    key, day = question.key, min(question.span.last, turn.today)
    if question.span.first > turn.today:
        raise InvalidInput(f"{question.span.first} is in the future.")
    parts: list[Part] = []
    for view in turn.views:
        with suppress(NotStored):
            entry = await turn.session.history.at(key, question.span.end, view.where.scope)
            parts.append(ValueAt(entry, view.where, day))
    if parts:
        return parts
    absent = f"{key} was not stored in {turn.looked_in} at the end of {day}."
    if not turn.holder(key):
        raise NotStored(absent)
    return [Text(absent)]


async def _histories(turn: Turn, key: str) -> list[Part]:
    parts: list[Part] = []
    for view in turn.views:
        with suppress(NotStored):
            revisions = await turn.session.history.of(key, view.where.scope, limit=REVISIONS_SHOWN)
            parts.append(History(view.where, tuple(revisions)))
            if (count := revisions[0].revision) > REVISIONS_SHOWN:
                parts.append(Text(f"These are the latest {REVISIONS_SHOWN} of {count:,} changes."))
    if not parts:
        raise turn.not_stored(key)
    return parts


async def _audit(turn: Turn, question: intents.ShowAudit) -> list[Part]:
    span, parts = question.span, list[Part]()
    only = AuditFilter(since=span.start, until=span.end) if span else AuditFilter()
    days = f" {span.first}..{span.last}" if span else ""
    for view in turn.views_of(question.scope):
        scope = view.where.scope
        page = await turn.session.history.audit(scope, only, cursor=question.cursor)
        more = None if page.cursor is None else f"audit {scope.kind} before {page.cursor}{days}"
        if page.lines or not parts:
            parts.append(Audit(page, more))
    return parts


def _listings(turn: Turn, question: intents.ShowAll) -> list[Part]:
    listings = []
    for view in _worth_showing(turn, question):
        pages = ceil(len(view.entries) / ENTRIES_PER_PAGE) or 1
        page = min(question.page, pages)
        entries = view.entries[(page - 1) * ENTRIES_PER_PAGE : page * ENTRIES_PER_PAGE]
        more = f"list {view.where.scope.kind} {page + 1}" if page < pages else None
        listings.append(Listing(view.where, entries, view.usage, page, pages, more))
    notes = [
        Text(f"These entries of {view.where.name} are damaged and cannot be read: {keys}.")
        for view in turn.views_of(question.scope)
        if (keys := ", ".join(sorted(view.snapshot.unreadable)))
    ]
    if any(len(entry.value) > PREVIEW_CHARS for each in listings for entry in each.entries):
        notes.append(Text("For a whole value, ask for it by name. /memory export gives a file."))
    return [*listings, *notes]


async def _search(turn: Turn, query: str) -> list[Part]:
    found = await turn.session.read.search(query, views=turn.views)
    listings: list[Part] = [
        Listing(view.where, entries, view.usage)
        for view in turn.views
        if (entries := tuple(each.entry for each in found if each.where == view.where))
    ]
    return listings or [Text(f"Nothing in {turn.looked_in} matches that.")]


async def _review(turn: Turn, view: ScopeView) -> Review:
    review = await turn.session.read.review(view.where.scope)
    findings = tuple(finding.message for finding in review.findings)
    return Review(view.where, view.usage, findings, review.not_checked)
