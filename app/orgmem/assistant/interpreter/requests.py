"""Messages that ask for something to be done to an entry, other than giving it a new value."""

import re
from dataclasses import replace
from datetime import timedelta

from orgmem.assistant import guidance, intents
from orgmem.assistant.intents import Intent
from orgmem.assistant.interpreter.inquiries import talk
from orgmem.assistant.interpreter.message import Message, Unclear, by_hand
from orgmem.assistant.interpreter.safeguards import barred
from orgmem.assistant.reader import edits
from orgmem.assistant.reader.facts import unquoted
from orgmem.assistant.reader.lexicon import ASPECTS, CHAIN_WORDS
from orgmem.assistant.reader.linker import Query, key_for, shape_of, terms_of
from orgmem.assistant.reader.reading import Role
from orgmem.assistant.replies import Choices, Text
from orgmem.domain.dates import find_span
from orgmem.domain.entries import Entry, Relation
from orgmem.domain.requests import Delete, LinkTo, Request, Restore, Save
from orgmem.domain.retirement import marked
from orgmem.domain.whois import Verdict

SWITCHES = {
    "pin": Save("", pinned=True),
    "unpin": Save("", pinned=False),
    "protect": Save("", protected=True),
    "unprotect": Save("", protected=False),
    "unremind": Save("", review_on="never"),
    "override": Save("", overrides_org=True),
    "unoverride": Save("", overrides_org=False),
}
_SURE_YES = 0.8  # a yes saves, so it needs better odds than an offer does
_ONLY_A_YES = {"ok", "okay", "yes", "yep", "yeah", "sure", "please", "pls", "save", "it", *",.!"}
_EVERY = {"all", "every", "everything"}
_REMINDED = re.compile(r"\b[Rr]emind (?!(?i:me|us|the|everyone|about)\b)@?(\w+(?: [A-Z]\w+)?)")
_LATER = {"In a month": 30, "In three months": 91, "In a year": 365}  # days


def link(key: str, other: str, verb: str) -> Save:
    if verb == "unlink":
        return Save(key, unlink=(other,))
    relation = Relation.SUPERSEDES if verb == "supersede" else Relation.RELATED
    return Save(key, link=(LinkTo(other, relation),))


async def yes_or_no(message: Message) -> Intent:
    yes, latest = message.reading.act == "yes", (await message.turn.own_past())[:1]
    if yes and message.reading.odds["yes"] < _SURE_YES and not message.words <= _ONLY_A_YES:
        return await talk(message)
    # With no card in question, it may be the answer to something that a model asked.
    return intents.Settle(yes, tentative=not (latest and latest[0].exchange.proposal_id))


async def button(message: Message) -> Intent:
    """These act with no card, so a reading of free text only ever offers them."""
    if (act := message.reading.act) != "team":
        text = "I can post in a channel when an address or a protected entry changes."
        label = "Follow changes here" if act == "follow" else "Stop following here"
        return intents.Say(Choices(text, guidance.options((label, act))))
    for past in (await message.turn.own_past())[:1]:
        if said := past.exchange.said:
            return intents.Say(Choices(f"I can ask: {said}", guidance.ask_the_team(said)))
    return intents.Say(Text("Say what to ask, as in: /memory ask who is our auditor?"))


async def remember_that(message: Message) -> Intent:
    latest = await message.turn.own_latest()
    is_waiting = latest and latest.exchange.proposal_id and latest.ending is None
    if is_waiting and message.words <= _ONLY_A_YES and not message.turn.forwarded:
        return intents.Settle(yes=True)  # "ok, save it", under a card
    return intents.RememberThat(message.name, message.person, tentative=True)


async def items(message: Message) -> Intent:
    """Adds to a list, or takes from one."""
    is_added = message.reading.act == "add"
    said = message.reading.all(Role.VALUE if is_added else Role.OLD)
    said = said if "and" in message.words else said[:1]
    item = ", ".join(re.sub(r"['’]s$", "", unquoted(each)) for each in said)
    if not item or (not is_added and len(item) > edits.SHORT_CHARS):
        return await (tend(message) if is_added else _remove_what_is_named(message))
    edit, is_chain = edits.added if is_added else edits.removed, set(terms_of(item)) & CHAIN_WORDS

    def fit(entry: Entry) -> float:
        if not is_added:
            return 0.5 if edit(entry.value, item) else 0
        if not edits.is_list(entry.value):
            return 0 if entry.key.endswith("s") else -1
        return 0.35 if is_chain and set(terms_of(entry.value[:200])) & CHAIN_WORDS else 0.15

    entry = await message.find(message.name, fit) if terms_of(message.name) else None
    if not is_added and not (entry and fit(entry)):
        message.is_guess = True
        holders = [each for each in await message.holders(item) if fit(each)]
        if (holders and message.words & _EVERY) or (len(holders) == 1 and not entry):
            together = (each for each in holders if each.scope == holders[0].scope)
            return intents.Edit(tuple(message.update(e, edit(e.value, item)) for e in together))
    entry = entry or await message.entry(message.name, "edit {}", fit)
    message.is_guess |= is_added and "\n" in entry.value  # a step may belong in the middle
    value = edit(entry.value, item) or (None if is_added else _less_the_one_in(item, entry))
    return intents.Edit((message.update(entry, value),))


async def _remove_what_is_named(message: Message) -> Intent:
    """Something is to go from a list: whichever of its items the message has, if only one."""
    names = message.reading.all(Role.NAME) or [""]
    entry = await message.entry(names[-1], "edit {}", lambda each: 0.15 * edits.is_list(each.value))
    message.is_guess = True
    return intents.Edit((message.update(entry, _less_the_one_in(message.gist, entry)),))


def _less_the_one_in(words: str, entry: Entry) -> str | None:
    named = [item for item in edits.items_in(entry.value) if item and edits.holds(words, item)]
    return edits.removed(entry.value, named[0]) if len(named) == 1 else None


async def delete(message: Message) -> Intent:
    names, requests = message.names, list[Request]()
    if {"from", "off"} & message.words and not {"memory", "channel"} & message.words:
        return await _remove_what_is_named(message)
    for name in names:
        entry = await message.entry(name, "delete {}")
        # In "Denver is over, erase that budget", the name alone does not say which budget.
        key = set(terms_of(entry.key))
        lacking = message.nouns - key - set(terms_of(entry.value[:400]))
        if lacking and name and not set(terms_of(name)) - ASPECTS and key - message.nouns - ASPECTS:
            entry = await message.entry(f"{' '.join(sorted(lacking))} {name}", "delete {}")
        # "Remove Bob" takes him off the list that names him, and leaves the list.
        is_item = name.casefold() in map(str.casefold, edits.items_in(entry.value))
        if is_item and edits.is_list(entry.value) and not {"entry", "that", "it"} & message.words:
            requests.append(message.update(entry, edits.removed(entry.value, name)))
        else:
            requests.append(Delete(entry.key, reason=message.reason))
    return intents.Edit(tuple(dict.fromkeys(requests)))


async def alarm(message: Message) -> Intent:
    """`the payout wallet was compromised`, or `don't pay 0x…`. It only ever offers to bar."""
    turn, report, entries = message.turn, message.gist[:200], list[Entry]()
    is_accused = message.is_told and message.reading.act == "alarm"  # by its words, not by odds
    if addresses := barred(message.reading) or turn.addresses:
        verdicts = [await turn.session.addresses.whois(each, turn.views) for each in addresses[:5]]
        whois, *others = [each for each in verdicts if not each.holders] or verdicts
        if all(holder.entry.value == holder.address for holder in whois.holders):
            report = report.replace(whois.address, "this address")  # or else it says which
        is_strange = whois.verdict in (Verdict.UNKNOWN, Verdict.LOOK_ALIKE)
        if others or not (whois.verdict is Verdict.KNOWN or (is_strange and is_accused)):
            return intents.Identify(turn.addresses)
        if is_strange:
            key = f"do_not_use_{whois.address[-6:]}"
            return intents.Remember((Save(key, whois.address, note=marked("", report)),))
        entries = [holder.entry for holder in whois.holders]
    elif re.search(r"\b(?:not|wasnt|isnt) (?!use|pay|send)|false alarm", message.reading.words):
        return await talk(message)
    entries = (
        entries or await turn.addresses_named(message.gist) or [await message.entry(message.name)]
    )
    marks = [(f"Mark {e.key}", f"note {e.key} {marked(e.note, report)}") for e in entries[:5]]
    keys = " and ".join(entry.key for entry in entries[:5])
    if entries[1:]:
        text = f"I still give out {keys}. Which should be marked as not to be used?"
        return intents.Say(Choices(text, guidance.options(*marks)))
    buttons = guidance.options(
        ("Mark it as not to be used", marks[0][1]),
        ("Replace it", f"edit {keys}"),
        ("Delete it", f"delete {keys}"),
    )
    return intents.Say(Choices(f"I still give out {keys}. What should happen to it?", buttons))


async def restore(message: Message) -> Intent:
    revision, key = message.reading.first(Role.VALUE), await message.key_even_if_deleted()
    number = int(revision) if revision.isdecimal() else None
    return intents.Edit((Restore(key, number, reason=message.reason),))


async def tend(message: Message) -> Intent:
    reading, act = message.reading, message.reading.act
    if switch := SWITCHES.get(act):
        matches = await message.turn.matches(Query.of(message.name))
        entries = [m.entry for m in matches if not m.missing and edits.is_exact(m.entry.value)]
        if not (entries and message.words & _EVERY):
            entries = [
                await message.entry(name, f"{act} {{}}", lambda _: 0.1) for name in message.names
            ]
        return intents.Edit(tuple(dict.fromkeys(replace(switch, key=e.key) for e in entries)))
    entry = await message.entry(message.names[0], "edit {}")
    other, note = unquoted(reading.first(Role.OTHER)), unquoted(reading.first(Role.NOTE))
    match act:
        case "promote":
            return intents.Promote(entry.key)
        case "owner" if message.person:
            return intents.HandOver(entry.key, message.person)
        case "cite" if url := reading.first(Role.VALUE):
            save = Save(entry.key, cite=(url,))
        case "rename" if other:
            save = Save(entry.key, rename_to=key_for(other))
        case "link" | "unlink" | "supersede" if other:
            save = link(entry.key, (await message.entry(other)).key, act)
        case "kind" | "note" if note or message.kind:
            save = Save(entry.key, note=note or None, kind=message.kind)
        case _:
            raise Unclear(by_hand(message.turn, entry))
    return intents.Edit((save,))


async def remind(message: Message) -> Intent:
    """On a date, or some time before the date that the entry itself holds."""
    today, when = message.turn.today, message.reading.first(Role.WHEN)
    entry = await message.entry(
        message.name, "get {}", lambda e: 0.3 * bool({"date", "month"} & shape_of(e).sorts)
    )
    lead, is_before, _ = re.split(r"(?i)( before| ahead of|$)", when, maxsplit=1)
    span = find_span(re.sub(r"(?i)^by ", "", lead), today, ahead=True)
    day = span.first if span else None
    if is_before:
        event = find_span(edits.date_in(entry.value), today, ahead=True)
        day = event.first - (day - today) if event and day else None
    if not day or day < today:
        later = ((at, f"review {entry.key} on {today + timedelta(n)}") for at, n in _LATER.items())
        text = f"When should {entry.key} come up for review? Pick a time, or give its date."
        raise Unclear(Choices(text, guidance.options(*later)))
    session, whom = message.turn.session, _REMINDED.search(message.gist)
    owner = session.actor if "me" in message.words else None
    if whom:
        owner = await session.people.owner_named(whom[1], entry.scope)
    return intents.Edit((Save(entry.key, review_on=day, owner=owner),))
