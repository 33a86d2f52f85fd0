"""The Slack app's definition, which asks for no more than it uses, and the checks of it."""

from collections.abc import Mapping
from typing import Any

from orgmem.domain.errors import Misconfigured
from orgmem.settings import Settings
from orgmem.slack.client import open_client, require_delivery

SAVE_SHORTCUT = "save_to_memory"

NEEDED_SCOPES = {
    "app_mentions:read": "hear mentions",
    "assistant:write": "appear as an agent, with suggested prompts",
    "channels:read": "tell who can read a public channel",
    "chat:write": "answer",
    "commands": "offer /memory, /remember and the shortcut",
    "files:read": "read files dropped on the bot",
    "files:write": "hand over exports",
    "groups:read": "tell who can read a private channel",
    "im:history": "hear direct messages",
    "im:write": "send approvals and notices",
    "mpim:read": "tell who can read a group conversation",
    "users:read": "tell members from admins and guests",
}
# The bot subscribes to no channel's messages: there, it hears only what mentions it.
OPTIONAL_SCOPES = {
    "channels:history": "read a public channel's thread when asked to",
    "groups:history": "read a private channel's thread when asked to",
    "mpim:history": "hear mentions in a group conversation, and read its thread when asked to",
    "usergroups:read": "name a group that a message mentions",
}
SCOPES = NEEDED_SCOPES | OPTIONAL_SCOPES
PERSON_EVENTS = ("team_join", "user_change")
CHANNEL_EVENTS = (
    "channel_id_changed",
    "channel_rename",
    "channel_shared",
    "channel_unshared",
    "group_rename",
    "member_joined_channel",
    "member_left_channel",
)
_PROMPTS = {
    "See what is remembered": "Show me everything in org memory",
    "See recent changes": "Show the audit log",
    "Learn what I can do": "Help",
}
_REINSTALL = (
    "Paste the output of `orgmem manifest` into the app's App Manifest page, "
    "then reinstall the app."
)


def manifest(public_url: str | None = None) -> dict[str, Any]:
    """For Socket Mode or, given the address that Slack can reach the bot at, for signed HTTP."""
    endpoint = f"{public_url.rstrip('/')}/slack/events" if public_url else None
    url = {"url": endpoint} if endpoint else {}
    request_url = {"request_url": endpoint} if endpoint else {}
    events = ["app_home_opened", "app_mention", "message.im", "message.mpim"]
    events += [*PERSON_EVENTS, *CHANNEL_EVENTS]
    return {
        "display_information": {
            "name": "orgmem",
            "description": "Your team's memory: confirmed by a person, guarded and audited.",
        },
        "features": {
            "bot_user": {"display_name": "orgmem", "always_online": True},
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "agent_view": {
                "agent_description": "Remembers what your team confirms, and answers from it.",
                "suggested_prompts": [
                    {"title": title, "message": message} for title, message in _PROMPTS.items()
                ],
            },
            "slash_commands": [
                _command(
                    "/memory", "Look through memory", "list | get KEY | audit | connect | help"
                )
                | url,
                _command("/remember", "Save a fact", "our standup is at 10:00 UTC") | url,
            ],
            "shortcuts": [
                {
                    "name": "Save to memory",
                    "type": "message",
                    "callback_id": SAVE_SHORTCUT,
                    "description": "Offer this message as an entry",
                }
            ],
        },
        "oauth_config": {"scopes": {"bot": sorted(SCOPES)}},
        "settings": {
            "event_subscriptions": {"bot_events": events, **request_url},
            "interactivity": {"is_enabled": True, **request_url},
            "socket_mode_enabled": endpoint is None,
            "org_deploy_enabled": False,
            "token_rotation_enabled": False,
        },
    }


def _command(name: str, description: str, hint: str) -> dict[str, Any]:
    # Escaped, a command's text arrives in the same form as a message's.
    return {"command": name, "description": description, "usage_hint": hint, "should_escape": True}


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
