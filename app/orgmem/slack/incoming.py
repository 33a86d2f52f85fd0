"""A message from Slack, as the person who reads it there would copy it out."""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from orgmem.domain.errors import LookupFailed
from orgmem.domain.people import Directory
from orgmem.slack.text import decode, escape, unnamed_mentions

Node = Mapping[str, Any]

_MAX_NAMES = 20
_SHORTCODE = re.compile(r":[a-z0-9_+-]+:(?::skin-tone-\d:)?")
# Only those that stand apart: Slack also sees an emoji in `a:b:c` and in a MAC address.
_SHORTCODES = re.compile(
    r"(?<![^\s(\"'\x80-\U0010ffff])(?::[a-z0-9_+-]+:)+(?![^\s)\"'.,!?\x80-\U0010ffff])"
)


def text_of(message: Node) -> str:
    """In Slack's escaped form."""
    text, blocks = message.get("text") or "", message.get("blocks") or []
    if message.get("bot_id"):  # beside blocks, an app's `text` is a summary for notifications
        return _shown([blocks or text, message.get("attachments")])
    return _with_emoji(text, blocks)


async def as_typed(sent: str, directory: Directory) -> str:
    """Without Slack's escapes, and with people and channels by name."""
    names = {}

    async def look_up(mention: str) -> None:
        find = directory.person if mention[0] == "@" else directory.channel
        with suppress(LookupFailed):  # its id will do
            names[mention] = (await find(mention[1:])).name

    await asyncio.gather(*map(look_up, unnamed_mentions(sent)[:_MAX_NAMES]))
    return decode(sent, names)


def _with_emoji(text: str, blocks: Sequence[Node]) -> str:
    """`text` spells each emoji as a `:shortcode:`. Only the blocks have its characters."""
    spans = list(_spans(blocks))
    spelled_out = {code for span in spans for code in _SHORTCODE.findall(span.get("text", ""))}
    emoji = {
        _shortcode(span): _characters(span)
        for span in spans
        if span.get("type") == "emoji" and _shortcode(span) not in spelled_out
    }

    def restore(run: re.Match[str]) -> str:
        return _SHORTCODE.sub(lambda code: emoji.get(code[0], code[0]), run[0])

    return _SHORTCODES.sub(restore, text) if emoji else text


def _spans(nodes: Sequence[Node]) -> Iterator[Node]:
    for node in nodes:
        if "elements" in node:
            yield from _spans(node["elements"])
        elif node.get("type") in ("text", "emoji"):
            yield node


def _shortcode(emoji: Node) -> str:
    tone = emoji.get("skin_tone")
    return f":{emoji['name']}:" + (f":skin-tone-{tone}:" if tone else "")


def _characters(emoji: Node) -> str:
    """A workspace's own emoji has none, and keeps its name."""
    points = (emoji.get("unicode") or "").split("-")
    return "".join(chr(int(point, 16)) for point in points if point) or _shortcode(emoji)


def _shown(node: Any) -> str:
    """What blocks and attachments show, without their buttons and small print."""
    match node:
        case str():
            return node
        case [*children]:
            return "\n".join(filter(None, map(_shown, children)))
        case {"type": "actions" | "context" | "input"}:
            return ""
        case {"type": "plain_text" | "markdown", "text": text}:
            return escape(text)
        case {"type": "rich_text_section" | "rich_text_preformatted" | "rich_text_quote"}:
            return "".join(map(_shown_span, node["elements"]))
        case {}:
            parts = ("title", "text", "value", "fields", "elements", "blocks", "rows")
            return _shown([node.get(part) for part in parts])
    return ""


def _shown_span(span: Node) -> str:
    match span:
        case {"type": "link", "url": url}:
            return f"<{escape(url)}|{escape(span.get('text', url))}>"
        case {"type": "user", "user_id": user_id}:
            return f"<@{user_id}>"
        case {"type": "channel", "channel_id": channel_id}:
            return f"<#{channel_id}>"
        case {"type": "emoji"}:
            return _characters(span)
    return escape(span.get("text", ""))
