"""Ties a reading to stored entries. What it has to guess at is marked as tentative."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from orgmem.assistant import guidance, intents
from orgmem.assistant.intents import Intent
from orgmem.assistant.interpreter import inquiries, requests, statements
from orgmem.assistant.interpreter.message import ASKING, STATING, Message, Unclear
from orgmem.assistant.reader.facts import without_false_asides
from orgmem.assistant.reader.reading import Role, read
from orgmem.assistant.turn import Turn
from orgmem.domain.scopes import ScopeKind

CERTAIN = 0.9  # odds at which the reader acts even though there is a model
LIKELY = 0.55  # and at which it offers a change at all

_CHANGING = {*STATING, *requests.SWITCHES, "remove", "delete", "that", "restore", "undo", "rename"}
_FIXED: dict[str, Intent] = {
    "greet": intents.Say(guidance.GREETING),
    "thanks": intents.Say(guidance.WELCOME),
    "help": intents.Say(guidance.HELP),
    "admin": intents.Say(guidance.SETTINGS),
    "intro": intents.Introduce(),
    "review": intents.ShowReview(),
    "undo": intents.Undo(),
    "console": intents.OpenConsole(),
}
_HANDLERS: dict[str, Callable[[Message], Awaitable[Intent]]] = {
    **dict.fromkeys(("get", "ask", "more", "whois"), inquiries.question),
    **dict.fromkeys(("history", "past"), inquiries.history),
    **dict.fromkeys(("save", "state", "set"), statements.facts),
    **dict.fromkeys(("add", "remove"), requests.items),
    **dict.fromkeys(("yes", "no"), requests.yes_or_no),
    **dict.fromkeys(("follow", "unfollow", "team"), requests.button),
    "list": inquiries.listing,
    "audit": inquiries.audit,
    "export": inquiries.export,
    "chat": inquiries.talk,
    "that": requests.remember_that,
    "delete": requests.delete,
    "restore": requests.restore,
    "remind": requests.remind,
}

# Three things are too weighty to leave to the weights: who may read a fact, that it is not to be
# kept, and that "remember X is Y" always draws an offer.
_NARROWED = re.compile(
    r"(?i)[ ,(]*\b(?:(?:just|only) (?:for|in) (?:#[\w-]+|me|myself|this (?:channel|project))"
    r"|(?:for|in) (?:#[\w-]+|me|this (?:channel|project)) only"
    r"|for (?:#[\w-]+|this channel)(?=\W*$))(?![\w-])\)?(?=[.!]?$|[,:]| that\b| (?:our|the|we)\b)"
)
_NOT_FOR_KEEPING = re.compile(
    r"\b(?:(?:just|only) (?:for|in) (?:this (?:thread|conversation|chat)|now|today)"
    r"|for this (?:thread|conversation|chat|trade|one|test)|just this once"
    r"|(?:dont|do not|no need to) (?:save|store|remember) (?:this|that|it))\b"
    r"|^(?:please |pls )?(?:dont|do not) (?:change|delete|remove|update|set|rename|drop)\b"
)
_OUTRIGHT = re.compile(
    r"(?i)remember (?:that )?"
    r"(?!(?:wh(?:en|at|o|ere|y)|how|to|nobody|everyone|i|we|you|he|she|they|it|this|that)\b)"
    r"(?:[\w-]+ ){1,5}(?:is|are) [^?]+"
)
_SECOND_SENTENCE = re.compile(r"(?i)[.?!;]\s+(?!thank)\w+\s+\w")


async def interpret(turn: Turn, text: str, act: str | None = None) -> Intent:
    """With `act`, what is wanted is known, as it is after `/remember`."""
    text, where = text.strip(), ""
    if not text and not act:
        return intents.RememberThat() if turn.forwarded else _FIXED["help"]
    if narrowed := _NARROWED.search(text.partition("\n")[0][:1000]):
        text, where = (text[: narrowed.start()] + text[narrowed.end() :]).lstrip(",: "), narrowed[0]
    reading = read(text, act)
    is_passing = not act and _NOT_FOR_KEEPING.search(" ".join(t.word for t in reading.tokens))
    is_told = bool(act or (not is_passing and _OUTRIGHT.fullmatch(text)))
    if reading.act == "set" and statements.is_no_change(reading):
        reading = read(text, max(("save", "state"), key=reading.odds.__getitem__))
    if is_told and not act and reading.act not in ("save", "set", "add", "remove"):
        reading = read(text, "save")
    message = Message(turn, without_false_asides(reading), is_told=is_told)
    intent = await _intent(message, is_passing=bool(is_passing))
    where = where or reading.first(Role.WHERE)
    if channel := re.search(r"#[\w-]+", where):
        return replace(intent, channel=channel[0])
    return replace(intent, scope=scope_named(where))


def scope_named(words: str) -> ScopeKind | None:
    named = set(re.findall(r"[a-z]+", words.lower()))
    if named & {"i", "me", "my", "myself", "personal", "personally", "privately"}:
        return ScopeKind.PERSONAL
    if named & {"channel", "project"}:
        return ScopeKind.PROJECT
    return ScopeKind.ORG if named & {"org", "team", "everyone", "company"} else None


async def _intent(message: Message, *, is_passing: bool) -> Intent:
    reading, act = message.reading, message.reading.act
    family = next((each for each in (STATING, ASKING) if act in each), (act,))
    odds = 1 if message.is_told else reading.odds_of(*family)
    if odds < LIKELY / 2 or (act in _CHANGING and (odds < LIKELY or is_passing)):
        return await inquiries.talk(message)
    try:
        intent = _FIXED.get(act) or await _HANDLERS.get(act, requests.tend)(message)
    except Unclear as unclear:
        return intents.Say(unclear.part, tentative=True)
    says_more = _SECOND_SENTENCE.search(reading.text[:300]) and "<code>" not in message.words
    is_sure = odds >= CERTAIN and reading.span_odds >= 0.4
    is_sure &= not (message.is_guess or says_more or message.turn.forwarded)
    is_answer = isinstance(intent, intents.Settle)  # no model can give a yes for the person
    return intent if is_sure or is_answer else replace(intent, tentative=True)
