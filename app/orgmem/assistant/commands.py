"""Reads `/memory …` and `/remember …`, which are the same in Slack and in the terminal."""

import re
from collections.abc import Callable

from orgmem.assistant import grammar
from orgmem.assistant.grammar.rules import Known
from orgmem.assistant.grammar.saving import remember
from orgmem.assistant.grammar.wording import pattern, scope_named, unquote
from orgmem.assistant.intents import (
    FORMATS,
    Edit,
    Get,
    GetAt,
    Help,
    Intent,
    Remember,
    RememberThat,
    Search,
    SendFile,
    ShowAll,
    ShowAudit,
    ShowHistory,
    ShowReview,
)
from orgmem.domain.dates import Span, parse_span
from orgmem.domain.errors import InvalidInput
from orgmem.domain.keys import to_key
from orgmem.domain.requests import Save

_SCOPE = r"(?:(?P<scope>org|project|channel|personal)\b)?\s*"
_LIST = pattern(rf"{_SCOPE}(?:page )?(?P<page>[1-9]\d{{0,5}})?")
_AUDIT = pattern(rf"{_SCOPE}(?:log\b)?\s*(?:before (?P<cursor>\d{{1,12}})\b)?\s*(?P<when>.*)")
_RANGE = re.compile(r"\s*\.\.\s*")
_SET = pattern(r"""(?P<key>"[^"\n]+"|“[^”\n]+”|[^\s=]+?)(?:\s*=\s*|: | )(?P<value>\S.*)""")


def read_remember(text: str, known: Known) -> Intent:
    if not text.strip():
        raise InvalidInput("Say what to remember, as in: /remember our preferred chain is Base")
    intent = grammar.read(f"remember {text}", known)
    return intent if isinstance(intent, Remember | RememberThat) else remember(text.strip(), known)


def read_memory(text: str, known: Known) -> Intent:
    word, rest, *_ = *text.strip().split(maxsplit=1), "", ""
    reader = _READERS.get(word.lower() or "list")
    intent = (reader and reader(rest, known)) or grammar.read(text, known)
    # After a command, any name is meant as a key, which is what quoting it tells the grammar.
    intent = intent or grammar.read(f"{word} `{rest}`", known)
    if intent is None:
        raise InvalidInput("I could not read that command. /memory help lists them.")
    return intent


def _list(rest: str, known: Known) -> Intent | None:
    found = _LIST.fullmatch(rest)
    return found and ShowAll(int(found["page"] or 1), scope=scope_named(found["scope"] or ""))


def _get(rest: str, known: Known) -> Intent | None:
    if entry := known.names.find(rest):
        return Get((entry.key,))
    name, *when = re.split(r"\s(?:--)?(?:at|on)\s", rest, maxsplit=1)
    key = known.names.key(name) or to_key(name)
    return GetAt(key, parse_span(when[0], known.today)) if when else Get((key,))


def _set(rest: str, known: Known) -> Intent | None:
    # `set preferred chain to Base` is a sentence, not the key `preferred`.
    if re.match(r"(?:\S+\s+){1,4}?to\s", rest) and (said := grammar.read(f"set {rest}", known)):
        return said
    if not (found := _SET.fullmatch(rest)):
        raise InvalidInput("Give a key and a value, as in: /memory set preferred_chain Base")
    return Remember((Save(found["key"], unquote(found["value"]) or found["value"]),))


def _update(rest: str, known: Known) -> Intent | None:
    return grammar.read(f"update {rest}", known) or _set(rest, known)


def _rename(rest: str, known: Known) -> Intent | None:
    keys = rest.split()
    return Edit((Save(to_key(keys[0]), rename_to=keys[1]),)) if len(keys) == 2 else None


def _audit(rest: str, known: Known) -> Intent | None:
    if entry := known.names.find(rest):
        return ShowHistory(entry.key)
    if not (found := _AUDIT.fullmatch(rest)):
        return None
    days = [parse_span(each, known.today) for each in _RANGE.split(found["when"], 1) if each]
    return ShowAudit(
        Span(days[0].first, days[-1].last) if days else None,
        int(found["cursor"]) if found["cursor"] else None,
        scope=scope_named(found["scope"] or ""),
    )


def _export(rest: str, known: Known) -> Intent | None:
    scope = scope_named(rest)
    named = [word for word in rest.lower().split() if not scope_named(word)] or ["json"]
    if named[-1] not in FORMATS:
        raise InvalidInput("Export as json, csv or markdown.")
    return SendFile(FORMATS[named[-1]], scope=scope)


def _search(rest: str, known: Known) -> Intent | None:
    if not rest:
        raise InvalidInput("Say what to look for, as in: /memory search wallet")
    return Search(rest)


def _review(rest: str, known: Known) -> Intent | None:
    found = re.fullmatch(_SCOPE, rest.lower())
    return found and ShowReview(scope=scope_named(rest))


_READERS: dict[str, Callable[[str, Known], Intent | None]] = {
    "list": _list,
    "get": _get,
    "set": _set,
    "update": _update,
    "rename": _rename,
    "audit": _audit,
    "export": _export,
    "search": _search,
    "review": _review,
    "help": lambda rest, known: Help(),
}
