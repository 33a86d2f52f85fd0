"""Opens the chat."""

import asyncio
from collections.abc import Iterator, Sequence

from orgmem import guard
from orgmem.assistant.service import Assistant
from orgmem.cli.chat import Chat
from orgmem.cli.drawing.layout import dotted
from orgmem.cli.keyboard import Pipe, terminal_keyboard
from orgmem.cli.options import Override
from orgmem.cli.targets import Target
from orgmem.cli.terminal import Line, bold, dim, is_attended, key_style, show, yellow
from orgmem.domain.scopes import ScopeKind
from orgmem.domain.snapshots import ScopeView

_VERBS = "list get search history audit review export set delete restore rename undo help"
_COMMANDS = ("/remember ", "/memory ", "/help", "/quit", *(f"/memory {v} " for v in _VERBS.split()))


async def chat(target: Target, override_protection: Override = False) -> None:
    """It is the assistant that Slack gets, with the same cards, /remember and /memory.

    Press a card's button by typing its letter or its name. A paste is one message, Alt-Enter types
    a line break, and Ctrl-D leaves. What you type is kept in no history file.

    From a pipe, each line is a message, and a line of yes or no answers the card before it.

    $ printf 'Remember that our main chain is Base\\nyes\\n' | orgmem chat
    """
    assistant = Assistant(target.settings)
    async with target.session(create=True) as session:
        views = await session.read.views()
        if is_attended():
            show(*_opening(views, target.settings.model))
            # The guard's rules load while the person types.
            asyncio.get_running_loop().run_in_executor(None, guard.warm_up)
        keys = [entry.key for view in views for entry in view.entries]
        completions = [*_COMMANDS, *(f"/memory {v} {k}" for v in ("get", "history") for k in keys)]
        keyboard = terminal_keyboard(completions) if is_attended() else Pipe()
        try:
            await Chat(session, assistant, keyboard, override_protection).run()
        finally:
            await assistant.close()


def _opening(views: Sequence[ScopeView], model: str | None) -> Iterator[Line]:
    shown = [v for v in views if v.entries or v.where.scope.kind is not ScopeKind.PERSONAL]
    holdings = (f"{view.where.name}: {view.usage}" for view in shown)
    yield key_style("orgmem"), dim(f"  {dotted(*holdings, model or 'no model')}")
    yield "Tell me what your team should remember. Nothing is saved until you confirm it."
    for view in views:
        if view.where.standing_approval:
            yield yellow(f"But in {view.where.name}, {view.where.standing_approval}.")
    yield ""
    entries = [entry for view in views for entry in view.entries]
    latest = max(entries, key=lambda entry: entry.stamp.at).key if entries else "main_chain"
    if not entries:
        yield dim("  Try  "), bold("Remember that our main chain is Base")
    yield dim("  Try  " if entries else "       "), bold(f"What's our {latest.replace('_', ' ')}?")
    yield "       ", bold("Show me everything in org memory")
    yield ""
    if not model:
        yield dim("Explicit requests work as they are. Set ORGMEM_MODEL for open conversation.")
    yield from (dim("/help lists what I can do. Ctrl-D leaves."), "")
