"""Which memory a message is about if that is another channel's, and which a file goes to."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from orgmem.assistant import intents
from orgmem.assistant.intents import Intent
from orgmem.assistant.interpreter.safeguards import scope_named
from orgmem.assistant.reader.linker import key_for
from orgmem.assistant.reader.reading import Role, read
from orgmem.assistant.replies import Choices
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
_CHANNELS_TRIED = 100

Understand = Callable[[Turn], Awaitable[Intent]]


async def understood(turn: Turn, understand: Understand) -> tuple[Turn, Intent]:
    """What the message wants, and the turn that has the memory which it wants it from."""
    if named := await _in_the_named_one(turn, understand):
        return named
    intent = await understand(turn)
    keys = _missing_keys(turn, intent)
    for label in await turn.session.projects.visible(_CHANNELS_TRIED) if keys else ():
        if (await turn.session.read.view(label.scope)).snapshot.by_key.keys() & keys:
            there = await turn.in_channel(label.scope)
            return there, await understand(there)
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


def _missing_keys(turn: Turn, intent: Intent) -> set[str]:
    """What a private message names that is not stored here. If a channel of the asker's has it,
    it is read or changed there, so that a private channel's entry is never copied to the org.
    """
    place = turn.session.place
    if not place.is_private or place.project or intent.scope or intent.channel:
        return set()
    match intent:
        case intents.Get(keys):
            names = [*keys]
        case intents.Remember(requests) | intents.Edit(requests):
            names = [request.key for request in requests]
        case intents.Closest() | intents.Say(Choices()):
            names = read(turn.text[:300]).all(Role.NAME)
        case _:
            return set()
    if any(map(turn.named, names)):
        return set()
    names += re.findall(r"\w+_\w+", turn.text[:100])[:1]
    return {key for name in names if (key := key_for(name)) and not turn.holder(key)}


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
