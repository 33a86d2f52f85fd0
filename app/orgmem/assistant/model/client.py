"""Calls the model: one deadline, one layer of retries, and a bound on calls in flight.

Importing this takes half a second, because of `openai`.
"""

import asyncio
import re
import time
from hashlib import sha256
from urllib.parse import parse_qsl

import openai
from pydantic import ValidationError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt
from tenacity import wait_random_exponential as backoff

from orgmem import telemetry
from orgmem.assistant.model import wire
from orgmem.assistant.model.messages import Completion, Json, Prompt
from orgmem.domain.errors import Misconfigured, ModelFailed
from orgmem.settings import Settings

MAX_CALLS_IN_FLIGHT = 256
ATTEMPTS = 3
MAX_PAUSE_SECONDS = 10

_BACKOFF = backoff(multiplier=0.25, max=2)
_SMALLEST_WINDOW = 1_000  # tokens. A lower count is a server that does not count, or a cache
_WORD_OR_MARKS = re.compile(r"\w+|[^\w\s]{2,}")  # each is a token at least

_FIX = "Whoever runs the server should"
_EXTRA = "ORGMEM_MODEL_EXTRA_BODY"
_SHRINK = f"{_FIX} lower ORGMEM_CONTEXT_CHARS, or give the model a larger context"
_OUT_OF_CREDIT = "its provider's quota or credit is used up"
_NOT_FOUND = (
    f"it was not found. {_FIX} check ORGMEM_MODEL and OPENAI_BASE_URL, or set ORGMEM_MODEL_API=chat"
)
# What providers call each cause, in a code or a message. The first that matches is given.
_CAUSES = {
    r"context.(?:length|size|window)|(?:prompt|input) is too long": (
        f"the prompt is longer than it can read. {_SHRINK}"
    ),
    r"content.(?:filter|policy|management)|invalid_prompt": (
        "its provider's content filter stopped the request"
    ),
    r"insufficient.(?:quota|balance|credit)|credit balance": _OUT_OF_CREDIT,
    r"model_not_found": _NOT_FOUND,
    r"reasoning_effort": (
        f'it refused the reasoning effort. {_FIX} set {_EXTRA}={{"reasoning_effort": "none"}}, '
        "or use ORGMEM_MODEL_API=responses"
    ),
    r"max_completion_tokens": (
        f"its server refused max_completion_tokens. {_FIX} set "
        f'{_EXTRA}={{"max_completion_tokens": null, "max_tokens": 4096}}'
    ),
    r"not support tools|tool.(?:choice|call.parser)|--jinja": (
        f"it cannot call tools. {_FIX} turn them on in its server, or choose another ORGMEM_MODEL"
    ),
    r"^(?:length|max_output_tokens)$": (
        f"it spent all of its tokens on reasoning. {_FIX} lower the reasoning effort in {_EXTRA}"
    ),
}
_BY_STATUS = {
    400: f"it refused the request. {_FIX} check ORGMEM_MODEL, ORGMEM_MODEL_API and {_EXTRA}",
    401: f"it refused the key. {_FIX} check OPENAI_API_KEY",
    402: _OUT_OF_CREDIT,
    403: f"the key may not use it. {_FIX} check OPENAI_API_KEY and ORGMEM_MODEL",
    404: _NOT_FOUND,
    413: f"the request is too large for its server. {_SHRINK}",
    422: f"its server refused a field of the request. {_FIX} remove or replace it in {_EXTRA}",
    429: "its provider's rate limit is used up",
}


class Model:
    def __init__(self, settings: Settings) -> None:
        key = settings.openai_api_key
        if not key and not settings.openai_base_url:
            raise Misconfigured("ORGMEM_MODEL is set, but OPENAI_API_KEY is not.")
        self._settings = settings
        # The SDK would append each path to the query, such as Azure's `?api-version=`.
        url, _, query = (settings.openai_base_url or "https://api.openai.com/v1").partition("?")
        self._client = openai.AsyncOpenAI(
            api_key=key.get_secret_value() if key else "unused",  # a local server needs none
            base_url=url,
            default_query=dict(parse_qsl(query)),
            timeout=openai.Timeout(None, connect=5),
            max_retries=0,
        )
        self._slots = asyncio.Semaphore(MAX_CALLS_IN_FLIGHT)
        self._cache_key = sha256(f"orgmem:{settings.org}".encode()).hexdigest()[:32]

    async def complete(self, prompt: Prompt) -> Completion:
        """Errors never quote the provider, whose messages can repeat the key or the prompt."""
        started, seconds = time.monotonic(), self._settings.model_timeout
        retrying = AsyncRetrying(
            retry=retry_if_exception(_may_pass),
            stop=stop_after_attempt(ATTEMPTS),
            wait=_pause,
            reraise=True,
        )
        try:
            async with asyncio.timeout(seconds), self._slots:
                completion: Completion = await retrying(self._send, prompt)
        except TimeoutError:
            raise _failure(f"it took longer than {seconds:g} seconds") from None
        except openai.APIStatusError as error:
            raise _failure(_cause_of(error)) from None
        except openai.APIError:
            raise _failure("its server cannot be reached") from None
        except wire.NoAnswer as error:
            raise _failure(_cause_in(error.code or "") or "its server failed part-way") from None
        except ValidationError:
            raise _failure("its server sent something that is not an answer") from None
        telemetry.record(
            "model_call",
            seconds=time.monotonic() - started,
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
        )
        if _was_cut(prompt, completion.input_tokens):
            raise _failure(
                f"its server cut the prompt to {completion.input_tokens:,} tokens, so it saw only "
                f"part of memory. {_SHRINK} (for Ollama, OLLAMA_CONTEXT_LENGTH)"
            )
        return completion

    async def close(self) -> None:
        await self._client.close()

    async def _send(self, prompt: Prompt) -> Completion:
        if self._settings.model_api == "chat":
            answer = await self._post("/chat/completions", wire.chat_request(prompt))
            return wire.read_chat_completion(answer)
        request = wire.responses_request(prompt) | {"prompt_cache_key": self._cache_key}
        return wire.read_response(await self._post("/responses", request))

    async def _post(self, path: str, request: Json) -> bytes:
        fields = {"model": self._settings.model} | request | self._settings.model_extra_body
        body = {name: value for name, value in fields.items() if value is not None}
        return await self._client.post(path, body=body, cast_to=bytes)


def _was_cut(prompt: Prompt, tokens_read: int) -> bool:
    """Ollama drops what does not fit, and only the count of tokens shows it."""
    text = prompt.text
    if not _SMALLEST_WINDOW <= tokens_read < len(text) / 4:  # the usual length of a token
        return False
    fills_a_window = tokens_read.bit_count() == 1 or (tokens_read + 1).bit_count() == 1
    return fills_a_window or tokens_read < len(_WORD_OR_MARKS.findall(text))


def _cause_of(error: openai.APIStatusError) -> str:
    status = error.status_code
    named = _cause_in(error.response.text) if status < 500 and status != 401 else None
    return named or _BY_STATUS.get(status, f"its server gave error {status}")


def _cause_in(words: str) -> str | None:
    return next(
        (cause for cue, cause in _CAUSES.items() if re.search(cue, words, re.IGNORECASE)), None
    )


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, openai.APIStatusError):
        is_busy = error.status_code in (408, 409, 429) or error.status_code >= 500
        is_brief = (_asked_pause(error) or 0) <= MAX_PAUSE_SECONDS
        return is_busy and is_brief and _cause_of(error) != _OUT_OF_CREDIT
    return isinstance(error, openai.APIConnectionError)


def _pause(attempt: RetryCallState) -> float:
    asked = _asked_pause(attempt.outcome.exception() if attempt.outcome else None)
    return _BACKOFF(attempt) if asked is None else asked


def _asked_pause(error: BaseException | None) -> float | None:
    if not isinstance(error, openai.APIStatusError):
        return None
    for header, per_second in (("retry-after-ms", 1_000), ("retry-after", 1)):
        if re.fullmatch(r"\d+(?:\.\d+)?", asked := error.response.headers.get(header, "")):
            return float(asked) / per_second
    return None


def _failure(cause: str) -> ModelFailed:
    telemetry.record("model_failed", cause=cause)
    return ModelFailed(f"The model did not answer: {cause}.")
