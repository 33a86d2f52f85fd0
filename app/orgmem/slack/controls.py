"""Menus, rows and paging: what views need beyond a message's blocks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from orgmem.slack.blocks import Block, actions, button, context, plain
from orgmem.slack.text import escape

MAX_OPTIONS = 100

Item = TypeVar("Item")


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
    return (state.get("selected_option") or state).get("value") or state.get("selected_date") or ""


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


@dataclass(frozen=True, slots=True)
class Paged(Generic[Item]):
    """One page of a list. A page past the end, after the list has shrunk, is the last one."""

    everything: Sequence[Item]
    size: int
    wanted: int

    @property
    def last(self) -> int:
        return max(len(self.everything) - 1, 0) // self.size

    @property
    def number(self) -> int:
        return min(self.wanted, self.last)

    @property
    def items(self) -> Sequence[Item]:
        return self.everything[self.number * self.size : (self.number + 1) * self.size]

    def footer(self, action: str, value_of: Callable[[int], object]) -> list[Block]:
        turns = [
            button(label, f"{action}:{label}", str(value_of(number)))
            for label, number in (("Previous", self.number - 1), ("Next", self.number + 1))
            if 0 <= number <= self.last
        ]
        where = context(f"Page {self.number + 1:,} of {self.last + 1:,}")
        return [where, actions(*turns)] if turns else []
