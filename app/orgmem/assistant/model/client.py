"""Calls the model: one deadline, one layer of retries, and a bound on calls in flight.

Importing this takes half a second, because of `openai`.
"""

import asyncio
import time
from hashlib import sha256

import openai
from pydantic import ValidationError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt
from tenacity import wait_random_exponential as backoff

from orgmem import telemetry
from orgmem.assistant.model import wire
from orgmem.assistant.model.messages import Completion, Prompt
from orgmem.domain.errors import Misconfigured, ModelFailed
from orgmem.settings import Settings

MAX_CALLS_IN_FLIGHT = 256
ATTEMPTS = 3
MAX_PAUSE_SECONDS = 10

_BACKOFF = backoff(multiplier=0.25, max=2)
_REMEDIES = {
    400: "it refused the request. Check ORGMEM_MODEL, and that ORGMEM_MODEL_API suits it",
    401: "it refused the key. Check OPENAI_API_KEY",
    403: "the key may not use it. Check OPENAI_API_KEY and ORGMEM_MODEL",
    404: "it was not found. Check ORGMEM_MODEL and OPENAI_BASE_URL, or set ORGMEM_MODEL_API=chat",
    429: "its provider's rate limit or quota is used up",
}


class Model:
    def __init__(self, settings: Settings) -> None:
        key = settings.openai_api_key
        if not key and not settings.openai_base_url:
            raise Misconfigured("ORGMEM_MODEL is set, but OPENAI_API_KEY is not.")
        self._settings = settings
        self._client = openai.AsyncOpenAI(
            api_key=key.get_secret_value() if key else "unused",  # a local server needs none
            base_url=settings.openai_base_url or "https://api.openai.com/v1",
            timeout=openai.Timeout(None, connect=5),
            max_retries=0,
        )
        self._slots = asyncio.Semaphore(MAX_CALLS_IN_FLIGHT)
        self._cache_key = sha256(f"orgmem:{settings.org}".encode()).hexdigest()[:32]
        # The SDK imports each API on first use, which has to be now and not in a turn.
        self._responses = self._client.responses.with_raw_response
        self._chat = self._client.chat.completions.with_raw_response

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
            status = error.status_code
            raise _failure(_REMEDIES.get(status, f"its server gave error {status}")) from None
        except openai.APIError:
            raise _failure("its server cannot be reached") from None
        except ValidationError:
            raise _failure("its server sent something that is not an answer") from None
        telemetry.record(
            "model_call",
            seconds=time.monotonic() - started,
            input_tokens=completion.input_tokens,
            output_tokens=completion.output_tokens,
        )
        return completion

    async def close(self) -> None:
        await self._client.close()

    async def _send(self, prompt: Prompt) -> Completion:
        name = self._settings.model or ""
        if self._settings.model_api == "chat":
            answer = await self._chat.create(model=name, **wire.chat_request(prompt))
            return wire.read_chat_completion(answer.content)
        response = await self._responses.create(
            model=name, prompt_cache_key=self._cache_key, **wire.responses_request(prompt)
        )
        return wire.read_response(response.content)


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, openai.APIStatusError):
        is_busy = error.status_code in (408, 409, 429) or error.status_code >= 500
        is_brief = (_asked_pause(error) or 0) <= MAX_PAUSE_SECONDS
        return is_busy and is_brief and error.code != "insufficient_quota"
    return isinstance(error, openai.APIConnectionError)


def _pause(attempt: RetryCallState) -> float:
    asked = _asked_pause(attempt.outcome.exception() if attempt.outcome else None)
    return _BACKOFF(attempt) if asked is None else asked


def _asked_pause(error: BaseException | None) -> float | None:
    if not isinstance(error, openai.APIStatusError):
        return None
    seconds = error.response.headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else None


def _failure(cause: str) -> ModelFailed:
    telemetry.record("model_failed", cause=cause)
    return ModelFailed(f"The model did not answer: {cause}.")
