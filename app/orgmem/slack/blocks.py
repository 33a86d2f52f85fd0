"""Block Kit builders. They take plain text, keep it inert, and keep within Slack's limits."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from orgmem.slack.text import length, shorten

Block = dict[str, Any]


def plain(text: str, limit: int = 3000) -> Block:
    return {"type": "plain_text", "text": shorten(text, limit), "emoji": False}


def bold(text: str) -> Block:
    return {"type": "text", "text": text, "style": {"bold": True}}


def code(text: str) -> Block:
    return {"type": "text", "text": text, "style": {"code": True}}


def line(*spans: str | Block) -> Block:
    """A part of `rich`, made of plain strings, `bold` and `code`."""
    elements = [
        {"type": "text", "text": span} if isinstance(span, str) else span for span in spans if span
    ]
    return {"type": "rich_text_section", "elements": elements}


def verbatim(text: str) -> Block:
    """A part of `rich` in a fixed-width box: the only way that Slack shows a value unaltered."""
    return {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": text}]}


def rich(*parts: Block) -> Block:
    return {"type": "rich_text", "elements": list(parts)}


def paragraph(*spans: str | Block) -> Block:
    return rich(line(*spans))


def section(text: str, accessory: Block) -> Block:
    """Text with a button or a menu beside it."""
    return {"type": "section", "text": plain(text), "accessory": accessory}


def header(text: str) -> Block:
    return {"type": "header", "text": plain(text, 150)}


def context(*facts: str | None) -> Block:
    """Small print, with a dot between the facts."""
    return {"type": "context", "elements": [plain(" · ".join(filter(None, facts)))]}


def divider() -> Block:
    return {"type": "divider"}


def button(
    label: str, action_id: str, value: str = "-", style: Literal["primary", "danger"] | None = None
) -> Block:
    """`value` names what to act on. It is never the content, which is read again on the click."""
    element = {"type": "button", "text": plain(label, 75), "action_id": action_id, "value": value}
    return element | {"style": style} if style else element


def option(label: str, value: str) -> Block:
    return {"text": plain(label, 75), "value": value}


def actions(*elements: Block) -> Block:
    return {"type": "actions", "elements": list(elements)}


def field(
    name: str, label: str, element: Block, *, hint: str | None = None, optional: bool = False
) -> Block:
    """An input whose block id and action id are both `name`."""
    block = {"type": "input", "block_id": name, "label": plain(label, 2000), "optional": optional}
    block["element"] = element | {"action_id": name}
    return block | {"hint": plain(hint, 2000)} if hint else block


def text_box(initial: str = "", *, multiline: bool = False, limit: int = 3000) -> Block:
    element = {"type": "plain_text_input", "multiline": multiline, "max_length": limit}
    return element | {"initial_value": initial} if initial else element


def modal(
    title: str,
    blocks: Sequence[Block],
    *,
    submit: str | None = None,
    callback_id: str = "",
    subject: str = "",
) -> Block:
    """`subject` comes back as `Interaction.subject` on whatever is done in this modal."""
    view = {
        "type": "modal",
        "title": plain(title, 24),
        "close": plain("Cancel" if submit else "Close"),
        "blocks": list(blocks),
        "private_metadata": subject,
    }
    return view | {"submit": plain(submit, 24), "callback_id": callback_id} if submit else view


def with_blocks(shown: Mapping[str, Any], blocks: Sequence[Block]) -> Block:
    """A modal that Slack echoed, redrawn. Inputs whose ids stay keep what was typed into them."""
    kept = ("type", "title", "submit", "close", "callback_id", "private_metadata")
    return {name: shown[name] for name in kept if shown.get(name)} | {"blocks": list(blocks)}


def when(moment: datetime) -> str:
    utc = moment.astimezone(UTC)
    return f"{utc.day} {utc:%b %Y, %H:%M} UTC"


def readable(node: Block | Sequence[Block]) -> str:
    """The text that blocks show, without their buttons."""
    match node:
        case {"type": "rich_text_section", "elements": spans}:
            return "".join(span["text"] for span in spans)
        case {"type": "actions"}:
            return ""
        case {"text": str(text)}:
            return text
        case {"text": inner} | {"elements": inner}:
            return readable(inner)
        case dict():
            return ""
        case _:
            return "\n".join(filter(None, map(readable, node)))


def size(blocks: Sequence[Block]) -> int:
    """As JSON: Slack has refused messages whose text alone was well within its limit."""
    return length(json.dumps(blocks, ensure_ascii=False, separators=(",", ":")))
