"""Ties a reading to stored entries. What it has to guess at is marked as tentative."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from orgmem.assistant import guidance, intents
from orgmem.assistant.intents import Intent
from orgmem.assistant.interpreter import inquiries, requests, safeguards, statements
from orgmem.assistant.interpreter.message import ASKING, STATING, Message, Unclear
from orgmem.assistant.reader.facts import with_roles_mended
from orgmem.assistant.reader.lexicon import WORDS
from orgmem.assistant.reader.reading import Role, read
from orgmem.assistant.replies import Choices
from orgmem.assistant.turn import INLINE_CHARS, Turn
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ScopeKind
from orgmem.memory.resources import compute

CERTAIN = 0.85  # odds at which the reader acts even though there is a model
LIKELY = 0.55  # and at which it offers a change at all
_TALK_ABOUT_A_KEY = 0.25  # the weights cannot know that a name is stored, which makes talk rarer

_CHANGING = {*STATING, *requests.SWITCHES, "remove", "delete", "that", "restore", "undo", "rename"}
_FAMILIES = (STATING, ASKING, ("remove", "set"), ("delete", "remove"))  # whose odds add up
_FIXED: dict[str, Intent] = {
    "greet": intents.Say(guidance.GREETING),
    "thanks": intents.Say(guidance.WELCOME),
    "help": intents.Say(guidance.HELP),
    "admin": intents.Say(guidance.SETTINGS),
    "intro": intents.Introduce(),
    "review": intents.ShowReview(),
    "undo": intents.Undo(),
    "pending": intents.ShowPending(),
    "reminders": intents.ShowReminders(),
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
    "alarm": requests.alarm,
    "remind": requests.remind,
}

_ORDERING = WORDS["change"].union(WORDS["editing"], WORDS["saving"], ("set", "replace")) - {"not"}
_SECOND_SENTENCE = re.compile(r"(?i)[.?!;]\s+(?!thank)\w+\s+\w")


async def interpret(turn: Turn, typed: str, act: str | None = None) -> Intent:
    """With `act`, what is wanted is known, as it is after `/remember`."""
    if not typed.strip() and not act:
        return intents.RememberThat() if turn.forwarded else _FIXED["help"]
    message, where = await compute(lambda: _read(turn, typed, act), len(typed), INLINE_CHARS)
    if not isinstance(message, Message):
        return _placed(message, where)
    intent = await _intent(message)
    is_own = message.reading.act == "get" and "my" in message.words
    return _placed(intent, "my" if is_own and isinstance(intent, intents.Closest) else where)


def _read(turn: Turn, typed: str, act: str | None) -> tuple[Message | Intent, str]:
    """The message, or at once its intent if that is written out, and the words that say where."""
    text, where, reason = safeguards.asides_of(typed.strip())
    reading = read(text, act)
    if written := safeguards.written_form(reading, is_told=bool(act)):
        saves = (Save(written.key, written.value, reason=reason),)
        is_edit = written.is_change and turn.holder(written.key)
        return intents.Edit(saves) if is_edit else intents.Remember(saves), where
    is_told = bool(act) or safeguards.is_outright(reading)
    if not act and reading.odds["chat"] > _TALK_ABOUT_A_KEY:
        request = read(text, talk=_TALK_ABOUT_A_KEY)
        reading = request if turn.named(request.first(Role.NAME)) else reading
    if not act and (fact := safeguards.after_the_story(reading)):
        reading = read(text := f"remember that {fact}")
    if reading.act == "set" and statements.is_no_change(reading):
        stated = read(text, max(("save", "state"), key=reading.odds.__getitem__))
        is_garbled = stated.span_odds < reading.span_odds / 2
        reading = replace(reading, act=stated.act) if is_garbled else stated
    if reading.act in ("link", "promote", "cite") and reading.odds_of(*ASKING) > LIKELY / 2:
        reading = read(text, "get")  # "link to the rota"
    if not act and (plain := safeguards.plain_act(reading)):
        reading, act, is_told = read(text, plain), plain, True
    if is_told and not act and reading.act not in ("save", "set", "add", "remove"):
        reading = read(text, "save")
    message = Message(turn, with_roles_mended(reading), reason, is_told=is_told)
    where = where or reading.first(Role.WHERE)
    message.scope = ScopeKind.PROJECT if "#" in where else safeguards.scope_named(where)
    return message, where


def _placed(intent: Intent, where: str) -> Intent:
    if channel := re.search(r"#[\w-]+", where):
        return replace(intent, channel=channel[0])
    return replace(intent, scope=safeguards.scope_named(where))


async def _intent(message: Message) -> Intent:
    reading, act = message.reading, message.reading.act
    family = next((each for each in _FAMILIES if act in each), (act,))
    odds = 1 if message.is_told else reading.odds_of(*family)
    if act in _CHANGING | {"remind"} and (both := safeguards.two_requests(reading)):
        buttons = guidance.options(
            *((f"{n}. {each[:60]}", f"do {each}") for n, each in enumerate(both, 1))
        )
        return intents.Say(Choices("One thing at a time, please.", buttons), tentative=True)
    is_report = act in ("chat", "state") and not (message.is_told or message.turn.addresses)
    if is_report and safeguards.warns(reading) and await message.turn.addresses_named(message.gist):
        return replace(await requests.alarm(message), tentative=True)
    is_doubtful = odds < LIKELY or (not message.is_told and safeguards.forbids_a_change(reading))
    if odds < LIKELY / 2 or (act in _CHANGING and is_doubtful):
        return await inquiries.talk(message)
    try:
        intent = _FIXED.get(act) or await _HANDLERS.get(act, requests.tend)(message)
    except Unclear as unclear:
        if message.turn.addresses and not message.words & _ORDERING:
            return intents.Identify(message.turn.addresses, tentative=True)
        return intents.Say(unclear.part, tentative=True)
    says_more = _SECOND_SENTENCE.search(message.gist) and "<code>" not in message.words
    is_sure = odds >= (CERTAIN if act != "history" else CERTAIN - 0.1) and reading.span_odds >= 0.4
    is_sure &= not (message.is_guess or message.unused or says_more or message.turn.forwarded)
    intent = replace(intent, unused=intent.unused or ", ".join(message.unused))
    is_answer = isinstance(intent, intents.Settle | intents.Undo)  # no model can do these
    return intent if is_sure or is_answer else replace(intent, tentative=True)
