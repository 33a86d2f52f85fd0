"""What goes to a model and what comes back, whichever API carries it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from orgmem.prompting import phrase_from, prompt_table

Json = dict[str, Any]
Shape = TypeVar("Shape", bound=BaseModel)

_Given = TypeVar("_Given")
# An argument that a model may leave out, or fill with "" or 0 to mean the same.
Omissible = Annotated[_Given | None, BeforeValidator(lambda given: given or None)]

phrase = partial(phrase_from, "assistant")


def tool(name: str) -> Json:
    """One of the assistant's own tools."""
    return {"name": name, **prompt_table("assistant")["tools"][name]}


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments_json: str

    @cached_property
    def arguments(self) -> Json | None:
        """`None` if the model wrote anything but a JSON object."""
        try:
            parsed = json.loads(self.arguments_json or "{}")
            json.dumps(parsed, ensure_ascii=False).encode()  # an escape may be half a character
        except (ValueError, RecursionError):
            return None
        return parsed if isinstance(parsed, dict) else None

    def parse(self, shape: type[Shape]) -> Shape | None:
        """The arguments, if they fit. Models write null for what they leave out."""
        given = {name: value for name, value in (self.arguments or {}).items() if value is not None}
        try:
            return shape.model_validate(given) if self.arguments is not None else None
        except ValidationError:
            return None


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    calls: tuple[Call, ...]
    cut_off: bool
    input_tokens: int
    output_tokens: int
    # The answer in its API's own form. Providers hide signatures in it, and want them back.
    as_received: tuple[Json, ...] = ()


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

    @property
    def text(self) -> str:
        """All that orgmem wrote in it, apart from the tools."""
        results = (result for step in self.steps for result in step.results)
        return "\n".join([self.instructions, *(each.text for each in self.messages), *results])

    def after(self, completion: Completion, results: Iterable[str]) -> Self:
        return replace(self, steps=(*self.steps, Step(completion, tuple(results))))
