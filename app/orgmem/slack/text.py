"""Slack's text format: reading what a person typed, and writing text that stays text."""

import re
from collections.abc import Mapping

GROUP = "!subteam^"
_TOKEN = re.compile(r"<((?:[@#!]|[A-Za-z][\w+.-]*:)[^<>|]+)(?:\|([^<>]*))?>")
# A channel counts even with a label, because not everyone may be told a private one's name.
_UNNAMED = re.compile(r"<((?:@|!subteam\^)[A-Z0-9]+(?=\|?>)|#[A-Z0-9]+(?=[|>]))")
_ESCAPED_MENTION = re.compile(r"&lt;((?:[@#]|!subteam\^)[A-Z0-9]+(?:\|[^&]*)?)&gt;")
_MENTION = re.compile(r"<(?=[!@#]\w)|@(?=(?:here|channel|everyone)\b)", re.IGNORECASE)
_MARKDOWN_LINK = re.compile(r"\](?=[(:]\s{0,9}<?(?:[A-Za-z]{2,20}:|//))")
_SLACK_LINK = re.compile(r"<([A-Za-z]{2,20}:[^<>|\s]+)\|([^<>]*)>")
# Where a mention addresses someone: first, after a greeting, after a clause, or last.
_ADDRESSES = (r"^\s*{}", r"^\w+ (?:\w+ )?{}", r"(?:[.,!?] |\n){}", r"(?<! is ){}[.!?]*\s*\Z")
_WORD_JOINER = "\u2060"


def decode(text: str, names: Mapping[str, str] | None = None) -> str:
    """A message as it was typed. `names` gives the name behind each of `unnamed_mentions`."""
    known = names or {}
    # Tokens first: afterwards, a typed `<` could not be told from the start of one.
    return unescape(_TOKEN.sub(lambda token: _as_typed(token[1], token[2], known), text))


def decode_but_mentions(text: str) -> str:
    """As typed, without asking Slack for any name. `encode` is the way back."""

    def typed(token: re.Match[str]) -> str:
        is_mention = token[1].startswith(("@", "#", GROUP))
        return token[0] if is_mention else _as_typed(token[1], token[2], {})

    return unescape(_TOKEN.sub(typed, text))


def encode(text: str) -> str:
    return _ESCAPED_MENTION.sub(r"<\1>", escape(text))


def unnamed_mentions(text: str) -> list[str]:
    """Each `@U…`, `#C…` and `!subteam^S…` whose name has to be looked up."""
    return list(dict.fromkeys(_UNNAMED.findall(text)))


def without_address(text: str, bot_id: str, *, in_channel: bool) -> str:
    """Drops the one mention that addresses the bot. One inside a sentence is part of it."""
    mention = rf"[*_]?<@{bot_id}(?:\|[^<>]*)?>[*_]?[,:]? ?"
    for shape in _ADDRESSES if in_channel else _ADDRESSES[:1]:
        if found := re.search(shape.format(f"(?P<address>{mention})"), text):
            return (text[: found.start("address")] + text[found.end("address") :]).strip()
    return text.strip()


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text: str) -> str:
    # Not `html.unescape`, which would also rewrite the `&copy` in a URL's query.
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def defuse(text: str) -> str:
    """Breaks mentions invisibly, for the places that have no way to escape them."""
    return _MENTION.sub(rf"\g<0>{_WORD_JOINER}", text)


def inert_markdown(markdown: str) -> str:
    """Markdown that pings nobody, and whose links show where they lead."""
    return defuse(_MARKDOWN_LINK.sub("] ", _SLACK_LINK.sub(r"\2 (\1)", markdown)))


def length(text: str) -> int:
    """In UTF-16 units: Slack does not say which it counts, and this is the larger."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def head(text: str, limit: int) -> str:
    """As much as fits in `limit`, never half a character."""
    return text[:limit].encode("utf-16-le")[: 2 * limit].decode("utf-16-le", errors="ignore")


def shorten(text: str, limit: int) -> str:
    """Ends in `…` if cut. It cuts between words, as most of an address looks like all of one."""
    if length(text) <= limit:
        return text
    start = head(text, limit - 1)
    last_gap = max(start.rfind(" "), start.rfind("\n"))
    return (start[: last_gap + 1] if last_gap > max(0, len(start) - 100) else start) + "…"


def split(text: str, limit: int) -> list[str]:
    """Pieces within `limit` that add up to the text, ending at a line or a word where possible."""
    pieces, start = [], 0
    while start < len(text):
        piece = head(text[start : start + limit], limit)
        if start + len(piece) < len(text):
            middle = len(piece) // 2
            piece = piece[: piece.rfind("\n", middle) + 1 or piece.rfind(" ", middle) + 1 or None]
        pieces.append(piece)
        start += len(piece)
    return pieces


def _as_typed(target: str, label: str | None, names: Mapping[str, str]) -> str:
    if target[0] in "@#":
        return target[0] + (escape(names.get(target, "")) or label or target[1:])
    if target[0] == "!":
        return label or "@" + escape(names.get(target) or target.removeprefix(GROUP).lstrip("!"))
    scheme, _, rest = target.partition(":")
    if scheme == "tel":
        return label or rest
    if scheme == "mailto":
        target = rest
    if not label or label == target:
        return target
    if target == f"http://{label}":  # a bare domain, which Slack made into a link
        return label
    # Slack labels a pasted link with its own address, cut short if it is long.
    is_own_address = rest.removeprefix("//").startswith(label.partition("…")[0]) and "." in label
    return target if is_own_address else f"{label} ({target})"
