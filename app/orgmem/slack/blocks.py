"""Block Kit builders. They take plain text, keep it inert, and fit Slack's limits."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from orgmem.slack.text import escape, inert_markdown, length, shorten, split
from orgmem.views.lists import Paged

Block = dict[str, Any]

MAX_OPTIONS = 100
_FENCE = "```"
# Slack makes a block of each heading, rule, table and fence, and another of the prose after it.
_OWN_BLOCK = re.compile(r"^ {0,3}(?:#{1,6} |```|[|: ]{0,4}(?:---|\*\*\*|___|-\|))", re.MULTILINE)
_LONGEST_LINE = 10_500  # a whole value fits on one


def plain(text: str, limit: int = 3000) -> Block:
    return {"type": "plain_text", "text": shorten(text, limit), "emoji": False}


def styled(text: str, *styles: str) -> Block:
    span = {"type": "text", "text": text}
    return span | {"style": dict.fromkeys(styles, True)} if styles else span


def bold(text: str) -> Block:
    return styled(text, "bold")


def code(text: str) -> Block:
    return styled(text, "code")


def link(url: str, label: str = "") -> Block:
    return {"type": "link", "url": url, "text": label or url}


def line(*spans: str | Block) -> Block:
    """A part of `rich`, made of plain strings and `styled` ones."""
    elements = [styled(span) if isinstance(span, str) else span for span in spans if span]
    return {"type": "rich_text_section", "elements": elements}


def verbatim(*spans: str | Block) -> Block:
    """A part of `rich` in a fixed-width box: the only way that Slack shows a value unaltered."""
    return line(*spans) | {"type": "rich_text_preformatted"}


def rich(*parts: Block) -> Block:
    return {"type": "rich_text", "elements": list(parts)}


def paragraph(*spans: str | Block) -> Block:
    return rich(line(*spans))


def paragraphs(text: str) -> list[Block]:
    return [paragraph(piece) for piece in split(text, 3_000)]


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


def button(label: str, action_id: str, value: str = "-", style: str | None = None) -> Block:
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


def menu(
    placeholder: str, action_id: str, options: Sequence[Block], chosen: str | None = None
) -> Block:
    element = picker("static", placeholder, action_id) | {"options": list(options)}
    initial = next((option for option in options if option["value"] == chosen), None)
    return element | {"initial_option": initial} if initial else element


def picker(kind: str, placeholder: str, action_id: str) -> Block:
    """A menu that Slack fills, with its `users` or its `conversations`."""
    return {"type": f"{kind}_select", "action_id": action_id, "placeholder": plain(placeholder)}


def entered(view: Mapping[str, Any], name: str, initial: str = "") -> str:
    """What was typed, chosen or picked in the `field` of this name."""
    state = view["state"]["values"].get(name, {}).get(name)
    if state is None:  # not reported, which is not the same as emptied
        return initial
    return chosen_in(state)


def chosen_in(state: Mapping[str, Any]) -> str:
    """The value of an input or of a click, whatever kind of element it came from."""
    kinds = ("value", "selected_date", "selected_user", "selected_conversation")
    return next(filter(None, map((state.get("selected_option") or state).get, kinds)), "")


def row(title: str, detail: str = "", accessory: Block | None = None) -> Block:
    """A bold title over a line of detail. Slack styles both, so neither may be a stored value."""
    text = f"*{escape(title)}*\n{escape(detail)}".strip()
    block = {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}
    return block | {"accessory": accessory} if accessory else block


def asking_first(element: Block, question: str, consequence: str, yes: str) -> Block:
    """Slack puts the question before it sends the click."""
    dialog = {
        "title": plain(question, 100),
        "text": plain(consequence, 300),
        "confirm": plain(yes, 30),
        "deny": plain("Cancel"),
    }
    return element | {"confirm": dialog}


def pager(paged: Paged[Any], action: str, value_of: Callable[[int], object]) -> list[Block]:
    turns = [button(to, f"{action}:{to}", str(value_of(n))) for to, n in paged.turns.items()]
    return [context(paged.label), actions(*turns)] if turns else []


def readable(node: Block | Sequence[Block]) -> str:
    """The text that blocks show, without their buttons."""
    match node:
        case {"type": "rich_text_section" | "rich_text_preformatted", "elements": spans}:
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


@dataclass(frozen=True, slots=True)
class Room:
    blocks: int
    characters: int


# Slack allows 50 blocks, and has refused messages near 13,200 characters in all.
MESSAGE = Room(blocks=48, characters=12_500)
# A view may weigh 250 kB, and JSON spends up to six bytes on a character.
VIEW = Room(blocks=95, characters=35_000)


def paginate(blocks: Iterable[Block], room: Room = MESSAGE) -> list[list[Block]]:
    pages: list[list[Block]] = []
    count, characters = room.blocks, 0
    for block in blocks:
        weight = 1 + _extra_blocks(block["text"]) if block["type"] == "markdown" else 1
        block_size = size([block])
        if count + weight > room.blocks or characters + block_size > room.characters:
            pages.append([])
            count, characters = 0, 0
        pages[-1].append(block)
        count, characters = count + weight, characters + block_size
    return pages


def markdown(text: str) -> list[Block]:
    """A model's words, in blocks that each fit a message. Views cannot show these."""
    chunks = _chunks(inert_markdown(text))
    return [{"type": "markdown", "text": chunk} for chunk in chunks if chunk.strip()]


def _chunks(text: str) -> Iterator[str]:
    chunk, count, characters, in_code = "", 0, 0, False
    for line in (piece for whole in text.splitlines(True) for piece in split(whole, _LONGEST_LINE)):
        # A table's header comes before the line that gives it away, so break at a blank one.
        is_crowded = count > MESSAGE.blocks - (8 if line.strip() else 16)
        if is_crowded or characters + length(line) > _LONGEST_LINE + 500:
            yield f"{chunk}\n{_FENCE}" if in_code else chunk
            chunk, count, characters = f"{_FENCE}\n" if in_code else "", 0, 0
        chunk += line
        count, characters = count + _extra_blocks(line), characters + length(line)
        in_code ^= line.count(_FENCE) == 1
    yield chunk


def _extra_blocks(text: str) -> int:
    return 2 * len(_OWN_BLOCK.findall(text))
