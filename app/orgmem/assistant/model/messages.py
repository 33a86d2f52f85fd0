"""What goes to a model and what comes back, whichever API carries it."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from orgmem.prompting import phrase_from, prompt_table

Json = dict[str, Any]

phrase = partial(phrase_from, "assistant")


def tool(name: str) -> Json:
    """One of the assistant's own tools."""
    return {"name": name, **prompt_table("assistant")["tools"][name]}


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    arguments_json: str

    @property
    def arguments(self) -> Json | None:
        """`None` if the model wrote anything but a JSON object."""
        try:
            parsed = json.loads(self.arguments_json or "{}")
            json.dumps(parsed, ensure_ascii=False).encode()  # an escape may be half a character
        except (ValueError, RecursionError):
            return None
        return parsed if isinstance(parsed, dict) else None


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    calls: tuple[Call, ...]
    cut_off: bool
    input_tokens: int
    output_tokens: int
    reasoning: tuple[Json, ...] = ()  # opaque, and sent back with the results of the calls


@dataclass(frozen=True, slots=True)
class Step:
    """A completion that called tools, and the result of each call in order."""

    completion: Completion
    results: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Prompt:
    """In order from stable to changing, which is what lets a provider cache it."""

    instructions: str
    tools: tuple[Json, ...]  # each with a name, a description and parameters
    messages: tuple[Message, ...]
    steps: tuple[Step, ...] = ()
