"""Checks a model's prose, whole, before anyone sees it."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from orgmem.assistant.checks import amounts
from orgmem.assistant.checks.identifiers import identifiers_in, made_whole
from orgmem.assistant.checks.provenance import Provenance
from orgmem.assistant.questions import disagreement
from orgmem.assistant.replies import Answer, Part, Text
from orgmem.assistant.turn import Turn
from orgmem.domain.addresses import find_addresses
from orgmem.domain.chains import split_chain
from orgmem.domain.damage import Damaged
from orgmem.domain.entries import MIN_QUOTED_CHARS, Entry
from orgmem.domain.keys import fold_key
from orgmem.memory.read import found_in

_WHICH_ADDRESS = re.compile(  # in a folded message
    r"(?:whats?|what_i?s|(?:give|send|show|tell)_me)_(?:our|the|my)_"
    r"((?:(?!of_|for_)[^_]+_){1,3}?)(?:wallet|address|wallet_address)(?:_again|_please)?$"
)
_ANY_ONE = frozenset({"main", "current", "official", "primary", "own", "team", "company", "new"})


@dataclass(slots=True)
class Seen:
    """What the model read in a turn, and what it handed to the team's tools."""

    entries: list[Entry]
    tools: dict[str, None] = field(default_factory=dict)  # in the order of their first use
    arguments: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)  # earlier ones, already checked


async def check(turn: Turn, prose: str, provenance: Provenance, seen: Seen) -> list[Part]:
    """The answer, then what it garbled or left out of the entries that it gives."""
    if not prose:
        return [Text(f"Tools used: {', '.join(seen.tools)}.")] if seen.tools else []
    prose = await asyncio.to_thread(made_whole, prose, provenance.stored)
    written = await asyncio.to_thread(identifiers_in, prose)
    if unknown := {each.removesuffix("/") for each in written if each not in provenance.stored}:
        with suppress(Damaged):  # a former value is then marked as not from memory
            provenance.former |= await turn.session.addresses.given_up(unknown, turn.views)
    return await asyncio.to_thread(_checked, turn, prose, provenance, seen)


def _checked(turn: Turn, prose: str, provenance: Provenance, seen: Seen) -> list[Part]:
    checked = provenance.check_reply(prose)
    text = provenance.redact(checked.text)
    cited = _used(seen.entries, "\n".join([text, *seen.arguments]), provenance)
    used = [turn.view(entry.scope.kind).shown(entry) for entry in cited]
    if mistaken := _passed_off(turn, text, used):
        return [mistaken]
    said = [*provenance.said, *seen.answers, *(t for e in seen.entries for t in (e.value, e.note))]
    marked = amounts.mark_unsourced(text, said, provenance.fetched)
    # Naming entries beneath an invented amount would lend it their authority.
    credited = used if marked == text else []
    parts: list[Part] = [Answer(marked, tuple(map(turn.recalled, credited)), tuple(seen.tools))]
    parts += (turn.recalled(turn.view(e.scope.kind).shown(e)) for e in checked.garbled)
    for entry in used:
        if entry.note and entry.value in text and entry.note.casefold() not in text.casefold():
            parts.append(Text(f"Note on {entry.key}: {entry.note}"))
    for key in dict.fromkeys(entry.key for entry in used):
        found = found_in(turn.views, key)
        if note := disagreement(found):
            parts += *note, *(turn.recalled(each.entry) for each in found)
    return parts


def _used(shown: Iterable[Entry], text: str, provenance: Provenance) -> list[Entry]:
    """The entries that the text names, quotes or takes an identifier from."""
    words = f"_{fold_key(text)}_"
    used = [
        entry
        for entry in shown
        if (f"_{entry.key}_" in words if "_" in entry.key else f"`{entry.key}`" in text)
        or (len(entry.value) >= MIN_QUOTED_CHARS and entry.value in text)
    ]
    covered = identifiers_in(*(entry.value for entry in used))
    used += filter(None, map(provenance.stored.holder, sorted(identifiers_in(text) - covered)))
    return list({entry.id: entry for entry in used}.values())


def _passed_off(turn: Turn, text: str, used: Sequence[Entry]) -> Text | None:
    """An address given without its key, for a name that its entry does not account for."""
    asked = _WHICH_ADDRESS.search(fold_key(turn.text[-200:]))
    givers = [entry for entry in used if any(a in text for a in find_addresses(entry.value))]
    if not asked or not givers:
        return None
    qualifiers = set(asked[1].split("_")[:-1]) - _ANY_ONE
    _, chain = split_chain(asked[1] + "wallet")
    for entry in givers:
        about = fold_key(f"{entry.key} {entry.value} {entry.note}")
        is_named = f"_{entry.key}_" in f"_{fold_key(text)}_"
        is_meant = is_named or not qualifiers or not qualifiers.isdisjoint(about.split("_"))
        if entry.key in text or (chain.key in about if chain else is_meant):
            return None
    keys = ", ".join(entry.key for entry in givers)
    return Text(
        f"An address under that name is not stored in {turn.looked_in}, so I am giving none. "
        f"The closest entry is {keys}: ask for it by name if that is the one."
    )
