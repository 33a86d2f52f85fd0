"""What a rule of the grammar is."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from orgmem.assistant.grammar.names import Names
from orgmem.assistant.grammar.wording import pattern
from orgmem.assistant.intents import Intent

NAME = r"(?P<name>[^\n]{1,100}?)"


@dataclass(frozen=True, slots=True)
class Known:
    """What a message is read against."""

    names: Names
    today: date


Reading = Callable[[re.Match[str], Known], Intent | None]
Rule = Callable[[str, Known], Intent | None]


def rule(*sources: str) -> Callable[[Reading], Rule]:
    """A rule reads a whole message that fits one of its patterns, or steps aside with `None`."""
    patterns = [pattern(source) for source in sources]

    def decorate(read: Reading) -> Rule:
        def apply(text: str, known: Known) -> Intent | None:
            matches = filter(None, (each.fullmatch(text) for each in patterns))
            return next(filter(None, (read(found, known) for found in matches)), None)

        return apply

    return decorate
