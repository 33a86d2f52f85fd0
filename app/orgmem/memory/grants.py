"""OAuth for agents: the clients that register, a person's consent, and the grant that follows.

A grant is a token like any other, listed, limited, audited and revoked with them, except that its
secret opens nothing by itself. It is the lasting half of each refresh token.
"""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from pydantic import AwareDatetime

from orgmem import guard
from orgmem.domain.errors import NotStored, RateLimited, Unauthorized
from orgmem.domain.people import Actor
from orgmem.domain.policy import NotAMember
from orgmem.domain.records import Record
from orgmem.domain.scopes import Place
from orgmem.domain.tokens import Grant, Token, digest_of
from orgmem.memory.access import Access
from orgmem.memory.resources import Resources
from orgmem.memory.tokens import DEFAULT_DAYS, Tokens, issue_access_token

REGISTRATIONS_A_DAY = 1_000
CODE_LIFETIME = timedelta(minutes=5)
_DAY = 24 * 60 * 60
_APPROVED_CLIENT_DAYS = 2 * DEFAULT_DAYS
_RACE_SECONDS = 30  # two copies of one agent may refresh at once


class Client(Record):
    id: str
    name: str  # its own claim
    redirect_uris: tuple[str, ...]
    learnt_at: AwareDatetime


class Consent(Record):
    """What a person allowed, until the client collects it with a code."""

    by: Actor
    label: str
    grant: Grant
    can_propose: bool
    redirect_uri: str
    redirect_uri_was_named: bool
    code_challenge: str
    expires_at: AwareDatetime


@dataclass(frozen=True, slots=True)
class Credentials:
    can_propose: bool
    access_token: str = field(repr=False)
    refresh_token: str = field(repr=False)


class Grants:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._scratch = resources.store.scratch

    async def register(self, client: Client) -> None:
        """Anyone may, so a client is forgotten after a day unless someone has approved it."""
        for text in (client.name, client.id, *client.redirect_uris):
            guard.check("client", text)
        if await self._scratch.count("oauth:registrations", _DAY) > REGISTRATIONS_A_DAY:
            raise RateLimited("Too many clients have registered today. Use a token instead.")
        is_new = await self.client(client.id) is None
        await self._remember(client, 1 if is_new else _APPROVED_CLIENT_DAYS)

    async def client(self, client_id: str) -> Client | None:
        stored = await self._scratch.get(_name("client", client_id))
        return Client.model_validate_json(stored) if stored else None

    async def code_for(self, client: Client, consent: Consent) -> str:
        await Tokens(self._as(consent.by)).check_room()
        await self._remember(client, _APPROVED_CLIENT_DAYS)
        code, seconds = secrets.token_hex(24), int(CODE_LIFETIME.total_seconds())
        await self._scratch.put(_name("code", code), consent.model_dump_json(), seconds)
        return code

    async def consent_behind(self, code: str) -> Consent | None:
        stored = await self._scratch.get(_name("code", code))
        return Consent.model_validate_json(stored) if stored else None

    async def redeem(self, code: str) -> Credentials:
        consent, seconds = await self.consent_behind(code), int(CODE_LIFETIME.total_seconds())
        if consent is None or not await self._scratch.claim(_name("spent", code), seconds):
            raise Unauthorized("That code has expired or was already used.")
        await self._scratch.release(_name("code", code))
        issued = await Tokens(self._as(consent.by)).issue(
            consent.label, can_propose=consent.can_propose, grant=consent.grant
        )
        return await self._next(issued.secret, issued.token, consent.can_propose)

    async def behind(self, refresh_token: str) -> Token | None:
        """The grant that a refresh token is from, whether or not it is the newest."""
        token = await self._resources.store.tokens.find(digest_of(_lasting_half(refresh_token)))
        is_live = token and token.grant and token.expires_at > self._resources.clock()
        return token if is_live else None

    async def refresh(self, refresh_token: str, *, can_propose: bool) -> Credentials:
        """Each works once. An old one that comes back was copied, and so ends the grant."""
        secret, token = _lasting_half(refresh_token), await self.behind(refresh_token)
        if token is None:
            raise Unauthorized("That grant has expired or was revoked.")
        await self._as(token.owner).member(token.owner)
        spent = _name("spent", refresh_token)
        if not await self._scratch.claim(spent, _RACE_SECONDS):
            raise Unauthorized("That refresh token has just been used.")
        if await self._scratch.get(_name("refresh", secret)) != digest_of(refresh_token):
            await self.revoke(token)
            raise Unauthorized("That refresh token was already used, so its grant has ended.")
        return await self._next(secret, token, can_propose and token.can_propose)

    async def revoke(self, token: Token) -> None:
        with suppress(NotStored, NotAMember):  # either way it opens nothing
            await Tokens(self._as(token.owner)).revoke(token.id)

    async def _next(self, secret: str, token: Token, can_propose: bool) -> Credentials:
        access_token = await issue_access_token(self._resources, secret, can_propose=can_propose)
        refresh_token = f"{secret}.{secrets.token_hex(16)}"
        left = token.expires_at - self._resources.clock()
        await self._scratch.put(
            _name("refresh", secret), digest_of(refresh_token), int(left.total_seconds()) + 1
        )
        return Credentials(can_propose, access_token, refresh_token)

    async def _remember(self, client: Client, days: int) -> None:
        await self._scratch.put(_name("client", client.id), client.model_dump_json(), days * _DAY)

    def _as(self, actor: Actor) -> Access:
        return Access(self._resources, actor, Place())


def _lasting_half(refresh_token: str) -> str:
    return refresh_token.partition(".")[0]


def _name(kind: str, secret: str) -> str:
    return f"oauth:{kind}:{digest_of(secret)}"
