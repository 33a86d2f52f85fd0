"""The running bot: its connections, its background work, and how it stops."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Self

from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_delay,
    wait_exponential,
)

from orgmem.domain.errors import Unreachable
from orgmem.settings import Settings
from orgmem.slack import listeners
from orgmem.slack.client import (
    SILENT,
    SlackClient,
    Workspace,
    may_pass,
    open_client,
    require_delivery,
)
from orgmem.slack.delivery import Endpoint, SocketMode
from orgmem.slack.directory import POLL_SECONDS
from orgmem.slack.failures import attempt
from orgmem.slack.inbox import Messages
from orgmem.slack.notices import deliver_notices
from orgmem.slack.services import Services

DRAIN_SECONDS = 20
PATIENCE_SECONDS = 30  # with a Slack that cannot be reached at the start


class Bot:
    """`async with Bot.start(settings) as bot`. Leaving lets the turns in flight finish."""

    def __init__(self, services: Services) -> None:
        self.services, self.org, self.directory = services, services.org, services.directory
        client, settings = services.client, services.org.settings
        app = self._bolt_app()
        self._messages = Messages(services)
        listeners.register(app, services, self._messages)
        secret, token = settings.slack_signing_secret, settings.slack_app_token
        self.endpoint = Endpoint(app, secret.get_secret_value()) if secret else None
        self._socket = SocketMode(app, client, token.get_secret_value()) if token else None

    @classmethod
    @asynccontextmanager
    async def start(
        cls,
        settings: Settings,
        announce: Callable[[str], None] = print,
        drain_seconds: float = DRAIN_SECONDS,
    ) -> AsyncIterator[Self]:
        """`announce` speaks to the operator. It may be given keys, so it is not for a log."""
        async with AsyncExitStack() as stack:
            client = await stack.enter_async_context(open_client(settings))
            require_delivery(settings)
            services = Services(settings, client, await _sign_in(client, announce), announce)
            bot = cls(services)
            await stack.enter_async_context(bot.org)
            stack.push_async_callback(services.assistant.close)
            await bot._check_workspace()
            stack.push_async_callback(_cancel, asyncio.create_task(_keep_directory(services)))
            await bot.org.warm_up()
            await services.assistant.warm_up()
            stack.push_async_callback(_cancel, asyncio.create_task(deliver_notices(services)))
            stack.push_async_callback(services.tasks.drain, drain_seconds)
            stack.push_async_callback(_cancel, asyncio.create_task(bot._messages.keep_recovering()))
            if bot._socket:
                await stack.enter_async_context(bot._socket)
            yield bot

    async def problem(self) -> str | None:
        """Why the bot cannot hear or answer Slack just now, if it cannot."""
        if self.services.client.is_token_refused:
            return "Slack refuses a token. Run `orgmem doctor`."
        if self._socket and not await self._socket.is_connected():
            return "The Socket Mode connection is down, and is being reopened."
        return None

    async def idle(self) -> None:
        """Returns once everything that has been acknowledged has been dealt with."""
        await self.services.tasks.idle()

    async def _check_workspace(self) -> None:
        try:
            await self.services.tie_to_workspace()
        except Unreachable as error:  # people are told so, and the first use tries again
            self.services.announce(str(error))

    def _bolt_app(self) -> AsyncApp:
        workspace = self.services.workspace

        async def authorize() -> AuthorizeResult:
            return AuthorizeResult(
                enterprise_id=workspace.enterprise_id,
                team_id=workspace.id,
                bot_user_id=workspace.bot_user_id,
                bot_id=workspace.bot_id,
            )

        return AsyncApp(
            name="slack_bolt",
            logger=SILENT,
            client=self.services.client,
            authorize=authorize,
            # Listeners only start tasks, so waiting for them beats Bolt's 10 ms poll for an ack.
            process_before_response=True,
            request_verification_enabled=False,  # `Endpoint` does it, before any parsing
            attaching_conversation_kwargs_enabled=False,
        )


async def _keep_directory(services: Services) -> None:
    while not await attempt(services.tie_to_workspace()):  # noqa: ASYNC110 - Redis is down
        await asyncio.sleep(POLL_SECONDS)
    await services.directory.keep_current()


async def _cancel(job: asyncio.Task[None]) -> None:
    job.cancel()
    await asyncio.wait([job])


async def _sign_in(client: SlackClient, announce: Callable[[str], None]) -> Workspace:
    def explain_the_wait(state: RetryCallState) -> None:
        if state.attempt_number == 1:
            announce(f"Slack does not answer. Trying again for up to {PATIENCE_SECONDS} seconds.")

    patiently = AsyncRetrying(
        retry=retry_if_exception(may_pass),
        stop=stop_after_delay(PATIENCE_SECONDS),
        wait=wait_exponential(0.1, max=2),
        before_sleep=explain_the_wait,
        reraise=True,
    )
    return await patiently(client.workspace)
