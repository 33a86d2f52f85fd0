"""A message from Slack, as the person who reads it there would copy it out."""

import asyncio
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from orgmem import guard
from orgmem.domain.entries import Author
from orgmem.domain.errors import Forbidden, LookupFailed
from orgmem.domain.people import Role
from orgmem.domain.threads import Post
from orgmem.slack.client import SlackFailed
from orgmem.slack.place import is_dm
from orgmem.slack.services import Services
from orgmem.slack.text import GROUP, decode, escape, unescape, unnamed_mentions

Node = Mapping[str, Any]
Table = list[list[str]]

MAX_POSTS = 50  # of a thread: its first message, and the latest
_MEDIA = ("image/", "audio/", "video/")
_HOUSEKEEPING = re.compile(r"(channel|group)_\w+|(un)?pinned_item|tombstone|assistant_app_thread")
_USE_THE_SHORTCUT = (
    "I can't read this thread. Open the ⋮ menu on the message that you mean, and choose "
    "Save to memory."
)
_MAX_NAMES = 20
_EMPHASIS = re.compile(
    r"(?<![^\s(])(?:\*_?|_\*?)([^\W_][^*_\n]{0,300})(?:\*_?|_\*?)(?![^\s).,:;!?])"
)
_BAR_OR_TOKEN = re.compile(r"\||(<[^<>]*>)")  # Slack's own `|`, inside `<…>`, is not a cell's
_SHORTCODE = re.compile(r":[a-z0-9_+-]+:(?::skin-tone-\d:)?")
# Only those that stand apart: Slack also sees an emoji in `a:b:c` and in a MAC address.
_SHORTCODES = re.compile(
    r"(?<![^\s(\"'\x80-\U0010ffff])(?::[a-z0-9_+-]+:)+(?![^\s)\"'.,!?\x80-\U0010ffff])"
)


def text_of(message: Node) -> str:
    """Its own words in Slack's escaped form, then any table pasted into it as Markdown."""
    return "\n".join(filter(None, [words_of(message), *map(_as_markdown, tables_of(message))]))


def words_of(message: Node) -> str:
    text, blocks = message.get("text") or "", message.get("blocks") or []
    if message.get("bot_id"):  # beside blocks, an app's `text` is a summary for notifications
        return _shown([blocks or text, message.get("attachments")])
    return _without_emphasis(_with_emoji(text, blocks), blocks)


def tables_of(message: Node) -> list[Table]:
    """A pasted table is in no `text`. A link's preview may hold one too, which nobody pasted."""
    pasted = (each for each in message.get("attachments") or () if not _leads_elsewhere(each))
    return [
        [[_shown(cell) for cell in row] for row in block["rows"]]
        for holder in (message, *pasted)
        for block in holder.get("blocks") or ()
        if block.get("type") == "table" and block.get("rows")
    ]


def shares_of(message: Node) -> list[Node]:
    """The messages forwarded in this one."""
    return [each for each in message.get("attachments") or () if each.get("is_share")]


def files_to_read(message: Node, said: str) -> list[Node]:
    """Beside words, a screenshot only illustrates them, and a Drive file is a link in them."""
    return [
        file
        for file in message.get("files") or ()
        if not (said and (file.get("mimetype", "").startswith(_MEDIA) or _is_external(file)))
    ]


@dataclass(frozen=True, slots=True)
class MessageReader:
    """Reads messages for one person's request in one conversation."""

    services: Services
    asker_id: str
    channel_id: str

    async def typed(self, sent: str) -> str:
        """Without Slack's escapes, and with people, groups and channels by name."""
        names = {}

        async def look_up(mention: str) -> None:
            with suppress(LookupFailed):  # its label or its id will do
                names[mention] = await self._name(mention)

        await asyncio.gather(*map(look_up, unnamed_mentions(sent)[:_MAX_NAMES]))
        return decode(sent, names)

    async def post(self, message: Node, link: str | None = None) -> Post:
        link = link or self.link_to(message)
        text, author = await asyncio.gather(self.typed(text_of(message)), self._author(message))
        return Post(text, author, link, is_askers=self._is_askers(message))

    async def forwarded(self, message: Node) -> list[Post]:
        posts = [
            await self.post(_as_message(share), share.get("from_url") or self.link_to(message))
            for share in shares_of(message)
        ]
        return [post for post in posts if post.text.strip()]

    async def thread_before(self, message: Node) -> list[Post]:
        """What others have written there, oldest first."""
        try:
            thread = await self.thread_of(message)
        except SlackFailed as failure:
            raise (failure if failure.may_pass else Forbidden(_USE_THE_SHORTCUT)) from None
        earlier = [
            each
            for each in thread
            if each["ts"] < message["ts"]
            and not self.services.workspace.wrote(each)
            and not _HOUSEKEEPING.fullmatch(each.get("subtype") or "")
        ]
        del earlier[1 : 1 - MAX_POSTS]
        groups = await asyncio.gather(*map(self._posts_in, earlier))
        return [post for group in groups for post in group if post.text.strip()]

    async def thread_of(self, message: Node) -> list[Node]:
        ts, every = message.get("thread_ts") or message["ts"], self.services.client.every
        thread = await every("conversations.replies", "messages", channel=self.channel_id, ts=ts)
        return list({each["ts"]: each for each in thread}.values())  # each page repeats the first

    def link_to(self, message: Node) -> str:
        workspace = self.services.workspace
        return workspace.link_to(self.channel_id, message["ts"], message.get("thread_ts"))

    async def _posts_in(self, message: Node) -> list[Post]:
        return [await self.post(message), *await self.forwarded(message)]

    def _is_askers(self, message: Node) -> bool:
        return message.get("user") == self.asker_id and not message.get("bot_id")

    async def _author(self, message: Node) -> Author:
        """Whoever cannot be looked up counts as an outsider, so that the card warns."""
        if message.get("bot_id"):
            name = (message.get("bot_profile") or {}).get("name") or message.get("username")
            return Author(name=guard.redact(name or "An app").text, role=Role.BOT)
        with suppress(LookupFailed):
            if message.get("user"):
                person = await self.services.directory.person(message["user"])
                return Author(name=person.name, role=person.role, id=person.id)
        return Author(name="Someone unknown", role=Role.OUTSIDER)

    async def _name(self, mention: str) -> str:
        directory = self.services.directory
        if mention.startswith(GROUP):
            return await directory.group_handle(mention.removeprefix(GROUP))
        if mention[0] == "@":
            return (await directory.person(mention[1:])).name
        channel = await directory.channel(mention[1:])
        if not channel.is_private or channel.id == self.channel_id:
            return channel.name
        members = await directory.member_ids(channel.id) if is_dm(self.channel_id) else ()
        return channel.name if self.asker_id in members else channel.id


def _as_message(share: Node) -> Node:
    copies = share.get("message_blocks") or [{}]
    return {
        "user": share.get("author_id"),
        "bot_id": share.get("bot_id"),
        "text": share.get("text"),
        "blocks": (copies[0].get("message") or {}).get("blocks") or share.get("blocks"),
    }


def _leads_elsewhere(attachment: Node) -> bool:
    return any(map(attachment.get, ("is_share", "from_url", "original_url", "app_unfurl_url")))


def _is_external(file: Node) -> bool:
    return bool(file.get("is_external")) or file.get("mode") == "external"


def _as_markdown(table: Table) -> str:
    def line(row: Sequence[str]) -> str:
        cells = (_BAR_OR_TOKEN.sub(lambda found: found[1] or r"\|", cell) for cell in row)
        return f"| {' | '.join(cells)} |".replace("\n", " ")

    return "\n".join(map(line, [table[0], ["---"] * len(table[0]), *table[1:]]))


def _without_emphasis(text: str, blocks: Sequence[Node]) -> str:
    """`text` marks bold and italic words with `*` and `_`, which nobody sees in Slack."""
    emphasised = {
        span["text"].strip()
        for span in _spans(blocks)
        if any(map((span.get("style") or {}).get, ("bold", "italic"))) and "text" in span
    }
    literal = "".join(span.get("text", "") for span in _spans(blocks))

    def plain(found: re.Match[str]) -> str:
        is_markup = unescape(found[1]) in emphasised and found[0] not in literal
        return found[1] if is_markup else found[0]

    return _EMPHASIS.sub(plain, text) if emphasised else text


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
        case {"type": "actions" | "context" | "input" | "table"}:
            return ""
        case {"type": "plain_text" | "markdown" | "raw_text" | "raw_number", "text": text}:
            return escape(text)
        case {"type": "raw_number", "value": number}:
            return str(number)
        case {"type": "rich_text_section" | "rich_text_preformatted" | "rich_text_quote"}:
            return "".join(map(_shown_span, node["elements"]))
        case {}:
            parts = ("title", "text", "value", "fields", "elements", "blocks")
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
        case {"type": "usergroup", "usergroup_id": group_id}:
            return f"<{GROUP}{group_id}>"
        case {"type": "emoji"}:
            return _characters(span)
    return escape(span.get("text", ""))
