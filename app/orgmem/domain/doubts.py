"""What memory says against an address that it holds. A mark bars it; a doubt only warns."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from itertools import islice

from orgmem.domain.addresses import addresses_in, identity
from orgmem.domain.chains import (
    Chain,
    chain_named,
    chains_in,
    chains_ruled_out,
    chains_stated,
    split_chain,
)
from orgmem.domain.dates import find_span
from orgmem.domain.entries import Action, Content, Entry
from orgmem.domain.errors import InvalidInput
from orgmem.domain.patterns import pattern
from orgmem.domain.policy import overrides
from orgmem.domain.proposals import Proposal
from orgmem.domain.retirement import (
    bar_in,
    is_danger,
    lines_that_may_bar,
    retirement,
    said_of,
    singled_out,
)
from orgmem.domain.scopes import ORG, Scope
from orgmem.domain.snapshots import Snapshot, kept_while_alive
from orgmem.domain.whois import Holder, Holding, Listed

_PREFIX = pattern(r"(?<![\w-])([\w-]{1,30}(?::\d{1,18})?):\Z")
_PREFIX_CHARS = 50
_STARTING = pattern(
    r"(?i)\b(?:start(?:s|ing)?|from|as of|effective|after|not (?:before|until)) (.{3,30})"
)
_BRIDGED_FROM = pattern(r"\bfrom (?:\w+ ){1,2}(?=(?:over )?to \w)")
_HALF_A_YEAR = 183
MOST_HOLDERS = 20  # of one address, that are read for a mark
_MOST_STALE = 5  # named for one entry
_NEARBY_CHARS = 200

Snapshots = Mapping[Scope, Snapshot]


@kept_while_alive
def addresses_of(content: Content) -> dict[str, str]:
    return addresses_in(content.value)


# Marks


def marks_on(content: Content, address: str) -> Iterator[str]:
    """The sentences that say that its own entry bars it."""
    key = content.key
    if (note := _note_on(content, address)) and (words := bar_in(note)):
        yield f"The note of {key} says “{words}”."
    if words := next(filter(None, map(bar_in, said_of(address, content.value))), ""):
        yield f"The value of {key} says “{words}”."
    if is_danger(key) and bar_in(key):
        yield f"It is stored as {key}."


def _note_on(content: Content, address: str) -> str:
    """A note that bars some of its entry's addresses says nothing of the others."""
    named = singled_out(content)
    return content.note if not named or identity(address) in named else ""


@kept_while_alive
def maybe_marked(entry: Entry) -> Collection[str]:
    """The few of its addresses, if any, that are worth asking `marks_on` about."""
    is_said_of_all = lines_that_may_bar(f"{entry.key}\n{entry.note}")
    return addresses_in(entry.value if is_said_of_all else lines_that_may_bar(entry.value))


def marks(name: str, holders: Sequence[Entry], snapshots: Snapshots) -> list[Listed]:
    """Why an address that these entries hold is not to be used, if it is not."""
    found = [(entry, m) for entry in holders for m in marks_on(entry, addresses_of(entry)[name])]
    outranked = [(entry, _outranked(entry, name, snapshots)) for entry in holders]
    if all(why for _, why in outranked):  # or else another entry still vouches for it
        found += outranked
    return [Listed(key=entry.key, mark=mark) for entry, mark in found]


def all_marked(
    held: Sequence[tuple[Entry, Iterable[str]]], snapshots: Snapshots
) -> dict[str, Listed]:
    """`held` is every entry, with its addresses. Only those that may be marked are read about."""
    suspects: set[str] = set()
    for entry, names in held:
        if names:
            may_be_outranked = _successor(entry, snapshots) or _in_org(entry, snapshots)
            suspects.update(names if may_be_outranked else maybe_marked(entry))
    holders = defaultdict(list)
    for entry, names in held:
        for name in suspects.intersection(names):
            holders[name].append(entry)
    return {n: found[0] for n, each in holders.items() if (found := marks(n, each, snapshots))}


def _outranked(entry: Entry, name: str, snapshots: Snapshots) -> str:
    if successor := _successor(entry, snapshots):
        return f"{entry.key} is superseded by {successor.key}."
    theirs = _in_org(entry, snapshots)
    if theirs and theirs.protected and name not in addresses_of(theirs):
        return f"{entry.key} is protected in org memory, and does not hold this address there."
    return ""


def _successor(entry: Entry, snapshots: Snapshots) -> Entry | None:
    return _successors_in(snapshots[entry.scope]).get(entry.id)


@kept_while_alive
def _successors_in(snapshot: Snapshot) -> dict[str, Entry]:
    return {id_: entry for entry in snapshot.with_links for id_ in entry.superseded_ids}


def _in_org(entry: Entry, snapshots: Snapshots) -> Entry | None:
    """The org's entry under the key of a project's or a personal one, unless that overrides it."""
    org = snapshots.get(ORG) if entry.scope != ORG else None
    theirs = org.by_key.get(entry.key) if org else None
    return theirs if theirs and not overrides(entry, theirs) else None


# Doubts


def in_memory(
    known: Sequence[Holder], former: Sequence[Holder], snapshots: Snapshots
) -> Iterator[str]:
    for entry, address in ((holder.entry, holder.address) for holder in known):
        said = {
            "note": [_note_on(entry, address)],
            "name": [entry.key],
            "value": said_of(address, entry.value),
        }
        for part, texts in said.items():
            if words := next(filter(None, map(retirement, texts)), ""):
                yield f"The {part} of {entry.key} says “{words}”."
        theirs = _in_org(entry, snapshots)
        if theirs and identity(address) not in addresses_of(theirs):
            yield f"In org memory, {entry.key} does not hold this address."
    for holder in former:
        if holder.ended and not _stays_in_use(holder.ended, [h.entry for h in known]):
            yield f"It was {how_retired(holder.ended)}"


def stale_in(
    entry: Entry, holders: Mapping[str, Sequence[Entry]], endings: Mapping[str, Sequence[Entry]]
) -> Iterator[str]:
    """Of its addresses that other entries mark, or gave up. Both mappings are by identity."""
    said = (
        f"{address} in {entry.key} {why}"
        for name, address in addresses_of(entry).items()
        if (why := _why_stale(entry, name, holders.get(name) or [entry], endings.get(name, ())))
    )
    return islice(said, _MOST_STALE)


def _why_stale(entry: Entry, name: str, holders: Sequence[Entry], endings: Iterable[Entry]) -> str:
    others = (e for e in holders[:MOST_HOLDERS] if e.id != entry.id and name in maybe_marked(e))
    if mark := next((m for e in others for m in marks_on(e, addresses_of(e)[name])), ""):
        return f"is marked as not to be used. {mark}"
    ended = next((each for each in endings if not _stays_in_use(each, holders)), None)
    return f"was {how_retired(ended)}" if ended else ""


def not_yet(known: Sequence[Holder], today: date) -> Iterator[str]:
    for entry in (holder.entry for holder in known):
        if (day := starts_on(entry.note, entry.value_stamp.at.date())) and day > today:
            yield f"The note of {entry.key} says that it starts on {day}."


def starts_on(note: str, written_on: date) -> date | None:
    """By "starting 1 February". With no year, a day that is over half a year off has passed."""
    for phrase in _STARTING.findall(note):
        for text in (" ".join(phrase.split()[:size]) for size in (4, 3, 2, 1)):
            with suppress(InvalidInput):  # such as 31 February
                if span := find_span(text.rstrip(",."), written_on, ahead=True):
                    is_near = (span.first - written_on).days < _HALF_A_YEAR
                    return span.first if is_near or str(span.first.year) in text else None
    return None


def about_likeness(holder: Holder, held: Iterable[Holding]) -> list[str]:
    """To an older entry's address, unless a link tells the two apart."""
    entry = holder.entry
    return [
        f"It looks like an address in {other.key}, which was saved first."
        for each in held
        for other in each.resembled_in
        if other.value_stamp.at < entry.value_stamp.at and not other.is_linked_with(entry)
    ][:1]


def awaiting_approval(known: Sequence[Holder], waiting: Iterable[Proposal]) -> Iterator[str]:
    """A report that an address was hacked cannot wait until a second person has agreed."""
    ids, name = {holder.entry.id for holder in known}, identity(known[0].address)
    for proposal in waiting:
        for change in proposal.changes:
            if change.entry_id not in ids or not change.current:
                continue
            kept = change.action is not Action.DELETE and addresses_in(change.after.value).get(name)
            if not kept or any(marks_on(change.after, kept)):
                what = "marked as not to be used in" if kept else "taken out of"
                who, key = proposal.proposer.label, change.current.key
                yield f"{who} asked for it to be {what} {key}, and that waits for approval."


def about_question(known: Sequence[Holder], said: str, named: Iterable[Entry]) -> Iterator[str]:
    """Where the asker takes it for another entry's, or for one on another chain."""
    address = known[0].address
    named = [entry for entry in named if addresses_of(entry)]
    if named and not any(identity(address) in addresses_of(entry) for entry in named):
        yield f"You asked about {named[0].key}, which does not hold this address."
    for chain in _chains_asked(address, said):
        stored = dict.fromkeys(c for each in known for c in chains_of(each.entry, each.address))
        if stored and chain not in stored:
            names = " and ".join(each.name for each in stored)
            yield f"It is stored for {names}, and you asked about {chain.name}."
        elif barring := [h.entry for h in known if chain in chains_ruled_out(h.entry.note)]:
            yield f"The note of {barring[0].key} rules out {chain.name}."


def is_vouched_for(entry: Entry) -> bool:
    """As "Still true" leaves it."""
    return bool(entry.value_set and entry.review_on)


def how_retired(ended: Entry) -> str:
    what = f"deleted with {ended.key}" if ended.deleted else f"replaced in {ended.key}"
    why = f" The reason given: {ended.reason}" if ended.reason else ""
    return f"retired: {what} on {ended.stamp.at:%Y-%m-%d} by {ended.stamp.who}.{why}"


def _stays_in_use(ended: Entry, holders: Sequence[Entry]) -> bool:
    """It was taken back or vouched for since, or what went was a spare copy or a mistake."""
    is_unexplained = not (ended.reason or retirement(ended.note) or retirement(ended.key))
    return any(
        entry.id == ended.id
        or (is_vouched_for(entry) and entry.stamp.at >= ended.stamp.at)
        or (
            is_unexplained
            and entry.value_stamp.at <= ended.stamp.at
            and (
                entry.value == ended.value
                if ended.deleted
                else ended.stamp.action is Action.RESTORE
            )
        )
        for entry in holders
    )


def chains_of(entry: Content, address: str) -> list[Chain]:
    """Those that its prefix, its key, its note or the words beside it give."""
    named = (_chain_before(address, entry.value), split_chain(entry.key)[1])
    stated = map(chains_stated, (entry.note, *said_of(address, entry.value)))
    return [*filter(None, named), *(each for chains in stated for each in chains)]


def _chains_asked(address: str, text: str) -> list[Chain]:
    """By its prefix, or else every one that is named near it."""
    if prefixed := _chain_before(address, text):
        return [prefixed]
    before, _, after = text.lower().partition(address.lower())
    nearby = f"{before[-_NEARBY_CHARS:]}, {after[:_NEARBY_CHARS]}"
    ends = _BRIDGED_FROM.sub("", nearby)
    return list(dict.fromkeys((*chains_stated(ends, coins=True), *chains_in(ends).values())))


def _chain_before(address: str, text: str) -> Chain | None:
    start = max(text.lower().find(address.lower()), 0)
    prefix = _PREFIX.search(text[max(start - _PREFIX_CHARS, 0) : start])
    return chain_named(prefix[1]) if prefix else None
