"""The direct path: reads an unmistakable request, and steps aside for anything else."""

from orgmem.assistant.grammar import asking, editing, saving
from orgmem.assistant.grammar.rules import Known, Rule
from orgmem.assistant.grammar.wording import pattern, without_courtesy
from orgmem.assistant.intents import Edit, Intent, Remember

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
    asking.value,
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
_PASSING = pattern(
    r"\b(?:(?:just|only) (?:for|in) (?:this (?:thread|conversation|chat)|now)"
    r"|for this (?:thread|conversation|chat)"
    r"|(?:don't|do not|no need to) (?:save|store|remember) (?:this|that|it))\b"
)


def read(text: str, known: Known) -> Intent | None:
    """What the message asks for, or `None` if the grammar cannot be sure."""
    text = without_courtesy(text)
    intent = _first_reading(text, known)
    # `We don't need the old contract, remove it` is `remove the old contract`.
    if not intent and (back := _IT_REFERS_BACK.fullmatch(text)) and known.names.find(back["name"]):
        request = back["before"] + back["name"] + back["after"]
        intent = _first_reading(without_courtesy(request), known)
    is_change = isinstance(intent, Remember | Edit) and "\n" not in text
    return None if is_change and is_passing(text) else intent


def is_passing(text: str) -> bool:
    """Whether the person said that this is not for keeping."""
    return _PASSING.search(text) is not None


def _first_reading(text: str, known: Known) -> Intent | None:
    return next(filter(None, (rule(text, known) for rule in _RULES)), None)
