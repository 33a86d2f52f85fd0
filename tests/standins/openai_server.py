"""A scripted OpenAI server on loopback, for both Responses and Chat Completions.

    async with OpenAIServer() as model:
        model.script(say("Hello."), say("Noted.") + call("propose", key="chain", value="Base"))
        ...  # run the product with `model.env`
        assert "chain" in model.sent

It answers 400 to what the real API rejects, and leaving the block fails if it had to. Like Gemini
and DeepSeek, it wants each of its own messages back with the fields that it came with. Set
`refuses` for a provider that takes fewer fields, and `window` for one that cuts long prompts.
"""

import asyncio
import json
import re
from collections import deque
from dataclasses import dataclass
from itertools import count

from aiohttp import web

MODEL = "scripted"
API_KEY = "stand-in"

# Newer models reject sampling options, so those are left out.
_COMMON = {"model", "tools", "tool_choice", "parallel_tool_calls", "store", "prompt_cache_key"}
_RESPONSES = _COMMON | {"input", "instructions", "max_output_tokens", "include", "reasoning"}
_CHAT = _COMMON | {"messages", "max_completion_tokens", "max_tokens", "reasoning_effort"}
CHARS_PER_TOKEN = 3.5


@dataclass(frozen=True)
class Turn:
    """One answer of the model. Add two to get both in one answer."""

    text: str = ""
    calls: tuple = ()  # of (name, arguments as JSON text)
    refusal: str = ""
    commentary: str = ""  # in Responses, said on the way to the answer
    cut_off: bool = False
    delay: float = 0
    status: int = 200
    body: str | None = None  # sent as it is, in place of a well-formed answer
    headers: tuple = ()

    def __add__(self, other):
        return Turn(self.text + other.text, self.calls + other.calls)


def say(text):
    return Turn(text=text)


def call(name, /, **arguments):
    return Turn(calls=((name, json.dumps(arguments)),))


def fail(status, code=None, message="Scripted failure.", **headers):
    error = {"error": {"message": message, "type": "error", "code": code}}
    named = tuple((name.replace("_", "-"), value) for name, value in headers.items())
    return Turn(status=status, body=json.dumps(error), headers=named)


def hang():
    return Turn(delay=3600)


class Rejected(Exception):
    pass


class OpenAIServer:
    """Plays the script in order, then `default`. A turn may be a function of the request."""

    def __init__(self, default=None, delay=0.0):
        self.default = default or say("I have nothing scripted.")
        self.delay = delay
        self.requests = []
        self.rejections = []
        self.refuses = lambda body: None  # or the `fail(...)` that this provider would answer
        self.window = None  # tokens, past which a prompt is cut without a word, as Ollama does
        self.queries = []
        self._signed = {}  # by a call's id: what has to come back with it
        self.hold_until = 0  # answer nothing before this many requests have come
        self._enough = asyncio.Event()
        self._turns = deque()
        self._ids = count(1)

    def script(self, *turns):
        self._turns.extend(turns)

    def start_over(self, *turns):
        """Forget the requests so far, and whatever of the script was not played."""
        self.requests, self._turns = [], deque(turns)

    @property
    def env(self):
        return {"ORGMEM_MODEL": MODEL, "OPENAI_API_KEY": API_KEY, "OPENAI_BASE_URL": self.url}

    @property
    def sent(self):
        """Every request so far, as one text to search."""
        return json.dumps(self.requests, ensure_ascii=False)

    async def __aenter__(self):
        app = web.Application(client_max_size=2**24)
        app.router.add_post("/v1/{api:responses|chat/completions}", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()
        assert not self.rejections, f"The real API would have refused: {self.rejections}"

    async def _handle(self, request):
        if request.headers.get("Authorization") != f"Bearer {API_KEY}":
            return _error(401, "Incorrect API key provided.")
        body = await request.json()
        self.requests.append(body)
        self.queries.append(dict(request.query))
        is_chat = request.match_info["api"] != "responses"
        try:
            (_check_chat if is_chat else _check_responses)(body)
            self._check_echo(body["messages" if is_chat else "input"])
        except (Rejected, KeyError, TypeError) as problem:
            self.rejections.append(repr(problem))
            return _error(400, repr(problem))
        turn = self.refuses(body) or (self._turns.popleft() if self._turns else self.default)
        turn = turn(body) if callable(turn) else turn
        await self._think(self.delay + turn.delay)
        text = turn.body
        if text is None:
            tokens = int(len(json.dumps(body, ensure_ascii=False)) / CHARS_PER_TOKEN)
            tokens = min(tokens, self.window or tokens)
            answer = (_completion if is_chat else _response)(turn, next(self._ids), tokens)
            sent = [answer["choices"][0]["message"]] if is_chat else answer["output"]
            self._signed |= dict.fromkeys(_call_ids(sent), _signatures(sent))
            text = json.dumps(answer)
        return web.json_response(text=text, status=turn.status, headers=dict(turn.headers))

    def _check_echo(self, items):
        items = [] if isinstance(items, str) else items
        for call_id in _call_ids(items):
            missing = self._signed.get(call_id, set()) - _signatures(items)
            _require(not missing, f"must be passed back: {missing}")

    async def _think(self, seconds):
        if len(self.requests) >= self.hold_until:
            self._enough.set()
        await self._enough.wait()
        await asyncio.sleep(seconds)


def _call_ids(items):
    in_chat = [made["id"] for item in items for made in item.get("tool_calls", [])]
    return in_chat + [item["call_id"] for item in items if item.get("type") == "function_call"]


def _signatures(items):
    names = "thought_signature|reasoning_content|encrypted_content|phase|signature"
    return set(re.findall(rf'"({names})": "([^"]*)"', json.dumps(items)))


def _error(status, message):
    error = {"message": message, "type": "invalid_request_error", "code": None}
    return web.json_response({"error": error}, status=status)


def _require(condition, message):
    if not condition:
        raise Rejected(message)


def _check_common(body, known, functions):
    _require(body["model"], "no model")
    _require(not body.keys() - known, f"unsupported parameters: {body.keys() - known}")
    _require(functions or "tool_choice" not in body, "tool_choice without tools")
    _require(len(body.get("prompt_cache_key", "")) <= 64, "prompt_cache_key is too long")
    _require(len({f["name"] for f in functions}) == len(functions), "two tools share a name")
    for function in functions:
        _check_name(function["name"])
        schema = function["parameters"]
        _require(schema["type"] == "object", "parameters must be an object")
        if function.get("strict"):
            _require(schema.get("additionalProperties") is False, "strict forbids extra fields")
            _require(set(schema["required"]) == set(schema["properties"]), "strict requires all")


def _is_json(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


def _check_name(name):
    _require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), "bad function name")


def _check_responses(body):
    _check_common(body, _RESPONSES, body.get("tools", []))
    _require(all(tool["type"] == "function" for tool in body.get("tools", [])), "bad tool type")
    _require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens is below 16")
    _require(body["input"], "no input")
    unanswered = set()
    for item in [] if isinstance(body["input"], str) else body["input"]:
        match item.get("type", "message"):
            case "message":
                _require(item["role"] in ("system", "developer", "user", "assistant"), "bad role")
                _require(isinstance(item["content"], str | list), "bad content")
            case "reasoning":
                _require(body.get("store", True) or item["encrypted_content"], "item not stored")
            case "function_call":
                _check_name(item["name"])
                _require(isinstance(item["arguments"], str), "arguments must be text")
                unanswered.add(item["call_id"])
            case "function_call_output":
                _require(isinstance(item["output"], str | list), "bad output")
                unanswered.remove(item["call_id"])
            case other:
                raise Rejected(f"unknown item type {other}")
    _require(not unanswered, "no tool output found for a function call")


def _check_chat(body):
    _check_common(body, _CHAT, [tool["function"] for tool in body.get("tools", [])])
    _require(body.get("tools") != [] and body["messages"], "empty array")
    unanswered = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            unanswered.remove(message["tool_call_id"])
        else:
            _require(message["role"] in ("system", "developer", "user", "assistant"), "bad role")
            _require(not unanswered, "tool calls must be followed by their results")
            _require(message.get("tool_calls") != [], "empty tool_calls")
            for made in message.get("tool_calls", []):
                _check_name(made["function"]["name"])
                _require(_is_json(made["function"]["arguments"]), "arguments must be JSON")
                unanswered.add(made["id"])
        _require(unanswered or isinstance(message["content"], str | list), "no content")
    _require(not unanswered, "tool calls must be followed by their results")


def _response(turn, number, tokens):
    content = []
    if turn.text:
        content.append({"type": "output_text", "text": turn.text, "annotations": []})
    if turn.refusal:
        content.append({"type": "refusal", "refusal": turn.refusal})
    done = {"status": "completed"}
    reasoning = {"id": f"rs_{number}", "summary": [], "encrypted_content": f"sealed{number}"}
    output = [{"type": "reasoning"} | reasoning]
    aside = [{"type": "output_text", "text": turn.commentary, "annotations": []}]
    for phase, parts in (("commentary", turn.commentary and aside), ("final_answer", content)):
        if parts:
            message = {"type": "message", "id": f"msg_{number}_{phase}", "role": "assistant"}
            output.append(message | done | {"phase": phase, "content": parts})
    for index, (name, arguments) in enumerate(turn.calls):
        ids = {"id": f"fc_{number}_{index}", "call_id": f"call_{number}_{index}"}
        output.append({"type": "function_call", "name": name, "arguments": arguments} | ids | done)
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 0,
        "model": MODEL,
        "status": "incomplete" if turn.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if turn.cut_off else None,
        "output": output,
        "usage": {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10},
    }


def _completion(turn, number, tokens):
    message = {"role": "assistant", "content": turn.text or None, "refusal": turn.refusal or None}
    if turn.calls:
        message["reasoning_content"] = f"thought{number}"
        message["reasoning_details"] = [{"type": "reasoning.text", "signature": f"sig{number}"}]
        message["tool_calls"] = [
            {
                "id": f"call_{number}_{index}",
                "type": "function",
                "function": {"name": name, "arguments": arguments},
                "extra_content": {"google": {"thought_signature": f"signed{number}_{index}"}},
            }
            for index, (name, arguments) in enumerate(turn.calls)
        ]
    ending = "length" if turn.cut_off else "tool_calls" if turn.calls else "stop"
    return {
        "id": f"chatcmpl_{number}",
        "object": "chat.completion",
        "created": 0,
        "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10},
    }
