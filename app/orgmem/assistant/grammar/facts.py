"""Cuts keys and values out of what follows "remember". A value is never reworded."""

import re

from orgmem.assistant.checks.identifiers import is_identifier
from orgmem.assistant.grammar.names import key_for
from orgmem.assistant.grammar.wording import cut_value, pattern, unquote, vocabulary
from orgmem.domain.entries import Entry
from orgmem.domain.keys import MAX_KEY_CHARS, fold_key
from orgmem.domain.requests import Save

MAX_CLAUSES_CHARS = 1000  # anything longer is one pasted text, not several facts
KEY_WORDS = 5
TERSE_WORDS = 4
REMARK_CHARS = 300

_IS = r"is|are|should be|will be|equals|means|stands for|refers to|lives?(?= at (?:0x|http))"
_AFTER_IS = r" now| called|(?: located| deployed| hosted)? at(?= (?:0x|http))"
_SIGN = r"\s*(?:=>?|->|→)\s*|:\s+|:(?=0x)|[?,.] it(?:'s| is) |(?: as)?:?\s*(?=```)"
_STATEMENT = pattern(
    r"(?P<name>[^\n]{1,100}?)"
    rf"(?: (?P<verb>{_IS})(?:{_AFTER_IS})?(?::\s*| )|{_SIGN})"
    r"(?P<value>\S.*)"
)
_WHEN_I_SAY = (
    r"(?:when(?:ever)?|if) (?:i|we|someone|anyone|people) "
    r"(?:says?|asks? (?:about|for)|mentions?|refers? to|talks? about|writes?)"
)
_I_MEAN = (
    r"(?:i|we|they) (?:always )?mean|(?:it|that) means|(?:i'm|we're) (?:talking about|referring to)"
)
_DEFINITION = pattern(
    rf"(?:{_WHEN_I_SAY}|by|(?P<define>define)) "
    r"(?P<term>[^\n]{1,80}?),? "
    rf"(?(define)as|(?:{_I_MEAN}))[:,]? (?P<value>.+)"
)
_LABELLED = pattern(r"(?P<value>.+?) as (?P<name>[^\n]{1,80}?)\.?")
_NOT_A_VALUE = pattern(r"(?:not|no longer|never|always|only|being|going|also|still)\b")
_BULLET = re.compile(r"^\s*(?:[-*•◦–]|\d{1,2}[.)])\s+")
_JOINT = pattern(r"(?:[,;.]\s(?:and )?|\sand )(?:also )?(?:that )?")
_SUBORDINATE = pattern(r"""\b(?:is|are|where|when|if|that|which|unless|because)\b|["“`(=]""")
_FROM_NOW = pattern(r",?\s(?:instead(?: of \S+)?|going forward|from now on)[.!]?$")
# Where talk about a new value begins: the reason for it, the old value, or the next sentence.
_ASIDE = pattern(
    r",?\s(?:(?:because|instead of)\s|please[,.]|(?:starting |from |as of )?now[.!]?$)"
    r"|(?:[,.!]|\s[-—–])\s(?:not|it|we|i|that)\b|[.!]\sthe\s"
)
_FILLER = vocabulary(
    "a an the our my we i you to of in on at for and or is are be it that this than with"
)


def read_facts(text: str) -> tuple[Save, ...]:
    """The facts in a list, in a sentence or in a chain of clauses; none if they have no names."""
    return _listed(text) or _chained(text) or tuple(filter(None, [read_fact(text)]))


def read_fact(text: str) -> Save | None:
    if defined := read_definition(text):
        return defined
    if not (found := _STATEMENT.fullmatch(text.strip())):
        return None
    name, value = found["name"], cut_value(found["value"])
    if found["verb"] and _NOT_A_VALUE.match(found["value"]):
        return None
    # `0x… is our wallet` and `Northvault is our custodian` put the name last.
    backwards = value.lower().startswith("our ") and not re.match(r"(?i)(?:our|the|my)\s", name)
    if found["verb"] and (backwards or is_identifier(cut_value(name))):
        name, value = value, cut_value(name)
    key = key_for(name)
    return Save(key, value) if key else None


def read_definition(text: str) -> Save | None:
    """`When I say "our pools", I mean …` is saved as `our_pools_definition`."""
    found = _DEFINITION.fullmatch(text)
    if not found or not key_for(found["term"]):
        return None
    key = f"{fold_key(found['term'])}_definition"
    return Save(key, cut_value(found["value"])) if len(key) <= MAX_KEY_CHARS else None


def read_labelled(text: str) -> Save | None:
    """`0x… as our wallet`, or `our colour as teal`. Prose says "as" too, so one side is marked."""
    found = _LABELLED.fullmatch(text) if len(text) <= MAX_CLAUSES_CHARS else None
    if not found:
        return None
    name, value = found["name"], found["value"]
    if value.lower().startswith("our ") and " " not in name and "_" not in name:
        name, value = value, name
    is_plain = unquote(value) or " " not in value or "_" in name
    key = key_for(name) if is_plain and "```" not in name else None
    return Save(key, cut_value(value)) if key else None


def loose_fact(text: str) -> Save:
    """`fee_tier 0.05%`, or else the whole text under its first words, for the person to edit."""
    value = cut_value(text)
    name, _, last = value.rpartition(" ")
    is_pair = is_identifier(cut_value(last)) or re.fullmatch(r"\w+_\w+", name)
    if is_pair and "\n" not in value and (key := key_for(name)):
        return Save(key, cut_value(last))
    words = fold_key(re.sub(r"https?://|['’]", "", value[:200])).split("_")
    telling = [word for word in words if word not in _FILLER and len(word) < 20]
    return Save("_".join(telling[:KEY_WORDS])[:MAX_KEY_CHARS].strip("_") or "note", value)


def is_detailed(value: str) -> bool:
    """A figure, a name or a whole phrase, as against the `great` or `broken` of a remark."""
    return bool(re.search(r"[^a-z\s.!]", value)) or len(value.split()) > 2


def new_value(text: str, entry: Entry | None = None) -> str:
    """Where one name, figure or address replaces another, a remark after it is no part of it."""
    if "\n" in text or unquote(text.strip().rstrip(".!")):
        return cut_value(text)
    aside = _ASIDE.search(text) if len(text) <= REMARK_CHARS else None
    if not (aside and entry and _is_terse(entry.value) and _is_terse(text[: aside.start()])):
        aside = _FROM_NOW.search(text, max(0, len(text) - 80))
    return cut_value(text[: aside.start()] if aside else text)


def _is_terse(value: str) -> bool:
    return is_identifier(value) or (len(value.split()) <= TERSE_WORDS and not value[:1].islower())


def _listed(text: str) -> tuple[Save, ...]:
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) < 2 or "```" in text:
        return ()
    # `our runbook is Step 1: …` and then `Step 2: …` is one value, not two facts.
    styles = {bool((found := _STATEMENT.match(line)) and found["verb"]) for line in lines}
    if len(styles) > 1 and not _BULLET.match(lines[0]):
        return ()
    facts = [_read_item(_BULLET.sub("", line)) for line in lines]
    # Under a heading such as `our signers are:`, the lines are one value.
    return tuple(filter(None, facts)) if all(facts) else ()


def _read_item(line: str) -> Save | None:
    return read_fact(line) or read_fact(re.sub(r"\s[-–—]\s", ": ", line, count=1))


def _chained(text: str) -> tuple[Save, ...]:
    """`our safe is A and our collector is B`, unless the second clause describes the first."""
    if len(text) > MAX_CLAUSES_CHARS or "\n" in text:
        return ()
    facts, start = [], 0
    for joint in _JOINT.finditer(text):
        clause, rest = read_fact(text[start : joint.start()]), text[joint.end() :]
        if clause and _opens_a_fact(rest) and not _SUBORDINATE.search(clause.value or ""):
            facts.append(clause)
            start = joint.end()
    last = read_fact(text[start:])
    return (*facts, last) if facts and last else ()


def _opens_a_fact(text: str) -> bool:
    found = _STATEMENT.fullmatch(text)
    return bool(found and " and " not in found["name"] and read_fact(text))
