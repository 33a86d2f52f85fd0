"""The direct path: reads an unmistakable request, and steps aside for anything else."""

import re
from dataclasses import replace
from itertools import islice

from orgmem.assistant.grammar import asking, editing, saving
from orgmem.assistant.grammar.rules import Known, Rule
from orgmem.assistant.grammar.wording import pattern, without_courtesy
from orgmem.assistant.intents import Edit, Help, Intent, Question, Remember

# The first rule that reads a message has it, so the narrow ones come before the broad.
_RULES: tuple[Rule, ...] = (
    editing.yes_or_no,
    editing.undo,
    asking.help_wanted,
    saving.previous_message,
    saving.definition,
    editing.extend_list,
    saving.verb_first,
    editing.update,
    editing.delete,
    editing.switch,
    editing.rename,
    editing.restore,
    editing.promote,
    editing.link,
    editing.review_date,
    asking.review,
    asking.export,
    asking.search,
    asking.everything,
    asking.audit,
    asking.history,
    asking.time_travel,
    asking.balance,
    asking.value,
    asking.presence,
    saving.verb_elsewhere,
    editing.correction,
    saving.volunteered,
    asking.about_a_value,
    asking.name_amid_asking_words,
)

_IT_REFERS_BACK = pattern(
    r"(?:[^\n]{0,60}?\b)?(?P<name>(?:our|the) [^\n,.;]{1,64}?|\w+_\w+)"
    r"(?: (?:is|are|has|any\s*more)\b[^\n,.;]{0,60})?(?:[,.;]| [-—–]) "
    r"(?P<before>[^\n,.;]{1,40}?)\bit\b(?P<after>[^\n]{0,200})"
)
# After a mere comma, a verb may be quoted or conditional, unless it comes with a "please".
_PREAMBLE_END = pattern(
    r"[.!?] |(?:[,:;]| [-—–]) (?:but )?(?=please|pl[sz]|(?:can|could|would) (?:you|u)|wh|how)"
)
_PREAMBLE_CHARS = 300
_PREAMBLES_TRIED = 4
_PASSING = pattern(
    r"\b(?:(?:just|only) (?:for|in) (?:this (?:thread|conversation|chat)|now)"
    r"|for this (?:thread|conversation|chat)"
    r"|(?:don't|do not|no need to) (?:save|store|remember) (?:this|that|it))\b"
)
_QUOTED = re.compile(r"""`[^`]+`|"[^"]*"|“[^“”]*”|(?<!\w)'[^']*'(?!\w)""")


def read(text: str, known: Known) -> Intent | None:
    """What the message asks for, or `None` if the grammar cannot be sure."""
    intent = (
        _first_reading(text, known) or _with_it_named(text, known) or _after_preamble(text, known)
    )
    is_change = isinstance(intent, Remember | Edit) and "\n" not in text
    return None if is_change and is_passing(text) else intent


def is_passing(text: str) -> bool:
    """Whether the person said that this is not for keeping."""
    return _PASSING.search(_QUOTED.sub("…", text)) is not None


def _first_reading(text: str, known: Known) -> Intent | None:
    text = without_courtesy(text)
    return next(filter(None, (rule(text, known) for rule in _RULES)), None)


def _with_it_named(text: str, known: Known) -> Intent | None:
    """`We don't need the old contract, remove it` is `remove the old contract`."""
    back = _IT_REFERS_BACK.fullmatch(without_courtesy(text))
    if not back or not known.names.find(back["name"]):
        return None
    return _first_reading(back["before"] + back["name"] + back["after"], known)


def _after_preamble(text: str, known: Known) -> Intent | None:
    """A request that follows other words. Those may matter, so a model reads it if there is one."""
    for gap in islice(_PREAMBLE_END.finditer(text, 0, _PREAMBLE_CHARS), _PREAMBLES_TRIED):
        request = text[gap.end() :]
        intent = _first_reading(request, known)
        is_sure = isinstance(intent, Edit | Question) or (
            isinstance(intent, Remember) and saving.is_about_the_team(request)
        )
        if intent and is_sure and not intent.tentative and not isinstance(intent, Help):
            return replace(intent, tentative=True, is_partial=True)
    return None
