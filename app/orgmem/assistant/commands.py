"""Parses `/memory …` and `/remember …`, which are the same in Slack and in the terminal."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from orgmem.assistant import guidance
from orgmem.assistant import intents as to
from orgmem.assistant.intents import Intent
from orgmem.assistant.interpreter import interpret
from orgmem.assistant.interpreter.inquiries import file_asked_for
from orgmem.assistant.interpreter.message import by_hand
from orgmem.assistant.interpreter.requests import SWITCHES, link
from orgmem.assistant.interpreter.safeguards import scope_named
from orgmem.assistant.reader.facts import unquoted
from orgmem.assistant.reader.linker import Query, key_for
from orgmem.assistant.replies import MAX_COMMAND_CHARS
from orgmem.assistant.turn import Turn
from orgmem.domain.addresses import find_attempts
from orgmem.domain.dates import Span, parse_span
from orgmem.domain.errors import InvalidInput
from orgmem.domain.keys import to_key
from orgmem.domain.requests import Delete, Restore, Save

_SCOPE = r"(?:(?P<scope>org|project|channel|personal)\b)?\s*"
_NAME = r"""(?P<name>"[^"\n]+"|“[^”\n]+”|[^\s=]{1,300}?)"""
_BARE = re.compile(
    r"(?i)(?P<verb>delete|restore|promote|(?:un)?(?:pin|protect|override)"
    r"|(?P<pair>rename|(?:un)?link)) (?P<rest>(?P<key>\w+)(?(pair) (?:to|from) \w+))\.?"
)
_LINK = re.compile(r"(?i)((?:un)?link) ([\w -]{1,100}) (?:to|from) ([\w -]{1,100})\.?")
_DECISION = re.compile(r"(?i)(?:(?P<yes>approved?)|declined?|reject(?:ed)?)\W{0,3}")
_WHAT_IS = re.compile(r"(?i)what(?:['’]?s| is| are) (?:our|the) ([\w -]{1,100})\??")
_TAKE_LONG_TEXT = ("set", "update", "note", "search", "whois")
_MAX_GUESSED = 3  # names in a list. In a longer one, each has to be a key
_IN_MEMORY = re.compile(r"(?i)\s(?:from|in) (?:(?:the|my|this) )?(\w+) memory$")


async def remember(turn: Turn, text: str) -> Intent:
    if not text.strip():
        raise InvalidInput("Say what to remember, as in: /remember our preferred chain is Base")
    return await interpret(turn, text, "save")


async def bare(turn: Turn) -> Intent | None:
    """`Link standup to signers` needs no slash, nor a key asked for by name any reading."""
    if (asked := _WHAT_IS.fullmatch(turn.text.strip())) and (entry := turn.named(asked[1])):
        return to.Get((entry.key,))
    if decided := _DECISION.fullmatch(turn.text.strip()):
        return to.Settle(yes=bool(decided["yes"]))
    if (pair := _LINK.fullmatch(turn.text.strip())) and turn.named(pair[2]) and turn.named(pair[3]):
        return _pair(pair[1].lower(), turn, f"{pair[2]} to {pair[3]}")
    found = _BARE.fullmatch(turn.text.strip())
    if found and ("_" in found["key"] or turn.named(found["key"])):
        await turn.index_terms()
        return _PARSERS[found["verb"].lower()](turn, found["rest"])
    return None


async def memory(turn: Turn) -> Intent:
    word, rest, *_ = *turn.text.strip().split(maxsplit=1), "", ""
    if word.lower() == "remember":
        return await remember(turn, rest)
    if word == "do":  # a button's sentence
        return await interpret(turn, rest)
    await turn.index_terms()
    parser = _PARSERS.get(word.lower())
    if parser and len(rest) > MAX_COMMAND_CHARS and word.lower() not in _TAKE_LONG_TEXT:
        raise InvalidInput(f"That command takes up to {MAX_COMMAND_CHARS:,} characters.")
    if parser and (intent := parser(turn, rest)):
        return intent
    # What is no command may be a sentence, as in `/memory what's our main chain?`.
    intent = await interpret(turn, turn.text)
    if isinstance(intent, to.Say | to.Closest) and intent.tentative and not rest:
        raise InvalidInput("I could not read that command. /memory help lists them.")
    return intent


def _fits(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.IGNORECASE | re.DOTALL)


def _key(turn: Turn, name: str, *, may_guess: bool = True) -> str:
    """A stored key, forgiving its case, plurals and a slip; or else the key as it was typed."""
    name = unquoted(name.strip())
    if entry := turn.named(name):
        return entry.key
    matches = turn.ranked(Query.of(name), {}) if may_guess else []
    same = [match for match in matches if not match.missing and not match.unasked]
    return same[0].entry.key if len(same) == 1 else to_key(key_for(name))


def _list(turn: Turn, rest: str) -> Intent | None:
    if found := _fits(rf"{_SCOPE}(?:page )?(?P<page>[1-9]\d{{0,5}})?", rest):
        return to.ShowAll(int(found["page"] or 1), scope=scope_named(found["scope"] or ""))
    return to.ShowTopic(rest)


def _get(turn: Turn, rest: str) -> Intent | None:
    found = None if turn.named(rest) else _fits(r"(.+?)\s(?:--)?(?:at|on)\s(.+)", rest)
    if found:
        return to.GetAt(_key(turn, found[1]), parse_span(found[2], turn.today))
    return to.Get((_key(turn, rest),))


def _set(turn: Turn, rest: str, *, is_update: bool = False) -> Intent | None:
    # `set preferred chain to Base` has a name of two words, and not the key `preferred`.
    found = _fits(r"(?P<name>[^\s=:]+(?: [^\s=:]+){0,3}?) to\s+(?P<value>\S.*)", rest)
    if found and not (" " in found["name"] and "_" in rest.split()[0]):
        if is_update and not _is_outright(turn, found["name"], found["value"]):
            return None  # a sentence, which may ask for part of a value to change
    else:
        found = _fits(rf"{_NAME}(?:\s*=\s*|:\s+|\s+)(?P<value>\S.*)", rest)
    if not found:
        raise InvalidInput("Give a key and a value, as in: /memory set preferred_chain Base")
    name = unquoted(found["name"])
    stored = turn.named(name) if is_update or " " in name else None
    save = Save(stored.key if stored else to_key(name), unquoted(found["value"]))
    return to.Edit((save,)) if is_update and stored else to.Remember((save,))


def _is_outright(turn: Turn, name: str, value: str) -> bool:
    """One word for another, or a key as it is stored whose value is too short to have parts."""
    if _fits(r"\S+", name) and _fits(r"\S+", value):
        return True
    stored = turn.named(name) if "_" in name else None
    return bool(
        stored and _fits(r"[^\n,;]{1,80}", stored.value) and not find_attempts(stored.value)
    )


def _edit(turn: Turn, rest: str) -> Intent | None:
    entry = turn.named(rest)
    return to.Say(by_hand(turn, entry)) if entry else None


def _on_each(request: Save | Delete, turn: Turn, rest: str) -> Intent | None:
    where = _IN_MEMORY.search(rest)
    names, _, reason = (rest[: where.start()] if where else rest).partition(" because ")
    each = [names] if turn.named(names) else re.split(r",? and |, ?", names)
    keys = (_key(turn, name, may_guess=len(each) <= _MAX_GUESSED) for name in dict.fromkeys(each))
    requests = tuple(replace(request, key=key, reason=reason) for key in keys)
    is_mine = names.lower().startswith("my ")
    return to.Edit(requests, scope=scope_named("my" if is_mine else where[1] if where else ""))


def _restore(turn: Turn, rest: str) -> Intent | None:
    found = _fits(r"(.+?)(?: (?:to )?(?:revision|version|rev) (\d{1,9}))?", rest)
    return found and to.Edit((Restore(_key(turn, found[1]), int(found[2]) if found[2] else None),))


def _pair(verb: str, turn: Turn, rest: str) -> Intent | None:
    found = _fits(r"(.+?) (?:to|as|with|from|and) (.+)", rest) or _fits(r"(\S+)\s+(\S+)", rest)
    if not found:
        raise InvalidInput(f"Give two names, as in: /memory {verb} main_chain to …")
    key, other = _key(turn, found[1]), unquoted(found[2])
    if verb == "owner":
        return to.HandOver(key, other)
    return to.Edit(
        (Save(key, rename_to=other) if verb == "rename" else link(key, _key(turn, other), verb),)
    )


def _note(turn: Turn, rest: str) -> Intent | None:
    found = _fits(rf"{_NAME}\s+(?P<note>.+)", rest)
    entry = found and turn.named(unquoted(found["name"]))
    return to.Edit((Save(entry.key, note=found["note"]),)) if found and entry else None


def _cite(turn: Turn, rest: str) -> Intent | None:
    found = _fits(r"(?P<name>.+?)\s+(?P<url>https?://\S+)", rest)
    if not (found := found or _fits(r"(?P<url>https?://\S+)\s+(?:for|on)\s+(?P<name>.+)", rest)):
        raise InvalidInput("Give a key and a link, as in: /memory cite main_chain https://…")
    return to.Edit((Save(_key(turn, found["name"]), cite=(found["url"],)),))


def _audit(turn: Turn, rest: str) -> Intent | None:
    if entry := turn.named(rest):
        return to.ShowHistory(entry.key)
    found = _fits(
        rf"{_SCOPE}(?:log\b)?\s*(?:before (?P<cursor>\d{{1,12}})\b)?\s*(?P<rest>.*)", rest
    )
    assert found, "the pattern takes anything"
    words, key, person = found["rest"].split(), None, None
    if words and (turn.named(words[0]) or "_" in words[0]):
        key = _key(turn, words.pop(0))
    if words[1:] and words[0].lower() == "by":
        words.pop(0)
        person = words.pop(0)
    elif words and words[0].startswith("@"):
        person = words.pop(0)
    while person and words and words[0].istitle() and not _is_date(turn, " ".join(words)):
        person += f" {words.pop(0)}"
    cursor = int(found["cursor"]) if found["cursor"] else None
    scope = scope_named(found["scope"] or "")
    return to.ShowAudit(_days(turn, " ".join(words)), cursor, person, key, scope=scope)


def _days(turn: Turn, text: str) -> Span | None:
    return parse_span(text.replace("..", " to "), turn.today) if text else None


def _is_date(turn: Turn, text: str) -> bool:
    try:
        return _days(turn, text) is not None
    except InvalidInput:
        return False


def _export(turn: Turn, rest: str) -> Intent | None:
    wanted = file_asked_for(rest, turn.today)
    if wanted.unused:
        raise InvalidInput("Export as json, csv, markdown or safe, or say: /memory export audit")
    return replace(wanted, scope=scope_named(rest))


def _search(turn: Turn, rest: str) -> Intent | None:
    if not rest:
        raise InvalidInput("Say what to look for, as in: /memory search wallet")
    return to.Identify((rest,)) if turn.addresses == (rest,) and len(rest) > 25 else to.Search(rest)


def _whois(turn: Turn, rest: str) -> Intent | None:
    if not rest:
        raise InvalidInput("Give an address, as in: /memory whois 0x…")
    return to.Identify(turn.addresses or (rest,))


def _review(turn: Turn, rest: str) -> Intent | None:
    if _fits(_SCOPE, rest):
        return to.ShowReview(scope=scope_named(rest))
    if found := _fits(r"(.+?) (?:on|by|in|(?=next\s))\s*(.+)", rest):
        if found[2].lower() == "never":
            return to.Edit((Save(_key(turn, found[1]), review_on="never"),))
        day = parse_span(found[2], turn.today, ahead=True).first
        return to.Edit((Save(_key(turn, found[1]), review_on=day),))
    return None


def _always(intent: Intent, turn: Turn, rest: str) -> Intent | None:
    return intent


_PARSERS: dict[str, Callable[[Turn, str], Intent | None]] = {
    "": partial(_always, to.Say(guidance.GREETING)),
    "help": partial(_always, to.Say(guidance.HELP)),
    "follow": partial(_always, to.Follow(on=True)),
    "unfollow": partial(_always, to.Follow(on=False)),
    "console": partial(_always, to.OpenConsole()),
    "undo": lambda turn, rest: None if rest else to.Undo(),
    "ask": lambda turn, rest: to.AskTeam(rest),
    "history": lambda turn, rest: to.ShowHistory(_key(turn, rest)),
    "promote": lambda turn, rest: to.Promote(_key(turn, rest.partition(" to ")[0])),
    "list": _list,
    "get": _get,
    "set": _set,
    "update": partial(_set, is_update=True),
    "note": _note,
    "cite": _cite,
    "edit": _edit,
    "restore": _restore,
    "audit": _audit,
    "export": _export,
    "search": _search,
    "whois": _whois,
    "review": _review,
    **dict.fromkeys(("delete", "forget"), partial(_on_each, Delete(""))),
    **{verb: partial(_on_each, switch) for verb, switch in SWITCHES.items()},
    **{verb: partial(_pair, verb) for verb in ("rename", "link", "unlink", "owner")},
}
