"""Who gets into the browser console: one-time links, the sessions that they start, and addresses.

Redis holds only the hash of a link's or a session's secret. Neither is a token, so no token opens
the console.
"""

import secrets
from dataclasses import dataclass, field
from datetime import timedelta
from urllib.parse import urlsplit

from pydantic import AwareDatetime

from orgmem.domain.errors import Misconfigured, Unauthorized
from orgmem.domain.people import Actor, Door
from orgmem.domain.policy import NotAMember
from orgmem.domain.records import Record
from orgmem.domain.scopes import ORG, Place
from orgmem.domain.tokens import digest_of
from orgmem.memory.access import Access
from orgmem.memory.resources import Resources

CONSOLE = "/console"
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
LINK_LIFETIME = timedelta(minutes=5)
SESSION_LIFETIME = timedelta(hours=12)
ADDRESS_LIFETIME = timedelta(days=1)  # a server that keeps running says its address again

_SPENT = "That link has expired or was already used. Get a new one."


@dataclass(frozen=True, slots=True)
class SignInLink:
    url: str = field(repr=False)

    @property
    def advice(self) -> str:
        minutes = LINK_LIFETIME // timedelta(minutes=1)
        advice = f"This link signs you in once, within {minutes} minutes. Don't share it."
        if urlsplit(self.url).hostname not in LOOPBACK_NAMES:
            return advice
        return (
            f"{advice} It works only on the machine that runs orgmem. For any other, ask whoever "
            "runs it to give it a public address."
        )


class _Pass(Record):
    actor: Actor
    expires_at: AwareDatetime


class Console:
    """Links into the console, for one actor."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._resources = access.resources

    async def sign_in_link(self, address: str | None = None) -> SignInLink:
        """For the actor's eyes only: whoever opens it first acts as them."""
        access = self._access
        access.check_is_person("open the console")
        await access.refresh(ORG)
        await access.member(access.actor)
        address = address or await server_address(self._resources)
        if address is None:
            raise Misconfigured(
                "The console is not running. Ask whoever runs the server to start it."
            )
        actor = access.actor.model_copy(update={"door": Door.CONSOLE})
        code = await _issue(self._resources, "link", actor, LINK_LIFETIME)
        return SignInLink(f"{address}{CONSOLE}/sign-in?code={code}")

    async def proposal_link(self, proposal_id: str) -> str | None:
        """Grants nothing, so anyone may be shown it. `None` while no server is known to run."""
        address = await server_address(self._resources)
        return address and f"{address}{CONSOLE}/pending/{proposal_id}"


class SignIns:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._scratch = resources.store.scratch

    async def invited(self, code: str) -> Actor:
        """Whom a link would sign in. Asking spends nothing, because links get crawled."""
        actor = await self._holder("link", code)
        if actor is None:
            raise Unauthorized(_SPENT)
        return actor

    async def redeem(self, code: str) -> str:
        """Spends a link, and gives the secret of a new session."""
        access = Access(self._resources, await self.invited(code), Place())
        await access.refresh(ORG)
        await access.member(access.actor)
        if not await self._scratch.claim(_name("spent", code), _seconds(LINK_LIFETIME)):
            raise Unauthorized(_SPENT)
        await self._scratch.release(_name("link", code))
        return await _issue(self._resources, "session", access.actor, SESSION_LIFETIME)

    async def actor(self, secret: str) -> Actor:
        """Who holds a session. It ends for good once they are no longer a full member."""
        actor = await self._holder("session", secret)
        if actor is None:
            raise Unauthorized("You are not signed in, or your sign-in has expired.")
        try:
            await Access(self._resources, actor, Place()).member(actor)
        except NotAMember as refusal:
            await self.sign_out(secret)
            raise Unauthorized(str(refusal)) from None
        return actor

    async def sign_out(self, secret: str) -> None:
        await self._scratch.release(_name("session", secret))

    async def _holder(self, kind: str, secret: str) -> Actor | None:
        stored = secret and await self._scratch.get(_name(kind, secret))
        found = _Pass.model_validate_json(stored) if stored else None
        return found.actor if found and found.expires_at > self._resources.clock() else None


async def server_address(resources: Resources) -> str | None:
    """Where people reach `orgmem serve`: its public address, or else where it last listened."""
    if public := resources.settings.public_url:
        return public.rstrip("/")
    return await listening_address(resources)


async def listening_address(resources: Resources) -> str | None:
    return await resources.store.scratch.get("server")


async def announce_address(resources: Resources, address: str) -> None:
    await resources.store.scratch.put("server", address, _seconds(ADDRESS_LIFETIME))


async def withdraw_address(resources: Resources, address: str) -> None:
    if await listening_address(resources) == address:
        await resources.store.scratch.release("server")


async def _issue(resources: Resources, kind: str, actor: Actor, lifetime: timedelta) -> str:
    secret = secrets.token_hex(24)
    stored = _Pass(actor=actor, expires_at=resources.clock() + lifetime).model_dump_json()
    await resources.store.scratch.put(_name(kind, secret), stored, _seconds(lifetime))
    return secret


def _name(kind: str, secret: str) -> str:
    return f"console:{kind}:{digest_of(secret)}"


def _seconds(lifetime: timedelta) -> int:
    return int(lifetime.total_seconds())
