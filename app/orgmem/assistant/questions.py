"""Answers what memory can answer by itself."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import ceil

from orgmem.assistant import guidance, intents
from orgmem.assistant.reader.lexicon import VAGUE
from orgmem.assistant.reader.linker import Query, key_for, sole_answer, terms_of
from orgmem.assistant.replies import (
    Answer,
    Audit,
    Choices,
    Export,
    History,
    Listing,
    Part,
    Recalled,
    Review,
    Text,
    ValueAt,
    command_in,
)
from orgmem.assistant.turn import Turn
from orgmem.domain.cards import Card
from orgmem.domain.dates import Span
from orgmem.domain.entries import Entry, Kind
from orgmem.domain.errors import InvalidInput, NotStored, Renamed
from orgmem.domain.policy import prevailing
from orgmem.domain.scopes import ORG
from orgmem.domain.snapshots import ScopeView
from orgmem.domain.whois import Verdict, Whois
from orgmem.memory.history import AuditFilter
from orgmem.memory.read import Found
from orgmem.views.review import review_panels

ENTRIES_PER_PAGE = 20
REVISIONS_SHOWN = 10
MAX_CLOSEST = 3
MAX_ADDRESSES = 20  # that one message has checked
MAX_ON_A_TOPIC = 40
_FILTERS: dict[str, Callable[[Entry], bool]] = {
    "pinned": lambda entry: entry.pinned,
    "protected": lambda entry: entry.protected,
    "unprotected": lambda entry: not entry.protected,
    # An entry that states one need not be labelled so.
    "rules": lambda entry: entry.kind is Kind.RULE or "rule" in entry.key,
}
_PAYER = re.compile(r"(?i)\b(?:from|out of) (?:(?:[\w-]+ ){1,4}?(?:to|at|for) |.*)")
_CLOSE = 0.17  # the least score of an entry that is worth showing
_MEANT = 0.35  # a cosine at which meaning alone makes an entry relevant
_WHOLE_CHARS = 1_000  # a longer value that is merely close is shown on request


async def answer(turn: Turn, question: intents.Question) -> Sequence[Part]:  # noqa: C901
    """Raises `NotStored` if the question is about a key that no memory here has."""
    match question:
        case intents.Get(keys):
            return [part for key in keys for part in await _values(turn, key)]
        case intents.Closest():
            return await _closest(turn, question)
        case intents.GetAt():
            return await _values_at(turn, question)
        case intents.Identify(addresses):
            return await _identified(turn, addresses)
        case intents.ShowHistory(key):
            return await _histories(turn, key)
        case intents.ShowAudit():
            return await _audit(turn, question)
        case intents.ShowAll():
            return _listings(turn, question)
        case intents.ShowTopic(topic):
            return await _topic(turn, topic)
        case intents.Search(query):
            return await _search(turn, query)
        case intents.ShowReview():
            scopes = [view.where.scope for view in _worth_showing(turn, question)]
            return [Review(tuple(await review_panels(turn.session, scope))) for scope in scopes]
        case intents.SendFile():
            return [_export(view, question) for view in _worth_showing(turn, question)]
        case intents.ShowReminders():
            return [_reminders(turn)]
        case intents.Introduce():
            return _introduction(turn)
        case intents.Say(part):
            return [part]


def _worth_showing(turn: Turn, question: intents.Question) -> list[ScopeView]:
    views = turn.views_of(question.scope)
    return [view for view in views if view.snapshot.by_key or view is views[0]]


async def _values(turn: Turn, key: str) -> list[Part]:
    try:
        found = await turn.session.read.find(key, turn.views)
    except Renamed:
        raise
    except NotStored:
        raise await turn.not_stored(key) from None
    return [*disagreement(found), *(turn.recalled(each.entry) for each in found)]


async def _identified(turn: Turn, addresses: Sequence[str]) -> list[Part]:
    payee = _PAYER.sub(" ", turn.text[:300].replace(addresses[0], " "))
    named = [] if addresses[1:] else await turn.addresses_named(payee)
    whois = partial(turn.session.addresses.whois, said=turn.text, named=named)
    verdicts = [await whois(address) for address in addresses[:MAX_ADDRESSES]]
    if named and verdicts[0].verdict is Verdict.UNKNOWN:
        return [*verdicts, Text(f"⚠ You asked about {named[0].key}, which holds another address.")]
    return [*verdicts, *_unchecked(addresses[MAX_ADDRESSES:])]


async def address_warnings(turn: Turn, parts: Sequence[Part]) -> list[Part]:
    """For each address in the message that is not to be paid, whatever the message was read as."""
    cards = [part for part in parts if isinstance(part, Card)]  # which have their own warnings
    sides = [side for card in cards for c in card.proposal.changes for side in (c.before, c.after)]
    covered = "\n".join(side.value for side in sides if side)
    if any(isinstance(part, Whois) for part in parts):
        return []
    addresses = [address for address in turn.addresses if address not in covered]
    warnings: list[Part] = []
    for address in addresses[:MAX_ADDRESSES]:
        whois = await turn.session.addresses.whois(address, said=turn.text)
        if whois.warnings or whois.verdict not in (Verdict.KNOWN, Verdict.UNKNOWN):
            warnings.append(whois)
    return [*warnings, *_unchecked(addresses[MAX_ADDRESSES:])]


async def retired_within(turn: Turn, parts: Sequence[Part]) -> list[Part]:
    """A value that is shown may still hold an address that another entry has retired or marks."""
    shown = [part.entry for part in parts if isinstance(part, Recalled)]
    shown += (used.entry for part in parts if isinstance(part, Answer) for used in part.used)
    found = await turn.session.read.warnings(shown, turn.views) if shown else {}
    return [Text(f"⚠ {warning}") for warnings in found.values() for warning in warnings]


def _unchecked(addresses: Sequence[str]) -> list[Part]:
    text = f"⚠ I did not check the last {len(addresses):,} of those addresses. Ask again for them."
    return [Text(text)] if addresses else []


async def _closest(turn: Turn, question: intents.Closest) -> list[Part]:
    query = question.query
    match = sole_answer(await turn.matches(query))
    if match and not (question.otherwise or match.unanswered or match.spare):
        keys = (match.entry.key, *await _rested_on(turn, match.entry))
        return [part for key in keys for part in await _values(turn, key)]
    matches = await turn.matches(query, turn.text)
    least = max(_CLOSE, matches[0].score / 3) if matches else 0
    close = [match for match in matches if match.score >= least][:MAX_CLOSEST]
    if question.otherwise and not any(match.is_named or match.nearness > _MEANT for match in close):
        return [question.otherwise]
    shown = [m.entry for m in close if m.may_be_shown and len(m.entry.value) <= _WHOLE_CHARS]
    if close and close[0].may_be_shown and not close[0].missing and close[0].entry not in shown:
        shown.insert(0, close[0].entry)
    more = [match.entry.key for match in close if match.entry not in shown]
    buttons = guidance.options(*((f"Show {key}", f"get {key}") for key in more))
    buttons += guidance.ask_the_team(turn.text) + question.buttons
    notice = turn.session.read.search_notice
    notes = [Text(notice)] if notice else []
    key = key_for(query.name)
    is_absent = key and question.is_plain and all(match.is_something_else for match in close)
    absence = f"{key} is not stored in {turn.looked_in}." if is_absent else None
    if shown:
        lead = Text(
            f"{absence or f'No entry in {turn.looked_in} answers that exactly.'} The closest:"
        )
        values = (replace(turn.recalled(entry), is_closest=True) for entry in shown)
        also = f"Also close: {', '.join(more)}." if more else "Not what you need?"
        return [lead, *values, *notes, Choices(also, buttons)]
    text = absence or f"No entry in {turn.looked_in} answers that."
    return [Choices(f"{text} The closest: {', '.join(more)}." if more else text, buttons), *notes]


async def _rested_on(turn: Turn, entry: Entry) -> list[str]:
    """A definition comes with the entries that it speaks of."""
    matches = await turn.matches(Query.of(entry.value[:300])) if "_definition" in entry.key else []
    keys = [match.entry.key for match in matches if match.is_named and not match.spare]
    return [key for key in keys if key != entry.key][:MAX_CLOSEST]


def _reminders(turn: Turn) -> Text:
    dated = sorted(
        (e.review_on, e.key, e.owned_by.name) for v in turn.views for e in v.snapshot.dated
    )
    lines = [f"• {day}: {key}, to {owner}" for day, key, owner in dated[:ENTRIES_PER_PAGE]]
    none = 'No reminder is set. Say, for one: "remind me a month before the lease ends".'
    return Text("\n".join(["The next reminders:", *lines]) if lines else none)


def disagreement(found: Sequence[Found]) -> list[Text]:
    """Says so if the scopes that hold one key give it different values."""
    if len({each.entry.value for each in found}) < 2:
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
            found = await turn.session.history.of(key, view.where.scope, limit=REVISIONS_SHOWN + 1)
            link_keys = await turn.session.read.link_keys(*found)
            parts.append(History(view.where, tuple(found), link_keys))
    if not parts:
        raise await turn.not_stored(key)
    return parts


async def _audit(turn: Turn, question: intents.ShowAudit) -> list[Part]:
    span, person, parts = question.span, question.person, list[Part]()
    if person and person.lower() in ("i", "me"):
        person = turn.session.actor.id
    only = replace(_during(span), person=person, key=question.key)
    days = f"{span.first}..{span.last}" if span else None
    filters = [question.key, person and f"by {person}", days]
    for view in turn.views_of(question.scope):
        scope = view.where.scope
        with suppress(NotStored):
            page = await turn.session.history.audit(scope, only, cursor=question.cursor)
            more = command_in(view.where, "audit", f"before {page.cursor}", *filter(None, filters))
            if page.lines or not parts:
                parts.append(Audit(page, None if page.cursor is None else more))
    if not parts:
        raise await turn.not_stored(str(question.key))
    return [Text(f"Only the changes to {question.key}:"), *parts] if question.key else parts


def _during(span: Span | None) -> AuditFilter:
    return AuditFilter(since=span.start, until=span.end) if span else AuditFilter()


def _export(view: ScopeView, wanted: intents.SendFile) -> Export:
    if wanted.is_audit:
        return Export(view.where, "csv", audit=_during(wanted.span))
    return Export(view.where, wanted.format, as_of=wanted.span.end if wanted.span else None)


def _listings(turn: Turn, question: intents.ShowAll) -> list[Part]:
    listings = []
    for view in _worth_showing(turn, question):
        pages = ceil(len(view.entries) / ENTRIES_PER_PAGE) or 1
        page = min(question.page, pages)
        entries = view.entries[(page - 1) * ENTRIES_PER_PAGE : page * ENTRIES_PER_PAGE]
        more = command_in(view.where, "list", str(page + 1)) if page < pages else None
        listings.append(Listing(view.where, entries, view.usage, page, pages, more))
    notes = [
        Text(f"These entries of {view.where.name} are damaged and cannot be read: {keys}.")
        for view in turn.views_of(question.scope)
        if (keys := ", ".join(sorted(view.snapshot.unreadable)))
    ]
    return [*listings, *notes]


async def _topic(turn: Turn, topic: str) -> list[Part]:
    words = re.findall(r"\S+", topic[:300].lower())
    wanted = {word: _FILTERS[word] for word in words if word in _FILTERS}
    subject = " ".join(word for word in words if word not in wanted)
    if wanted and not set(terms_of(subject)) - VAGUE:
        entries = [entry for view in turn.views for entry in view.snapshot.entries]
        unused = list[str]()
    else:
        entries, unused = await _entries_about(turn, subject)
    kept = [entry for entry in entries if all(passes(entry) for passes in wanted.values())]
    if listed := _listed(turn, kept):
        return [*map(guidance.not_used, unused), *listed]
    if wanted and not turn.named(topic):
        return [Text(f"I found no {topic} in {turn.looked_in}.")]
    return await _closest(turn, intents.Closest(Query.of(topic)))


async def _entries_about(turn: Turn, subject: str) -> tuple[list[Entry], list[str]]:
    """With the words of it that none of them accounts for."""
    matches = [
        match
        for part in re.split(r",? (?:and|or) |, ", subject)[:MAX_CLOSEST]
        for match in await turn.matches(Query.of(part), part)
        if not match.missing
        or (match.may_be_shown and (match.missing == match.hinted or match.nearness > _MEANT))
    ]
    is_a_name = len(terms_of(subject)) < 3 and len(matches) <= MAX_ON_A_TOPIC
    named = await turn.session.people.mentions(subject, turn.views) if is_a_name else []
    unused = [
        w for w in subject.split() if all(m.missing.intersection(terms_of(w)) for m in matches)
    ]
    return [*(m.entry for m in matches), *(entry for _, entry in named)], [] if named else unused


async def _search(turn: Turn, query: str) -> list[Part]:
    found = await turn.session.read.search(query, views=turn.views)
    listings = _listed(turn, [each.entry for each in found])
    notice = turn.session.read.search_notice
    nothing = Text(f"Nothing in {turn.looked_in} matches that.")
    return [*(listings or [nothing]), *([Text(notice)] if notice else [])]


def _introduction(turn: Turn) -> list[Part]:
    """Pinned entries and rules first, then the newest."""
    entries = [entry for view in turn.views for entry in view.entries]
    entries.sort(key=lambda e: (e.pinned, e.kind is not Kind.FACT, e.stamp.at), reverse=True)
    lead = [Text("Welcome! Start with these, and ask me about anything else.")] if entries else []
    return [*lead, *_listed(turn, entries[: ENTRIES_PER_PAGE // 2]), guidance.GREETING]


def _listed(turn: Turn, entries: Sequence[Entry]) -> list[Part]:
    distinct = list({entry.id: entry for entry in entries}.values())
    shown = distinct[:MAX_ON_A_TOPIC]
    listings: list[Part] = [
        Listing(view.where, held, view.usage)
        for view in turn.views
        if (held := tuple(view.shown(e) for e in shown if e.scope == view.where.scope))
    ]
    if len(distinct) > len(shown):
        listings.append(Text(f"These are the best {len(shown)} matches, and there are more."))
    return listings
