"""What memory says against an address that it holds. A mark bars it; a doubt only warns."""

import re
from collections.abc import Iterator, Sequence

from orgmem.domain.chains import Chain, chain_named, split_chain
from orgmem.domain.entries import Entry
from orgmem.domain.retirement import bar_in, is_danger, retirement, said_of
from orgmem.domain.snapshots import Snapshot, kept_while_alive
from orgmem.domain.whois import Holder

_PREFIX = re.compile(r"(?<![\w-])([\w-]{1,30}(?::\d{1,18})?):\Z")
_PREFIX_CHARS = 50


def marks_on(entry: Entry, address: str) -> Iterator[str]:
    """The sentences that say that its own entry bars it."""
    if entry.note and (words := bar_in(entry.note)):
        yield f"The note of {entry.key} says “{words}”."
    if words := next(filter(None, map(bar_in, said_of(address, entry.value))), ""):
        yield f"The value of {entry.key} says “{words}”."
    if is_danger(entry.key) and bar_in(entry.key):
        yield f"It is stored as {entry.key}."


@kept_while_alive
def successors_in(snapshot: Snapshot) -> dict[str, Entry]:
    """By the id of the entry that each supersedes."""
    return {id_: entry for entry in snapshot.with_links for id_ in entry.superseded_ids}


def superseded(entry: Entry, successor: Entry) -> str:
    return f"{entry.key} is superseded by {successor.key}."


def doubts(known: Sequence[Holder], former: Sequence[Holder], asked: str) -> Iterator[str]:
    """`asked` is the question as it was written, which may name a chain."""
    for entry, address in ((holder.entry, holder.address) for holder in known):
        said = {"note": [entry.note], "name": [entry.key], "value": said_of(address, entry.value)}
        for part, texts in said.items():
            if words := next(filter(None, map(retirement, texts)), ""):
                yield f"The {part} of {entry.key} says “{words}”."
    for holder in former:
        if holder.ended and not _stays_in_use(holder.ended, known):
            yield f"It was {how_retired(holder.ended)}"
    if wanted := _chain_before(known[0].address, asked):
        stored = [
            _chain_before(each.address, each.entry.value) or split_chain(each.entry.key)[1]
            for each in known
        ]
        if all(stored) and wanted not in stored:
            names = " and ".join(dict.fromkeys(chain.name for chain in stored if chain))
            yield f"It is stored for {names}, and you asked about {wanted.name}."


def how_retired(ended: Entry) -> str:
    what = f"deleted with {ended.key}" if ended.deleted else f"replaced in {ended.key}"
    why = f" The reason given: {ended.reason}" if ended.reason else ""
    return f"retired: {what} on {ended.stamp.at:%Y-%m-%d} by {ended.stamp.who}.{why}"


def _stays_in_use(ended: Entry, known: Sequence[Holder]) -> bool:
    """The entry that gave it up has taken it back, or was only a spare copy of another."""
    return any(
        holder.entry.id == ended.id
        or (
            ended.deleted
            and not (ended.reason or retirement(ended.note) or retirement(ended.key))
            and holder.entry.value == ended.value
            and holder.entry.value_stamp.at <= ended.stamp.at
        )
        for holder in known
    )


def _chain_before(address: str, text: str) -> Chain | None:
    start = max(text.lower().find(address.lower()), 0)
    prefix = _PREFIX.search(text[max(start - _PREFIX_CHARS, 0) : start])
    return chain_named(prefix[1]) if prefix else None
