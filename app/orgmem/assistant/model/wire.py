"""The two APIs' requests and answers. An answer is validated, since any server may have sent it."""

from pydantic import BaseModel, Field

from orgmem.assistant.model.messages import Call, Completion, Json, Prompt

MAX_OUTPUT_TOKENS = 8192  # reasoning counts, and a proposal may repeat a 10 KB value


def responses_request(prompt: Prompt) -> Json:
    items: list[Json] = [{"role": each.role, "content": each.text} for each in prompt.messages]
    for step in prompt.steps:
        items += step.completion.reasoning
        if step.completion.text:
            items.append({"role": "assistant", "content": step.completion.text})
        items += (
            {"type": "function_call", "call_id": call.id} | _function(call)
            for call in step.completion.calls
        )
        items += (
            {"type": "function_call_output", "call_id": call.id, "output": result}
            for call, result in zip(step.completion.calls, step.results, strict=True)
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
        calls = step.completion.calls
        made = [{"id": call.id, "type": "function", "function": _function(call)} for call in calls]
        messages.append({"role": "assistant", "content": step.completion.text, "tool_calls": made})
        messages += (
            {"role": "tool", "tool_call_id": call.id, "content": result}
            for call, result in zip(calls, step.results, strict=True)
        )
    return {
        "tools": [{"type": "function", "function": tool} for tool in prompt.tools],
        "messages": messages,
        "max_completion_tokens": MAX_OUTPUT_TOKENS,
    }


def _function(call: Call) -> Json:
    # Some servers parse earlier calls, and refuse the request if one is not JSON.
    return {"name": call.name, "arguments": call.arguments_json if call.arguments else "{}"}


class _Usage(BaseModel):
    input_tokens: int = 0
    output_tokens: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Content(BaseModel):
    text: str = ""
    refusal: str = ""


class _Item(BaseModel):
    type: str
    id: str | None = None
    content: list[_Content] | None = None
    call_id: str = ""
    name: str = ""
    arguments: str = ""
    summary: list[Json] = []
    encrypted_content: str | None = None


class _Response(BaseModel):
    output: list[_Item]
    status: str | None = None
    usage: _Usage | None = None


def read_response(body: bytes) -> Completion:
    response = _Response.model_validate_json(body)
    items, usage = response.output, response.usage or _Usage()
    parts = [part for item in items if item.type == "message" for part in item.content or ()]
    return Completion(
        text="\n\n".join(part.text or part.refusal for part in parts).strip(),
        calls=tuple(
            Call(item.call_id, item.name, item.arguments)
            for item in items
            if item.type == "function_call"
        ),
        cut_off=response.status == "incomplete",
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        # Nothing is stored at the provider, so only reasoning that came encrypted can go back.
        reasoning=tuple(
            item.model_dump(include={"type", "id", "summary", "encrypted_content"})
            for item in items
            if item.encrypted_content
        ),
    )


class _Function(BaseModel):
    name: str
    arguments: str = ""


class _ToolCall(BaseModel):
    id: str = ""
    function: _Function


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _ChatCompletion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def read_chat_completion(body: bytes) -> Completion:
    completion = _ChatCompletion.model_validate_json(body)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    return Completion(
        text=(choice.message.content or choice.message.refusal or "").strip(),
        calls=tuple(
            Call(call.id, call.function.name, call.function.arguments)
            for call in choice.message.tool_calls or ()
        ),
        cut_off=choice.finish_reason == "length",
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.completion_tokens,
    )
