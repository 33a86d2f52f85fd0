"""Requests to remember something."""

import re
from dataclasses import replace

from orgmem.assistant.checks.identifiers import find_identifiers, is_identifier
from orgmem.assistant.grammar.facts import (
    REMARK_CHARS,
    is_detailed,
    loose_fact,
    new_value,
    read_definition,
    read_fact,
    read_facts,
    read_labelled,
)
from orgmem.assistant.grammar.names import is_marked, key_for
from orgmem.assistant.grammar.rules import NAME, Known, rule
from orgmem.assistant.grammar.wording import MEMORY, cut_value, pattern, scope_named
from orgmem.assistant.intents import Intent, Remember, RememberThat
from orgmem.domain.dates import has_relative_date
from orgmem.domain.entries import Kind
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ScopeKind

_WHERE = (
    r"(?:(?:just |only )?for (?:me|myself|everyone|(?:the|our|this) (?:whole )?"
    rf"(?:team|org|company|channel|project))(?: only)?|(?:to|in|into) {MEMORY}|privately)\b"
)
_THIS = r"(?:this|that|these|it|the following)"
_KIND = r"(?P<kind>rule|decision|procedure)"
_PAD = r" down| please"
_HOW = rf"(?:(?P<where> {_WHERE})| for (?:later|next time|(?:the )?future(?: reference)?)|{_PAD})*"
# `remember` means only one thing. Filing takes a colon to be a request, and a remark a fact.
_STRONG = r"remember|memori[sz]e"
_FILING = (
    r"save|store|record|add|commit|put|write|jot|(?:make|take|keep) (?:a )?(?:note|record)(?: of)?"
)
_REMARKING = r"note|keep in mind|(?:don't|do not) forget"

_LEADING_WHERE = pattern(rf"({_WHERE})[,:]? ")
# `the limit is 5 ETH for the whole team` ends in part of the fact.
_TRAILING_WHERE = pattern(rf",?\s(?!for (?:the|our|everyone))({_WHERE})[.!]?$")
_AS_NAME = pattern(
    rf"(?:{_THIS}(?: \w+)? )?(?:as|under) {NAME}"
    r"(?::(?!//)\s*|\s*\n|\s*(?=```|https?://))(?P<value>.+)"
)
_THIS_BEFORE_A_NAME = pattern(r"^this (?=[^\n:]{1,40}:\s)")
# What follows "remember" in talk: a reminder, a look back, a joke, or next to nothing.
_REMINDER = pattern(
    r"(?:how|what|who|where|why|me|(?-i:us))\b|(?:kids|guys|folks),"
    r"|to (?!always|never|use|include|exclude|show|report|format)"
    r"|(?:i \w+ )?your?\b(?!.*\b(?:should|must|always|never|can|is)\b)"
)
_LOOK_BACK = pattern(
    r"(?:(?:the|that|last|one|good|old) )*(?:time|day|night)s?(?: (?:when|we|i|you|the|our|it)\b|$)"
    r"|(?:back |last \w+ )?when\b(?!.*\b(?:is|are)\b)"
)
# `remember when …` looks back, but `remember that when …` states a rule.
_CLAUSE = pattern(r"(?:when|what|how|where|who)\b")
_JOKE = pattern(
    r"(?:(?<![=<>(])(?<![=<>,]\s)\?"  # but not the placeholder of `id = ?`
    r"|\b(?:lol|lmao|ha(?:ha)+|jk)|(?<!\bis\s)[😀-😜🤣]|:joy:)[.!)]*$"
)
_NO_FACT = pattern(
    r"(?:the|this|our|my|your)(?: [a-z]+){1,2}[.!]*"
    r"|[a-z]+(?: [a-z]+)?[.!]*"  # too short to state anything
    r"|we \w+ed(?: [a-z]+){0,2} (?:this|that|it)[.!]*"
    r"|(?:no|every)(?:body|\s?one|thing)(?: (?-i:[a-z]+)){1,3}[.!]*"
)
_APPOINTMENT = pattern(r"\b(?:is|are|starts?) (?:at|in|due) \d|\b(?:on|by) \w{3,6}day\b")
_STANDING = pattern(r"(?:our|we|always|never) ")
_ABOUT_ME = pattern(r"my (?!team|company|org)|i(?:'m| am| prefer| like| work| live)\b")


def remember(text: str, known: Known, scope: ScopeKind | None = None) -> Remember:
    """Offer a text that is certainly meant to be saved, whether or not it names its facts."""
    text, scope = _without_scope(text, scope)
    saves = _named_facts(text) or (loose_fact(text),)
    return Remember(tuple(_as_stored(save, text, known) for save in saves), scope=scope)


def _without_scope(text: str, scope: ScopeKind | None) -> tuple[str, ScopeKind | None]:
    if where := _LEADING_WHERE.match(text):
        text, scope = text[where.end() :], scope_named(where[1])
    elif (where := _TRAILING_WHERE.search(text, max(0, len(text) - 50))) and "\n" not in text:
        text, scope = text[: where.start()], scope_named(where[1])
    return text, scope or (ScopeKind.PERSONAL if _ABOUT_ME.match(text) else None)


def _named_facts(text: str) -> tuple[Save, ...]:
    if (named := _AS_NAME.fullmatch(text)) and (key := key_for(named["name"])):
        return (Save(key, cut_value(named["value"])),)
    text = _THIS_BEFORE_A_NAME.sub("", text)
    return read_facts(text) or tuple(filter(None, [read_labelled(text)]))


def _as_stored(save: Save, text: str, known: Known) -> Save:
    """A fact about a stored entry is an update of it."""
    # No allowance for typos: a new fact under a like name is for the card to point out.
    names = (save.key, save.key.removeprefix("new_"))
    entry = next(filter(None, (known.names.find(name, typos=False) for name in names)), None)
    if not entry or not save.value:
        return save
    is_unquoted = text.rstrip(".").endswith(save.value)
    return Save(entry.key, new_value(save.value, entry) if is_unquoted else save.value)


@rule(rf"(?:{_STRONG}|{_FILING}|{_REMARKING}) {_THIS}{_HOW}(?: (?:as|under) {NAME})?[.!]*")
def previous_message(found: re.Match[str], known: Known) -> Intent | None:
    key = key_for(found["name"]) if found["name"] else None
    if found["name"] and not key:
        return None
    return RememberThat(key, scope=scope_named(found["where"] or ""), tentative=True)


@rule(
    rf"(?:(?P<first>{_WHERE})[,:]? )?(?:(?P<strong>{_STRONG})|(?P<filing>{_FILING})|{_REMARKING})"
    rf"(?: (?:{_THIS}|an?)(?: {_KIND}| facts?| note| things| entry)?"
    rf"(?=\s*[:\n]| [-—–]| {_WHERE}|{_PAD}| for |\s*```))?{_HOW}"
    r"(?P<colon>\s*:|\s*\n| [-—–](?=\s))?(?P<comma>,)?(?P<that> that\b)?"
    r"(?:,?\s+|(?<=[:\n]))(?P<text>\S.*)"
)
def verb_first(found: re.Match[str], known: Known) -> Intent | None:
    text, scope = found["text"], scope_named(found["first"] or found["where"] or "")
    opens_a_clause = found["that"] and _CLAUSE.match(text) and not _JOKE.search(text[-20:])
    if not (found["colon"] or opens_a_clause) and _is_small_talk(text):
        return None
    # `remember, …` is as often a figure of speech as a request.
    is_outright = (found["strong"] and not found["comma"]) or (found["filing"] and found["colon"])
    if not (is_outright or found["where"] or found["kind"]):
        introduced = bool(found["that"] or found["colon"])
        return _if_it_is_a_fact(text, known, scope, introduced=introduced)
    offer = remember(text, known, scope)
    if kind := found["kind"] and Kind(found["kind"].lower()):
        return replace(offer, saves=tuple(replace(save, kind=kind) for save in offer.saves))
    return offer


def _if_it_is_a_fact(
    text: str, known: Known, scope: ScopeKind | None, *, introduced: bool
) -> Remember | None:
    """`note that …` and `don't forget …` open passing remarks too, so the text must be telling."""
    if _APPOINTMENT.search(text[:200]) or has_relative_date(text[:200]):
        return None
    if _named_facts(text):
        named = remember(text, known, scope)
        is_ours = is_marked(text) or re.search(r"\sas\s(?:our|the)\s", text)
        has_detail = any(is_detailed(save.value or "") for save in named.saves)
        is_formal = re.search(r"```|=|_", text) or _holds_identifier(named)
        return named if is_formal or (has_detail and (is_ours or introduced)) else None
    if introduced and (_STANDING.match(text) or find_identifiers(text)):
        return replace(remember(text, known, scope), tentative=True)
    return None


@rule(
    rf"(?P<text>.{{3,2000}}?)(?:[,.;!]| [-—–]) (?:(?:please|pls|so|can you|could you) )*"
    rf"(?:{_STRONG}|save|store|note|don't forget) (?:this|that|it){_HOW}[.!?]*",
    r"(?:for (?:future|later) reference|for the record|new fact)(?P<where>)[,:]? (?P<text>.+)",
)
def verb_elsewhere(found: re.Match[str], known: Known) -> Intent | None:
    if _is_small_talk(found["text"]):
        return None
    return _if_it_is_a_fact(
        found["text"], known, scope_named(found["where"] or ""), introduced=True
    )


@rule(r"(?:when(?:ever)?|if|by|define) .+")
def definition(found: re.Match[str], known: Known) -> Intent | None:
    save = read_definition(found[0])
    # `When I say no, I mean it` defines nothing.
    if not save or _JOKE.search(found[0][-20:]) or re.fullmatch(r"it\W*", save.value or ""):
        return None
    return Remember((_as_stored(save, found[0], known),))


@rule(r"(?P<text>our .{1,300})")
def volunteered(found: re.Match[str], known: Known) -> Intent | None:
    """Nobody gives an address or a link its name in small talk."""
    save = None if _is_small_talk(found["text"]) else read_fact(found["text"])
    offer = Remember((_as_stored(save, found[0], known),), tentative=True) if save else None
    return offer if offer and _holds_identifier(offer) else None


def _holds_identifier(offer: Remember) -> bool:
    return any(is_identifier(save.value or "") for save in offer.saves)


def is_about_the_team(text: str) -> bool:
    return bool(re.search(r"(?i)\bour\s|_|```", text) or find_identifiers(text))


def _is_small_talk(text: str) -> bool:
    if "\n" in text or len(text) > REMARK_CHARS:
        return False
    return bool(
        _REMINDER.match(text)
        or (_LOOK_BACK.match(text) and not read_definition(text))
        or _JOKE.search(text)
        or ("? " in text and not read_fact(text))
        or _NO_FACT.fullmatch(text)
    )
