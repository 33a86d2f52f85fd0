"""The connection to Slack's Web API, and the workspace that it leads to."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_async_handlers import (
    AsyncConnectionErrorRetryHandler,
    AsyncRateLimitErrorRetryHandler,
)
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_exponential

from orgmem.domain.errors import Error, Misconfigured
from orgmem.settings import Settings

UNREACHABLE = "unreachable"
PAGE_SIZE = 999  # some methods take 1,000, and some only less
_TIMEOUT = aiohttp.ClientTimeout(total=20)
# Bolt and the SDK log whole payloads at every level, warnings and errors included. They get this
# logger, which no logging configuration can find and turn back on, and we log what failed.
SILENT = logging.Logger("slack_sdk", level=logging.CRITICAL + 1)
_BAD_TOKEN = {"account_inactive", "invalid_auth", "not_authed", "token_expired", "token_revoked"}
_PASSING = {
    UNREACHABLE,
    "fatal_error",
    "internal_error",
    "ratelimited",
    "request_timeout",
    "service_unavailable",
}

_INVITE = "I can't see that channel. Invite me to it first."
_DOCTOR = "Whoever runs the server can find the cause with `orgmem doctor`."
_ADVICE = {
    "channel_not_found": _INVITE,
    "not_in_channel": _INVITE,
    **dict.fromkeys(("missing_scope", *_BAD_TOKEN), _DOCTOR),
}


class SlackFailed(Error):
    """`reason` is Slack's error code. Unlike the SDK's errors, this holds nothing that was sent."""

    code = "slack_failed"

    def __init__(self, method: str, reason: str) -> None:
        self.reason, self.advice = reason, _ADVICE.get(reason, "Try again shortly.")
        super().__init__(self.explained(f"The call to Slack's {method} failed"))

    def explained(self, what_failed: str) -> str:
        """Slack's code is left out where the person can put things right without it."""
        failure = "" if self.advice == _INVITE else f"{what_failed} ({self.reason}). "
        return failure + self.advice

    @property
    def may_pass(self) -> bool:
        """Whether the same call could work later."""
        return self.reason in _PASSING | _BAD_TOKEN


def may_pass(error: BaseException) -> bool:
    return isinstance(error, SlackFailed) and error.may_pass


@dataclass(frozen=True, slots=True)
class Workspace:
    id: str
    name: str
    url: str
    enterprise_id: str | None
    bot_user_id: str
    bot_id: str | None
    scopes: frozenset[str] | None  # if Slack said

    def wrote(self, message: Mapping[str, Any]) -> bool:
        """Whether the message is the bot's own."""
        is_its_app = self.bot_id is not None and message.get("bot_id") == self.bot_id
        return is_its_app or message.get("user") == self.bot_user_id

    def is_mentioned_in(self, message: Mapping[str, Any]) -> bool:
        return f"<@{self.bot_user_id}>" in (message.get("text") or "").replace("|", ">")

    def link_to(self, channel_id: str, ts: str, thread_ts: str | None = None) -> str:
        link = f"{self.url.rstrip('/')}/archives/{channel_id}/p{ts.replace('.', '')}"
        return f"{link}?thread_ts={thread_ts}" if thread_ts not in (None, ts) else link


class SlackClient(AsyncWebClient):
    """Waits out rate limits, and fails only with `SlackFailed`."""

    def __init__(self, token: str, base_url: str, http: aiohttp.ClientSession) -> None:
        retries = [AsyncConnectionErrorRetryHandler(), AsyncRateLimitErrorRetryHandler(4)]
        super().__init__(token, base_url, session=http, logger=SILENT, retry_handlers=retries)
        self.http = http
        self.is_token_refused = False  # by the latest call
        self.new_channel_ids: dict[str, str] = {}  # by the old ones, which records still hold

    async def api_call(self, api_method: str, **arguments: Any) -> AsyncSlackResponse:
        if "params" in arguments and not arguments["params"].get("token"):
            # Slack takes every call as a posted form, and some stand-ins for it take nothing else.
            arguments |= {"http_verb": "POST", "data": arguments.pop("params")}
        sent = arguments.get("json") or arguments.get("data") or {}
        if sent.get("channel") in self.new_channel_ids:
            sent["channel"] = self.new_channel_ids[sent["channel"]]
        try:
            response = await super().api_call(api_method, **arguments)
        except SlackApiError as error:
            answer = getattr(error.response, "data", None)
            reason = answer.get("error") if isinstance(answer, dict) else None
            self.is_token_refused = reason in _BAD_TOKEN
            raise SlackFailed(api_method, reason or UNREACHABLE) from None
        except (aiohttp.ClientError, TimeoutError):
            raise SlackFailed(api_method, UNREACHABLE) from None
        self.is_token_refused = False
        return response

    async def pages(self, method: str, field: str, **arguments: str) -> AsyncIterator[list[Any]]:
        """A page after the first gets three tries, because starting again is dear."""
        # The SDK's own paging goes round `api_call`, and so round our handling of its failures.
        cursor: dict[str, str] = {}
        while True:
            retrying = AsyncRetrying(
                retry=retry_if_exception(may_pass),
                stop=stop_after_attempt(3 if cursor else 1),
                wait=wait_exponential(0.1),
                reraise=True,
            )
            params = {"limit": PAGE_SIZE, **arguments, **cursor}
            page: AsyncSlackResponse = await retrying(self.api_call, method, params=params)
            yield page[field]
            if not (following := (page.get("response_metadata") or {}).get("next_cursor")):
                return
            cursor = {"cursor": following}

    async def every(self, method: str, field: str, **arguments: str) -> list[Any]:
        return [item async for page in self.pages(method, field, **arguments) for item in page]

    async def workspace(self) -> Workspace:
        try:
            answer = await self.auth_test()
        except SlackFailed as failure:
            if failure.reason not in _BAD_TOKEN:
                raise
            raise Misconfigured(
                f"Slack refused SLACK_BOT_TOKEN ({failure.reason}). Copy the Bot User OAuth Token "
                "from the app's OAuth & Permissions page."
            ) from None
        scopes = answer.headers.get("x-oauth-scopes")
        return Workspace(
            id=answer["team_id"],
            name=answer.get("team", answer["team_id"]),
            url=answer.get("url", "https://slack.com"),
            enterprise_id=answer.get("enterprise_id"),
            bot_user_id=answer["user_id"],
            bot_id=answer.get("bot_id"),
            scopes=frozenset(scopes.replace(",", " ").split()) if scopes else None,
        )

    async def socket_url(self, app_token: str) -> str:
        """The address of a new Socket Mode connection."""
        try:
            return str((await self.apps_connections_open(app_token=app_token))["url"])
        except SlackFailed as failure:
            if failure.reason in _PASSING:
                raise
            raise Misconfigured(
                f"Slack refused SLACK_APP_TOKEN ({failure.reason}). Under Basic Information, "
                "generate an app-level token with connections:write, and turn Socket Mode on."
            ) from None


@asynccontextmanager
async def open_client(settings: Settings) -> AsyncIterator[SlackClient]:
    if not settings.slack_bot_token:
        raise Misconfigured(
            "SLACK_BOT_TOKEN is not set. Create a Slack app from the output of `orgmem manifest`, "
            "install it, and copy its Bot User OAuth Token."
        )
    async with aiohttp.ClientSession(timeout=_TIMEOUT) as http:
        yield SlackClient(settings.slack_bot_token.get_secret_value(), settings.slack_api_url, http)


def require_delivery(settings: Settings) -> None:
    if not (settings.slack_app_token or settings.slack_signing_secret):
        raise Misconfigured(
            "Slack has no way to reach the bot. Set SLACK_APP_TOKEN for Socket Mode, "
            "or SLACK_SIGNING_SECRET for HTTP."
        )
