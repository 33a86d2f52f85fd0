"""The two APIs' requests and answers. An answer is validated, since any server may have sent it."""

import re
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from orgmem.assistant.model.messages import Call, Completion, Json, Prompt, Step

MAX_OUTPUT_TOKENS = 8192  # reasoning counts, and a proposal may repeat a 10 KB value

_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


class NoAnswer(Exception):
    """The provider says that it produced none. `code` is its word for why."""

    def __init__(self, code: str | None) -> None:
        self.code = code


def responses_request(prompt: Prompt) -> Json:
    items: list[Json] = [{"role": each.role, "content": each.text} for each in prompt.messages]
    for step in prompt.steps:
        items += step.completion.as_received
        items += (
            {"type": "function_call_output", "call_id": call.id, "output": result}
            for call, result in _answered(step)
        )
    return {
        "instructions": prompt.instructions,
        "tools": [{"type": "function", "strict": False} | tool for tool in prompt.tools],
        "input": items,
        "max_output_tokens": MAX_OUTPUT_TOKENS,
        "store": False,
    }


def chat_request(prompt: Prompt) -> Json:
    messages: list[Json] = [{"role": "system", "content": prompt.instructions}]
    messages += ({"role": each.role, "content": each.text} for each in prompt.messages)
    for step in prompt.steps:
        messages += step.completion.as_received
        messages += (
            {"role": "tool", "tool_call_id": call.id, "content": result}
            for call, result in _answered(step)
        )
    return {
        "tools": [{"type": "function", "function": tool} for tool in prompt.tools],
        "messages": messages,
        "max_completion_tokens": MAX_OUTPUT_TOKENS,
    }


def _answered(step: Step) -> list[tuple[Call, str]]:
    return list(zip(step.completion.calls, step.results, strict=True))


class _Received(BaseModel):
    """Keeps the fields that we do not know."""

    model_config = ConfigDict(extra="allow")

    def as_received(self) -> Json:
        # Some servers send a null that they then refuse to take back.
        return self.model_dump(exclude_none=True)


class _Function(_Received):
    name: str | None = None
    arguments: str | None = None

    def call(self, call_id: str | None) -> Call:
        return Call(call_id or "", self.name or "", self.arguments or "")

    def returnable(self) -> Self:
        """A made-up name, or arguments that are not JSON, would have the next request refused."""
        name = self.name if _TOOL_NAME.fullmatch(self.name or "") else "unknown"
        arguments = self.arguments if self.call(None).arguments else "{}"
        return self.model_copy(update={"name": name, "arguments": arguments})


class _Usage(BaseModel):
    input_tokens: int | None = None
    output_tokens: int | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Part(_Received):
    type: str | None = None
    text: str | None = None
    refusal: str | None = None


def _text_of(content: str | list[_Part] | None) -> str:
    if not isinstance(content, list):
        return content or ""
    spoken = (part for part in content if part.type in (None, "text", "output_text", "refusal"))
    return "\n\n".join(filter(None, (part.text or part.refusal for part in spoken)))


class _Item(_Function):
    type: str
    id: str | None = None
    content: str | list[_Part] | None = None
    phase: str | None = None
    call_id: str | None = None
    encrypted_content: str | None = None


class _Why(BaseModel):
    code: str | None = None
    reason: str | None = None


class _Response(BaseModel):
    output: list[_Item]
    status: str | None = None
    error: _Why | None = None
    incomplete_details: _Why | None = None
    usage: _Usage | None = None


def read_response(body: bytes) -> Completion:
    response = _Response.model_validate_json(body)
    items, usage = response.output, response.usage or _Usage()
    if response.status == "failed":
        raise NoAnswer((response.error or _Why()).code)
    messages = [item for item in items if item.type == "message"]
    final = [item for item in messages if item.phase != "commentary"] or messages
    completion = Completion(
        text="\n\n".join(_text_of(item.content) for item in final).strip(),
        calls=tuple(item.call(item.call_id) for item in items if item.type == "function_call"),
        cut_off=response.status == "incomplete",
        input_tokens=usage.input_tokens or 0,
        output_tokens=usage.output_tokens or 0,
        as_received=_returnable(items),
    )
    return _unless_empty(completion, (response.incomplete_details or _Why()).reason)


def _returnable(items: list[_Item]) -> tuple[Json, ...]:
    """Nothing is stored at the provider, so reasoning that came as a bare id cannot go back."""
    kept = [
        item.returnable() if item.type == "function_call" else item
        for item in items
        if item.type != "reasoning" or item.encrypted_content or item.content
    ]
    if len(kept) < len(items):  # an id would make the provider ask for that reasoning
        kept = [item.model_copy(update={"id": None}) for item in kept]
    return tuple(item.as_received() for item in kept)


class _ToolCall(_Received):
    id: str = ""
    type: str = "function"
    function: _Function


class _Message(_Received):
    role: str = "assistant"
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _ChatCompletion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def read_chat_completion(body: bytes) -> Completion:
    answer = _ChatCompletion.model_validate_json(body)
    choice, usage = answer.choices[0], answer.usage or _Usage()
    message, made = choice.message, choice.message.tool_calls or []
    calls = tuple(each.function.call(each.id) for each in made)
    for each in made:
        each.function = each.function.returnable()
    completion = Completion(
        text=(_text_of(message.content) or message.refusal or "").strip(),
        calls=calls,
        cut_off=choice.finish_reason in ("length", "content_filter"),
        input_tokens=usage.prompt_tokens or 0,
        output_tokens=usage.completion_tokens or 0,
        as_received=({"content": None} | message.as_received(),),
    )
    return _unless_empty(completion, choice.finish_reason)


def _unless_empty(completion: Completion, why_cut_off: str | None) -> Completion:
    if completion.cut_off and not (completion.text or completion.calls):
        raise NoAnswer(why_cut_off)
    return completion
