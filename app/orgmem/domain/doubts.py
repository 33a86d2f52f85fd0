"""What memory says against an address that it holds. A mark bars it; a doubt only warns."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from orgmem.domain.addresses import addresses_in, identity
from orgmem.domain.chains import Chain, chain_named, chains_in, split_chain
from orgmem.domain.entries import Action, Content, Entry
from orgmem.domain.patterns import pattern
from orgmem.domain.policy import overrides
from orgmem.domain.proposals import Proposal
from orgmem.domain.retirement import bar_in, is_danger, lines_that_may_bar, retirement, said_of
from orgmem.domain.scopes import ORG, Scope
from orgmem.domain.snapshots import Snapshot, kept_while_alive
from orgmem.domain.whois import Holder, Holding, Listed

_PREFIX = pattern(r"(?<![\w-])([\w-]{1,30}(?::\d{1,18})?):\Z")
_PREFIX_CHARS = 50
_ON = pattern(r"(?i)\b(?:on|via|over) +(?:the +)?([a-z][\w-]*)(?=( [a-z][\w-]*)?)")
_NEARBY_CHARS = 200

Snapshots = Mapping[Scope, Snapshot]


@kept_while_alive
def addresses_of(content: Content) -> dict[str, str]:
    return addresses_in(content.value)


# Marks


def marks_on(content: Content, address: str) -> Iterator[str]:
    """The sentences that say that its own entry bars it."""
    key = content.key
    if content.note and (words := bar_in(content.note)):
        yield f"The note of {key} says “{words}”."
    if words := next(filter(None, map(bar_in, said_of(address, content.value))), ""):
        yield f"The value of {key} says “{words}”."
    if is_danger(key) and bar_in(key):
        yield f"It is stored as {key}."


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
        said = {"note": [entry.note], "name": [entry.key], "value": said_of(address, entry.value)}
        for part, texts in said.items():
            if words := next(filter(None, map(retirement, texts)), ""):
                yield f"The {part} of {entry.key} says “{words}”."
        theirs = _in_org(entry, snapshots)
        if theirs and identity(address) not in addresses_of(theirs):
            yield f"In org memory, {entry.key} does not hold this address."
    for holder in former:
        if holder.ended and not _stays_in_use(holder.ended, known):
            yield f"It was {how_retired(holder.ended)}"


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
    if wanted := _chains_asked(address, said):
        stored = [
            _chain_before(each.address, each.entry.value) or split_chain(each.entry.key)[1]
            for each in known
        ]
        if all(stored) and not any(chain in stored for chain in wanted):
            names = " and ".join(dict.fromkeys(chain.name for chain in stored if chain))
            yield f"It is stored for {names}, and you asked about {wanted[0].name}."


def is_vouched_for(entry: Entry) -> bool:
    """As "Still true" leaves it."""
    return bool(entry.value_set and entry.review_on)


def how_retired(ended: Entry) -> str:
    what = f"deleted with {ended.key}" if ended.deleted else f"replaced in {ended.key}"
    why = f" The reason given: {ended.reason}" if ended.reason else ""
    return f"retired: {what} on {ended.stamp.at:%Y-%m-%d} by {ended.stamp.who}.{why}"


def _stays_in_use(ended: Entry, known: Sequence[Holder]) -> bool:
    """It was taken back, or vouched for since, or only a spare copy of an entry was deleted."""
    return any(
        holder.entry.id == ended.id
        or (is_vouched_for(holder.entry) and holder.entry.stamp.at >= ended.stamp.at)
        or (
            ended.deleted
            and not (ended.reason or retirement(ended.note) or retirement(ended.key))
            and holder.entry.value == ended.value
            and holder.entry.value_stamp.at <= ended.stamp.at
        )
        for holder in known
    )


def _chains_asked(address: str, text: str) -> list[Chain]:
    """By its prefix, or else by "on Base", or else by any chain's name near it."""
    if prefixed := _chain_before(address, text):
        return [prefixed]
    before, _, after = text.lower().partition(address.lower())
    nearby = f"{before[-_NEARBY_CHARS:]}, {after[:_NEARBY_CHARS]}"
    on = (chain_named(one + two) or chain_named(one) for one, two in _ON.findall(nearby))
    return [chain for chain in on if chain] or list(chains_in(nearby).values())


def _chain_before(address: str, text: str) -> Chain | None:
    start = max(text.lower().find(address.lower()), 0)
    prefix = _PREFIX.search(text[max(start - _PREFIX_CHARS, 0) : start])
    return chain_named(prefix[1]) if prefix else None
