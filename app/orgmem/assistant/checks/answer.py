"""Checks a model's prose, whole, before anyone sees it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from orgmem.assistant.checks.identifiers import identifiers_in, made_whole
from orgmem.assistant.checks.provenance import Provenance, holders_among
from orgmem.assistant.questions import disagreement
from orgmem.assistant.replies import Answer, Part, Text
from orgmem.assistant.turn import Turn
from orgmem.domain.entries import MIN_QUOTED_CHARS, Entry
from orgmem.domain.errors import NotStored
from orgmem.domain.keys import fold_key
from orgmem.memory.read import found_in
from orgmem.memory.resources import compute

# How far back a replaced identifier is known as former. An older one is marked as not from memory.
AUDIT_DEPTH = 100
HISTORIES_READ = 20


async def check(
    turn: Turn,
    prose: str,
    provenance: Provenance,
    shown: Sequence[Entry],
    tools: tuple[str, ...],
    arguments: Sequence[str],
) -> list[Part]:
    """The answer, then the stored value of any entry that it garbled or that scopes disagree on."""
    if not prose:
        return [Text(f"Tools used: {', '.join(tools)}.")] if tools else []
    prose = await compute(partial(made_whole, prose, provenance.stored), len(prose))
    former: dict[str, Entry] = {}
    if not provenance.is_all_stored(prose):
        former = await _former_identifiers(turn, provenance.stored.values())
    checked = await compute(lambda: provenance.check_reply(prose, former), len(prose))
    text = await compute(lambda: provenance.redact(checked.text), len(prose))
    used = _used(shown, "\n".join([text, *arguments]), provenance)
    parts: list[Part] = [Answer(text, tuple(map(turn.recalled, used)), tools)]
    parts += map(turn.recalled, checked.garbled)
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
    used += (
        provenance.stored[i]
        for i in sorted(identifiers_in(text) - covered)
        if i in provenance.stored
    )
    return list({entry.id: entry for entry in used}.values())


async def _former_identifiers(turn: Turn, holders: Iterable[Entry]) -> dict[str, Entry]:
    """What recent changes replaced or deleted."""
    history, revisions = turn.session.history, list[Entry]()
    for view in turn.views:
        page = await history.audit(view.where.scope, limit=AUDIT_DEPTH)
        revisions += (line.entry for line in page.lines if line.entry)
    # What they replaced may be far older than the audit's last page.
    changed = {entry.id: entry for entry in holders if entry.revision > 1}.values()
    for entry in sorted(changed, key=lambda entry: entry.stamp.at)[-HISTORIES_READ:]:
        with suppress(NotStored):  # purged since the turn began
            revisions += await history.of(entry.key, entry.scope, limit=10)
    size = sum(len(entry.value) for entry in revisions)
    return await compute(lambda: holders_among(revisions), size)
