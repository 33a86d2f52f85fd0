"""Editing a value of up to 10 KB in Slack's inputs, which hold 3,000 characters each.

Slack may trim an input or change its line endings. So the whitespace between boxes never enters
them, and a box that was left alone yields the original text rather than what Slack sent back.
"""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from orgmem.slack.blocks import Block, actions, button, field, text_box
from orgmem.slack.controls import entered
from orgmem.slack.text import split

ADD_BOX = "editor_add_box"
_FILLED_TO = 2_700  # leaves room to type
_MAX_BOXES = 10


def value_editor(value: str = "", name: str = "value") -> list[Block]:
    """Its first block's id is `name`, which is where to report an error."""
    boxes = [_box(name, index, text.strip()) for index, text in enumerate(_parts(value) or [""])]
    return [*boxes, _add_box_button(name, len(boxes))]


def edited_value(view: Mapping[str, Any], original: str = "", name: str = "value") -> str:
    """What the editor holds on submission. `original` is the value that it was drawn with."""
    parts, value = _parts(original), ""
    boxes = list(zip_longest(range(_MAX_BOXES), parts))
    texts = [entered(view, _box_id(name, index), part or "") for index, part in boxes]
    for (index, part), text in zip(boxes, texts, strict=True):
        if part is None:
            value += f"\n{text}" if value and text and not value.endswith("\n") else text
        elif _comparable(text) == _comparable(part):
            value += part
        elif text:
            # Whitespace that the box never showed stays, unless the whole value is retyped.
            has_more = index > 0 or any(texts[1 : len(parts)])
            before, _, after = part.partition(part.strip())
            value += before + text.strip() + after if has_more else text
    return value


def with_another_box(blocks: list[Block], request: str) -> list[Block]:
    """The modal's blocks after a click on `ADD_BOX`, whose value is `request`."""
    name, _, count = request.rpartition(" ")
    index = int(count)
    box = _box(name, index, "")
    added = [box, _add_box_button(name, index + 1)] if index + 1 < _MAX_BOXES else [box]
    return [
        new
        for block in blocks
        for new in (added if block.get("block_id") == f"{name}.add" else [block])
    ]


def _parts(value: str) -> list[str]:
    """Pieces that add up to the value, none of them blank."""
    parts: list[str] = []
    for piece in split(value, _FILLED_TO):
        if parts and (piece.isspace() or parts[-1].isspace()):
            parts[-1] += piece
        else:
            parts.append(piece)
    return parts


def _comparable(text: str) -> list[str]:
    return text.strip().splitlines()


def _box(name: str, index: int, text: str) -> Block:
    hint = "Follows on a new line." if index and not text else None
    label = "Value, continued" if index else "Value"
    box = text_box(text, multiline=True)
    return field(_box_id(name, index), label, box, hint=hint, optional=index > 0)


def _box_id(name: str, index: int) -> str:
    return f"{name}.{index}" if index else name


def _add_box_button(name: str, count: int) -> Block:
    return actions(button("More room", ADD_BOX, f"{name} {count}")) | {"block_id": f"{name}.add"}
