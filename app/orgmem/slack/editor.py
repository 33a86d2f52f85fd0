"""Editing a value of up to 10 KB in Slack's inputs, which hold 3,000 characters each.

Slack may trim an input or change its line endings. So the whitespace between boxes never enters
them, and each box yields its original text with only what was edited changed.
"""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from orgmem.domain.entries import MAX_REMARK_CHARS
from orgmem.slack.blocks import Block, actions, button, entered, field, text_box, with_blocks
from orgmem.slack.interaction import Interaction
from orgmem.slack.text import split
from orgmem.views.diff import as_edited
from orgmem.views.forms import HINTS

ADD_BOX = "editor_add_box"
_FILLED_TO = 2_700  # leaves room to type
_MAX_BOXES = 10


def value_editor(value: str = "", name: str = "value") -> list[Block]:
    """Its first block's id is `name`, which is where to report an error."""
    boxes = [_box(name, index, text.strip()) for index, text in enumerate(_parts(value) or [""])]
    return [*boxes, _add_box_button(name, len(boxes))]


def edited_value(view: Mapping[str, Any], original: str = "", name: str = "value") -> str:
    """What the editor holds on submission. `original` is the value that it was drawn with."""
    value = ""
    for index, part in zip_longest(range(_MAX_BOXES), _parts(original)):
        text = entered(view, _box_id(name, index), part or "")
        if part is None:
            joint = "\n" if value and text and not value.endswith("\n") else ""
            value += joint + as_edited("", text)
        elif text.strip():
            value += as_edited(part, text, trims=True)
    return value


def remark_field(name: str, text: str = "", suffix: str = "") -> Block:
    """The box for a note or a reason."""
    box = text_box(text, limit=MAX_REMARK_CHARS)
    return field(name + suffix, name.capitalize(), box, hint=HINTS[name], optional=True)


async def add_box(interaction: Interaction) -> None:
    name, _, count = interaction.value.rpartition(" ")
    index = int(count)
    box = _box(name, index, "")
    added = [box, _add_box_button(name, index + 1)] if index + 1 < _MAX_BOXES else [box]
    blocks = [
        new
        for block in interaction.view["blocks"]
        for new in (added if block.get("block_id") == f"{name}.add" else [block])
    ]
    await interaction.show_modal(with_blocks(interaction.view, blocks))


def _parts(value: str) -> list[str]:
    """Pieces that add up to the value, none of them blank."""
    parts: list[str] = []
    for piece in split(value, _FILLED_TO):
        if parts and (piece.isspace() or parts[-1].isspace()):
            parts[-1] += piece
        else:
            parts.append(piece)
    return parts


def _box(name: str, index: int, text: str) -> Block:
    hint = "Follows on a new line." if index and not text else None
    label = "Value, continued" if index else "Value"
    box = text_box(text, multiline=True)
    return field(_box_id(name, index), label, box, hint=hint, optional=index > 0)


def _box_id(name: str, index: int) -> str:
    return f"{name}.{index}" if index else name


def _add_box_button(name: str, count: int) -> Block:
    return actions(button("More room", ADD_BOX, f"{name} {count}")) | {"block_id": f"{name}.add"}
