"""Which memory a question is about if that is another channel's, and which a file goes to."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from orgmem.assistant import intents
from orgmem.assistant.intents import Intent
from orgmem.assistant.interpreter.safeguards import scope_named
from orgmem.assistant.reader.linker import key_for
from orgmem.assistant.turn import Turn
from orgmem.domain.errors import Forbidden, InvalidInput, NotStored
from orgmem.domain.scopes import Scope, ScopeKind
from orgmem.memory.session import Session

_IN_CHANNEL = re.compile(r" (?:in|for|from|of) (#[\w-]+(?:\.[\w-]+)*)")
# Beside a file, "for me" is only courtesy.
_TO_MEMORY = re.compile(
    r"(?i)\b(?:my|personal) memory\b|\b(?:for|to|into) (?:(#[\w-]+)|this (?:channel|project)\b)"
)
_NOT_AN_IMPORT = re.compile(r"(?i)\?|\b(?:is|are|as|under|to)\W*$|\b(?:as|under) \S|^/memory")
_CHANNELS_TRIED = 10

Understand = Callable[[Turn], Awaitable[Intent]]


async def understood(turn: Turn, understand: Understand) -> tuple[Turn, Intent]:
    """What the message wants, and the turn that has the memory which it wants it from."""
    if named := await _in_the_named_one(turn, understand):
        return named
    intent = await understand(turn)
    if key := _missing_key(turn, intent):
        for label in await turn.session.projects.visible(_CHANNELS_TRIED):
            if key in (await turn.session.read.view(label.scope)).snapshot.by_key:
                return await turn.in_channel(label.scope), intents.Get((key,))
    return turn, intent


async def _in_the_named_one(turn: Turn, understand: Understand) -> tuple[Turn, Intent] | None:
    if not (found := _IN_CHANNEL.search(turn.text, 0, 300)):
        return None
    plain, intent = replace(turn, text=turn.text.replace(found[0], "", 1)), None
    with suppress(InvalidInput):  # the channel is then a value, as in `/memory set alerts in #ops`
        intent = await understand(plain)
    if isinstance(intent, intents.OfAWholeMemory):
        return await plain.in_channel(found[1]), replace(intent, scope=ScopeKind.PROJECT)
    if isinstance(intent, intents.Question):
        with suppress(NotStored):  # it has no memory, so it is only a word of the question
            there = await plain.in_channel(found[1])
            intent = await understand(there)
            is_plain = isinstance(intent, intents.Closest) and intent.is_plain and " in" in found[0]
            if is_plain or isinstance(intent, intents.Get | intents.GetAt | intents.ShowHistory):
                return there, intent
    return None


def _missing_key(turn: Turn, intent: Intent) -> str | None:
    """One that is asked for by name in private, where the asker's own channels may be tried."""
    match intent:
        case intents.Get((key,)):
            pass
        case intents.Closest(query, is_plain=True):
            key = key_for(query.name)
        case _:
            return None
    is_private = turn.session.place.is_private and not (intent.scope or turn.session.place.project)
    return key if is_private and not turn.holder(key) else None


def asks_to_import(said: str) -> bool:
    """Not if the words beside a pasted table ask about it, or make it the value of one entry."""
    return not _NOT_AN_IMPORT.search(said)


async def scope_for_file(session: Session, said: str) -> Scope:
    found = _TO_MEMORY.search(said)
    kind = scope_named(found[0]) if found and not found[1] else None
    if kind is ScopeKind.PROJECT and not session.place.project:
        kind = None
    scope = await session.write.scope_for(kind, found[1] if found else None)
    if not (await session.admin.permissions(scope)).propose:  # said before a model reads in vain
        raise Forbidden(f"Only admins can import into {(await session.read.label(scope)).name}.")
    return scope
