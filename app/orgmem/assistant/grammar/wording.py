"""The parts of a message that carry no meaning: courtesy, quotes, slips of the finger."""

import re

from rapidfuzz.distance import OSA

from orgmem.assistant.checks.identifiers import is_identifier
from orgmem.domain.scopes import ScopeKind


def pattern(source: str) -> re.Pattern[str]:
    """Ignores case. A space is any white space, and an apostrophe may be curly or left out."""
    source = source.replace(" ", r"\s++").replace("'", "['’]?")
    return re.compile(source, re.IGNORECASE | re.DOTALL)


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


MEMORY = (
    r"(?:(?:the|our|your|my|this) )?"
    r"(?:(?:org|team|shared|personal|project|channel)(?:'s)? )?memory"
)

_OPENER = pattern(
    r"(?:(?P<asks>(?:can|could|would|will) (?:you|u|we)(?: mind)?)"
    r"|(?:hey|hi)(?: there)?|hello|yo|bot|orgmem|please|pl[sz]|kindly|thanks|sorry"
    r"|ok(?:ay)?|oh|so|and|also|anyway|btw|now|just(?: so you know)?|actually|fyi|heads up"
    r"|correction|quick (?:question|q|one)|one more thing|going forward|from (?:now|here) on"
    r"|i(?:'d like| would like| want| need)(?: you)? to|let's|make sure (?:you|to)|you can"
    r"|go ahead and)"
    r"[\s,.!:—–]++(?:- )?(?=\S)"
)
_CLOSER = pattern(
    r"(?<!\bis)(?<!\bto)(?<!\band)(?<!\bmany)(?:(?:[,;]| [-—–])? |,)"
    r"(?:please|pl[sz]|(?:many )?thank(?:s| you)(?: a lot| (?:so|very) much)?|thx|ty|cheers"
    r"|for (?:next time|future reference)|[🙏🙂😊👍]|:-?\)|:(?:pray|\+1|\w*smil\w+):"
    r"|(?<=,\s)ok(?:ay)?(?=\?))[.!?]*$"
)
_CLOSER_REACH = 40
_QUESTION_MARK = pattern(r"\?(?: [a-z]+[.!]?)?$")  # with any one word of thanks
_ASKS_ABILITY = pattern(r"remember (?:(?!\b(?:that|this|it|is|are|we|our|as)\b)[a-z\s])+\?")
_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "„": "“", "«": "»", "「": "」"}
_ABBREVIATION = pattern(r"(?:\b(?:inc|ltd|co|corp|etc|jr|[a-z]\.[a-z])|\.)\.$")
_PADDED = pattern(
    r"(\S+?)(?:,? (?:for us|instead|now|from now on|going forward|btw|fyi|ok))?[.!?]?"
)
_VERBS = ("remember", "update", "change", "delete", "remove", "forget", "replace", "history")
_GERUNDS = {f"{verb.removesuffix('e')}ing": verb for verb in (*_VERBS, "save", "show", "list")}


def without_courtesy(text: str) -> str:
    """`Could you please remeber X? Thanks!` gives `remember X`. X stays as it was typed."""
    text, asked = text.strip(), False
    start = 0
    while opener := _OPENER.match(text, start):
        start, asked = opener.end(), asked or bool(opener["asks"])
    text = text[start:]
    # The end of a pasted block belongs to the value, whatever it looks like.
    if "\n" not in text or text.count("```") == 2:
        while closer := _CLOSER.search(text, max(0, len(text) - _CLOSER_REACH)):
            text = text[: closer.start()].rstrip()
        # `Can you remember things?` is a real question: it hands over nothing to remember.
        if asked and not _ASKS_ABILITY.fullmatch(text):
            text = _QUESTION_MARK.sub("", text)
    return re.sub(r"^(\*?)([A-Za-z]+)\1", lambda word: _verb(word[2], asked), text)


def _verb(word: str, asked: bool) -> str:
    typed = word.lower()
    if asked and typed in _GERUNDS:
        return _GERUNDS[typed]
    return next((verb for verb in _VERBS if is_slip(typed, verb) or typed + "e" == verb), word)


def is_slip(typed: str, meant: str) -> bool:
    """Whether one inner letter was dropped, added or swapped with its neighbour.

    A replaced letter does not count, since it so often makes another word: staking, staging.
    """
    if min(len(typed), len(meant)) < 5 or typed[0] != meant[0] or OSA.distance(typed, meant) != 1:
        return False
    if len(typed) == len(meant):
        return sorted(typed) == sorted(meant)
    shorter, longer = sorted((typed, meant), key=len)
    return not longer.startswith(shorter) or longer[-1] == longer[-2]


def unquote(text: str) -> str | None:
    """What stands inside one pair of quotes or one code fence, if that is all there is."""
    if len(text) > 6 and text.startswith("```") and text.endswith("```"):
        inner = text[3:-3]
        if "```" in inner:
            return None
        # Slack sends a fence's first line straight after the backticks, so a lone word there
        # is dropped only if it names a language.
        inner = re.sub(r"^(?:sql|json|ya?ml|bash|sh|python|js|text|graphql)?\r?\n", "", inner)
        return re.sub(r"\r?\n\Z", "", inner)
    closing = _QUOTES.get(text[:1])
    if closing and len(text) > 2 and text.find(closing, 1) == len(text) - 1:
        return text[1:-1].strip() if closing == "»" else text[1:-1]  # French pads its quotes
    return None


def cut_value(text: str) -> str:
    """A value out of its sentence: without its quotes or the sentence's full stop."""
    text = text.strip()
    if (quoted := unquote(text.rstrip(".!"))) is not None:
        return quoted
    if (padded := _PADDED.fullmatch(text)) and is_identifier(bare := padded[1].strip("`*<>")):
        return bare
    is_prose = "\n" in text or ". " in text
    return text if is_prose or _ABBREVIATION.search(text[-6:]) else text.removesuffix(".")


def scope_named(words: str) -> ScopeKind | None:
    named = set(re.findall(r"[a-z]+", words.lower()))
    if named & {"me", "my", "myself", "personal", "personally", "privately"}:
        return ScopeKind.PERSONAL
    if named & {"channel", "project"}:
        return ScopeKind.PROJECT
    return ScopeKind.ORG if named & {"org", "team", "everyone", "company"} else None
