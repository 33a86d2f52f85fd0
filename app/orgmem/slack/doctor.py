"""The Slack checks of `orgmem doctor`. Each says what it found, or raises how to fix it."""

from collections.abc import Mapping

from orgmem.domain.errors import Misconfigured
from orgmem.settings import Settings
from orgmem.slack.client import open_client, require_delivery
from orgmem.slack.manifest import NEEDED_SCOPES, OPTIONAL_SCOPES, SCOPES

_REINSTALL = (
    "Paste the output of `orgmem manifest` into the app's App Manifest page, "
    "then reinstall the app."
)


async def check_bot_token(settings: Settings) -> str:
    async with open_client(settings) as client:
        workspace = await client.workspace()
    return f"Signed in to {workspace.name}."


async def check_scopes(settings: Settings) -> str:
    async with open_client(settings) as client:
        granted = (await client.workspace()).scopes
    if granted is None:
        return "Not checked: Slack did not list the token's scopes."
    if missing := _lacking(NEEDED_SCOPES, granted):
        raise Misconfigured(f"The bot token lacks {missing}. {_REINSTALL}")
    optional, unused = _lacking(OPTIONAL_SCOPES, granted), sorted(granted - SCOPES.keys())
    found = f"It works, but lacks {optional}. {_REINSTALL}" if optional else "All are granted."
    return found + (f" Not needed: {', '.join(unused)}." if unused else "")


def _lacking(scopes: Mapping[str, str], granted: frozenset[str]) -> str:
    return ", ".join(f"{scope} (to {use})" for scope, use in scopes.items() if scope not in granted)


async def check_delivery(settings: Settings) -> str:
    require_delivery(settings)
    if not settings.slack_app_token:
        return "Signed HTTP. The signing secret can be proved only by a request from Slack."
    async with open_client(settings) as client:
        await client.socket_url(settings.slack_app_token.get_secret_value())
    return "Socket Mode. Slack accepts the app token."


CHECKS = {
    "Slack bot token": check_bot_token,
    "Slack scopes": check_scopes,
    "Slack events": check_delivery,
}
