"""The keyboard of a real terminal: line editing, pasting, and a history that stays in memory."""

import sys
from collections.abc import Sequence
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggest, Suggestion
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import FormattedText
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

from orgmem.cli.terminal import is_plain


class Terminal(AutoSuggest):
    """A paste is one message, however many lines it has. Alt-Enter types a line break."""

    def __init__(self, completions: Sequence[str] = ()) -> None:
        self._completions = completions
        keys = KeyBindings()
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        keys.add("tab")(_complete)
        keys.add("c-c")(_clear_or_interrupt)
        self._session: PromptSession[str] = PromptSession(
            key_bindings=keys, auto_suggest=self, output=create_output(sys.stderr)
        )

    async def read(self, label: str = "", default: str = "") -> str | None:
        prompt = FormattedText([("bold ansicyan", f"{label} › ".lstrip())])
        with suppress(EOFError):
            # The editor would pass a right-to-left override on to the terminal.
            shown = default if is_plain(default) else ""
            typed = await self._session.prompt_async(prompt, default=shown, handle_sigint=False)
            return typed or default
        return None

    def get_suggestion(self, buffer: Buffer, document: Document) -> Suggestion | None:
        typed = document.text
        found = next((each for each in self._completions if typed and each.startswith(typed)), None)
        return Suggestion(found[len(typed) :]) if found else None


def _complete(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    buffer.insert_text(buffer.suggestion.text if buffer.suggestion else "\t")


def _clear_or_interrupt(event: KeyPressEvent) -> None:
    if event.current_buffer.text:
        event.current_buffer.reset()
    else:
        event.app.exit(exception=KeyboardInterrupt)
