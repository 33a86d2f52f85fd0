"""Requests to change what is stored."""

import re
from dataclasses import replace
from itertools import islice

from orgmem.assistant.checks.identifiers import is_identifier
from orgmem.assistant.grammar.facts import MAX_CLAUSES_CHARS, is_detailed, new_value
from orgmem.assistant.grammar.names import is_marked, key_for, key_meant
from orgmem.assistant.grammar.rules import NAME, Known, rule
from orgmem.assistant.grammar.wording import MEMORY, pattern, scope_named, unquote
from orgmem.assistant.intents import Edit, Intent, Promote, Remember, Settle, Undo
from orgmem.domain.dates import find_span, has_relative_date
from orgmem.domain.entries import Entry, Relation
from orgmem.domain.requests import Delete, LinkTo, Request, Restore, Save
from orgmem.domain.scopes import ScopeKind

_IN_MEMORY = rf"(?P<where> (?:from|in|out of) {MEMORY})?"
_OTHER = r"(?P<other>[^\n]{1,100}?)"
_END = r"[.!]*"
_MOVED = r"(?:changed|moved|switched)"
_NEWS = (
    r"(?P<value>[^\n?]{1,300}?)"
    r"(?P<request>[,.;] (?:please |pls )?(?:fix|update|change) (?:it|that)[.!]*)?"
)

_BECOMES = pattern(
    rf"{_IN_MEMORY}(?: from [^\n]{{1,100}}?)?"
    r"(?: (?:(?:over |back )?to(?: be)?|with)(?: this[:?.]?\s*(?=```)| this:\s*|:\s*| )"
    r"|\s*(?:=|->|→)\s*|:\s+|, it(?:'s| is) now |\s*(?=```))"
)
_AND = pattern(r",? and |, ")
# Points at a value without giving it, or holds for one occasion.
_LEFT_OPEN = pattern(
    r"(?:this|that|it|(?:something|whatever)\b[^\n]{0,40}|the \w+ one"
    r"|[^\n]{1,40} for this \w+)[.!]*"
)
_OPEN_LIST = pattern(r"[^\n]+, (?:(?!\b(?:and|or)\b)[^\n,])+(?<!\.)")
_HEAD_CHARS = 300
_SPLITS_TRIED = 4
_SWITCHES = {
    "pin": Save("", pinned=True),
    "unpin": Save("", pinned=False),
    "protect": Save("", protected=True),
    "unprotect": Save("", protected=False),
    "override": Save("", overrides_org=True),
    "unoverride": Save("", overrides_org=False),
}


def _edit(found: re.Match[str], *requests: Request) -> Edit:
    return Edit(requests, scope=_scope(found.groupdict().get("where"), found["name"]))


def _scope(where: str | None, name: str) -> ScopeKind | None:
    return scope_named(where or "") or (ScopeKind.PERSONAL if name[:3].lower() == "my " else None)


def _key(found: re.Match[str], known: Known) -> str | None:
    """A stored key, or one so plainly meant that the answer is "not stored"."""
    name = found["name"]
    if entry := known.names.find(name):
        return entry.key
    return key_meant(name) if is_marked(name) or found.groupdict().get("where") else None


@rule(
    r"(?:(?P<yes>y|ye[sp]|yeah|yup|sure|ok(?:ay)?|confirm(?:ed)?|do it|save it|go ahead"
    r"|(?:yes|yeah|yep),? (?:save it|do it|go ahead))"
    r"|n|no(?:pe)?|nah|cancel(?: (?:it|that))?|never\s*mind|(?:no,? )?don't"
    r"(?: save(?: it| that)?)?)" + _END
)
def yes_or_no(found: re.Match[str], known: Known) -> Intent | None:
    return Settle(yes=bool(found["yes"]))


@rule(
    r"(?:update|change|set|replace|switch|correct|fix|edit|modify|overwrite|adjust|bump|raise"
    r"|lower|increase|reduce):? (?P<rest>.+)"
)
def update(found: re.Match[str], known: Known) -> Intent | None:
    rest = found["rest"]
    if rest.endswith("?") and "\n" not in rest:
        return None
    splits = _splits(rest)
    for name, where, text in splits:
        if entry := known.names.find(name):
            saves = _updates(entry, text, known)
            return Edit(saves, scope=_scope(where, name)) if saves else None
    for name, where, text in splits[:1]:
        value = new_value(text)
        is_set = found[0].lower().startswith("set our ") and is_detailed(value)
        is_new = is_identifier(value) or "_" in name or is_set
        if is_marked(name) and (key := key_for(name)):
            if is_new:
                return Remember((Save(key, value),), scope=_scope(where, name), tentative=True)
            return Edit((Save(key, value),), tentative=True)  # answered with "not stored"
    return None


def _splits(text: str) -> list[tuple[str, str | None, str]]:
    """Each reading as a name, a scope and a value. A name may itself hold a "to"."""
    return [
        (text[: to.start()], to["where"], text[to.end() :])
        for to in islice(_BECOMES.finditer(text[:_HEAD_CHARS]), _SPLITS_TRIED)
        if text[to.end() :].strip()
    ]


def _updates(entry: Entry, text: str, known: Known) -> tuple[Save, ...]:
    """The entry's new value and those of any `and Y to B`, or none if one is left open."""
    later: tuple[Save, ...] = ()
    is_sentence = len(text) <= MAX_CLAUSES_CHARS and "\n" not in text
    for joint in _AND.finditer(text) if is_sentence else ():
        name, _, value = next(iter(_splits(text[joint.end() :])), ("", None, ""))
        if other := known.names.find(name):
            if other.scope != entry.scope or not (later := _updates(other, value, known)):
                return ()
            text = text[: joint.start()]
            break
    return () if _LEFT_OPEN.fullmatch(text) else (Save(entry.key, new_value(text, entry)), *later)


@rule(
    rf"{NAME} (?:(?P<outright>is now|are now|(?:has |have )?{_MOVED} to"
    rf"|(?:has )?changed[,.;:] it's(?: now)?|should (?:now )?be)|is|are) {_NEWS}",
    rf"we(?:'ve| have)? (?P<outright>{_MOVED}) {NAME} to {_NEWS}",
)
def correction(found: re.Match[str], known: Known) -> Intent | None:
    entry = known.names.find(found["name"])
    value = new_value(found["value"], entry)
    is_meant = found["outright"] or found["request"] or is_identifier(value)
    if not entry or not is_meant or not _could_replace(entry, value):
        return None
    return replace(_edit(found, Save(entry.key, value)), tentative=not found["request"])


def _could_replace(entry: Entry, value: str) -> bool:
    """`The wallet is now empty` is news, not a new value."""
    if is_identifier(entry.value):
        return is_identifier(value)
    if has_relative_date(value) or len(value.split()) > len(entry.value.split()) + 2:
        return False
    if any(character.isdigit() for character in entry.value[:20]):
        return any(character.isdigit() for character in value)
    return value[:1].isupper()


@rule(rf"(?:add|append) {_OTHER} to {NAME}{_END}")
def extend_list(found: re.Match[str], known: Known) -> Intent | None:
    entry = known.names.find(found["name"])
    if not entry or not _OPEN_LIST.fullmatch(entry.value) or not key_for(item := found["other"]):
        return None
    value = f"{entry.value}, {unquote(item) or item}"
    save = Save(entry.key, value, expect_revision=entry.revision)
    return Edit((save,), scope=entry.scope.kind, tentative=True)


@rule(
    r"(?:delete|remove|forget|erase|get rid of|stop remembering"
    r"|(?:drop|wipe|clear|take)(?=[^\n]{0,120}(?:_|entry|memory))) "
    r"(?:(?:what (?:i|we) (?:told you|said)|what you know|everything|the memory) )?(?:about )?"
    rf"{NAME}{_IN_MEMORY}{_END}"
)
def delete(found: re.Match[str], known: Known) -> Intent | None:
    if entry := known.names.find(found["name"]):
        return _edit(found, Delete(entry.key))
    entries = known.names.find_each(found["name"])
    if entries:
        return _edit(found, *(Delete(entry.key) for entry in entries))
    key = _key(found, known)
    return replace(_edit(found, Delete(key)), tentative=not found["where"]) if key else None


@rule(rf"(?P<verb>{'|'.join(_SWITCHES)}) {NAME}{_IN_MEMORY}{_END}")
def switch(found: re.Match[str], known: Known) -> Intent | None:
    key = _key(found, known)
    return _edit(found, replace(_SWITCHES[found["verb"].lower()], key=key)) if key else None


@rule(rf"rename {NAME}{_IN_MEMORY} (?:to|as) {_OTHER}{_END}")
def rename(found: re.Match[str], known: Known) -> Intent | None:
    key, new = _key(found, known), key_for(found["other"])
    return _edit(found, Save(key, rename_to=new)) if key and new else None


@rule(
    rf"(?P<verb>link|unlink) {NAME} (?:to|with|from|and) {_OTHER}{_END}",
    rf"{NAME} (?P<verb>supersedes) {_OTHER}{_END}",
)
def link(found: re.Match[str], known: Known) -> Intent | None:
    entry, other = known.names.find(found["name"]), known.names.find(found["other"])
    if not entry or not other:
        return None
    if (verb := found["verb"].lower()) == "unlink":
        return _edit(found, Save(entry.key, unlink=(other.key,)))
    relation = Relation.RELATED if verb == "link" else Relation.SUPERSEDES
    return _edit(found, Save(entry.key, link=(LinkTo(other.key, relation),)))


@rule(rf"review {NAME} (?:on|by|in|(?=next\s))\s*(?P<when>[^\n]{{1,40}}?){_END}")
def review_date(found: re.Match[str], known: Known) -> Intent | None:
    key = _key(found, known)
    span = find_span(found["when"], known.today, ahead=True) if key else None
    return _edit(found, Save(key, review_on=span.first)) if key and span else None


@rule(rf"(?:undo|revert)(?: (?:that|it|this|(?:the|my|that) (?:last )?(?:change|save)))?{_END}")
def undo(found: re.Match[str], known: Known) -> Intent | None:
    return Undo()


@rule(
    r"(?:restore|undelete|bring back|revert|roll back|undo the (?:last )?(?:change to|deletion of))"
    rf" {NAME}{_IN_MEMORY}"
    r"(?: (?:to )?(?:(?:revision|version|rev) (?P<revision>\d{1,9})|(?:its|the) (?:old|previous) "
    rf"(?:value|version)))?{_END}"
)
def restore(found: re.Match[str], known: Known) -> Intent | None:
    # A deleted entry is not among the known names, so the store is asked in any case.
    key = known.names.key(found["name"])
    revision = int(found["revision"]) if found["revision"] else None
    return _edit(found, Restore(key, revision)) if key else None


_THE_ORG = r"(?:the )?(?:whole )?(?:org|team|everyone)(?: memory)?"


@rule(rf"promote {NAME}(?: to {_THE_ORG})?{_END}", rf"copy {NAME} to {_THE_ORG}{_END}")
def promote(found: re.Match[str], known: Known) -> Intent | None:
    key = _key(found, known)
    return Promote(key) if key else None
