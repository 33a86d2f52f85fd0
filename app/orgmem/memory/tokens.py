"""Tokens, by which a person's agent acts for them and never sees more than they may."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from pydantic import AwareDatetime

from orgmem import guard
from orgmem.domain.errors import InvalidInput, NotStored, Unauthorized, Unreachable
from orgmem.domain.people import Actor, ActorKind
from orgmem.domain.policy import may_manage_token
from orgmem.domain.records import Record, new_id
from orgmem.domain.scopes import ORG
from orgmem.domain.tokens import (
    ACCESS_LIFETIME,
    GETTING_A_TOKEN,
    TOKEN_PREFIX,
    Grant,
    Token,
    digest_of,
)
from orgmem.memory.access import Access
from orgmem.memory.admin import own_record
from orgmem.memory.resources import Resources
from orgmem.store.head import Head
from orgmem.store.store import Store
from orgmem.store.tables import Table
from orgmem.store.transaction import Transaction

DEFAULT_DAYS = 90
MAX_DAYS = 365
MAX_TOKENS_EACH = 20
MAX_LABEL_CHARS = 60


class _Use(Record):
    at: AwareDatetime


class _AccessToken(Record):
    grant: str  # its row among the tokens
    can_propose: bool
    expires_at: AwareDatetime


@dataclass(frozen=True, slots=True)
class IssuedToken:
    token: Token
    secret: str = field(repr=False)  # shown once


class Tokens:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._resources = access.resources

    async def issue(
        self,
        label: str = "agent",
        *,
        can_propose: bool = False,
        days: int = DEFAULT_DAYS,
        service: bool = False,
        grant: Grant | None = None,
    ) -> IssuedToken:
        """A `service` token belongs to no person, so it outlasts whoever made it."""
        access, now = self._access, self._resources.clock()
        access.check_is_person("make a token")
        if not 0 < days <= MAX_DAYS or not 0 < len(label) <= MAX_LABEL_CHARS:
            raise InvalidInput(
                f"A token lasts 1 to {MAX_DAYS} days, "
                f"under a name of 1 to {MAX_LABEL_CHARS} characters."
            )
        if service and can_propose:
            raise InvalidInput("A service token only reads: every change needs a person behind it.")
        guard.check("name", label)
        await access.refresh(ORG)
        secret = _new_secret()
        token_id, owner = new_id(), access.actor
        if service:
            nobody = Actor.at_server(f"service:{token_id}", ActorKind.AGENT, owner.door)
            owner = nobody.model_copy(update={"name": label})
        token = Token(
            id=token_id,
            owner=owner,
            is_service=service,
            grant=grant,
            label=label,
            can_propose=can_propose,
            created_at=now,
            expires_at=now + timedelta(days=days),
        )

        async def attempt() -> None:
            head, table = await access.enter(ORG), await self._resources.store.tokens.all()
            if service:
                (await access.permissions(head, ORG)).require("administer")
            _check_room(table.values(), owner, now)
            transaction = self._resources.store.transaction(head)
            for digest, old in table.items():
                if old.expires_at <= now:
                    _drop(self._resources.store, transaction, digest, old.id)
            transaction.put_row(self._resources.store.tokens, digest_of(secret), token)
            kind = "service token" if service else "token"
            setting = f"{kind} {token.id} issued ({'may propose' if can_propose else 'read-only'})"
            transaction.audit(own_record(access, ORG, setting=setting))
            await transaction.commit()

        await self._resources.decide(attempt)
        return IssuedToken(token, secret)

    async def check_room(self) -> None:
        tokens = await self._resources.store.tokens.all()
        _check_room(tokens.values(), self._access.actor, self._resources.clock())

    async def list(self) -> list[Token]:
        """Oldest first: one's own unexpired tokens, or everyone's for an admin."""
        tokens = await self._manageable(await self._access.enter(ORG))
        uses = await _uses(self._resources.store).some([t.id for t in tokens.values()])
        return [
            token.model_copy(update={"last_used_at": uses[token.id].at})
            if token.id in uses
            else token
            for token in sorted(tokens.values(), key=lambda token: token.created_at)
        ]

    async def revoke(self, token_id: str) -> None:
        access = self._access
        await access.refresh(ORG)

        async def attempt() -> None:
            head = await access.enter(ORG)
            digests = {token.id: d for d, token in (await self._manageable(head)).items()}
            if token_id not in digests:
                raise NotStored("You have no such token.")
            transaction = self._resources.store.transaction(head)
            _drop(self._resources.store, transaction, digests[token_id], token_id)
            transaction.audit(own_record(access, ORG, setting=f"token {token_id} revoked"))
            await transaction.commit()

        await self._resources.decide(attempt)

    async def _manageable(self, head: Head) -> dict[str, Token]:
        actor, now = self._access.actor, self._resources.clock()
        self._access.check_is_person("manage tokens")
        is_admin = await self._access.is_admin(actor, head)
        return {
            digest: token
            for digest, token in (await self._resources.store.tokens.all()).items()
            if token.expires_at > now and may_manage_token(actor, token, by_admin=is_admin)
        }


async def token_for(resources: Resources, secret: str) -> Token:
    """Read afresh each time, so that a revocation counts from the next request."""
    token = await resources.store.tokens.find(digest_of(secret))
    if token is None or token.grant:
        token = await _granted(resources, secret)
    if token is None or token.expires_at <= resources.clock():
        raise Unauthorized(f"That token is unknown, expired or revoked. {GETTING_A_TOKEN}")
    await _note_use(resources, token)
    return token


async def issue_access_token(resources: Resources, grant_secret: str, *, can_propose: bool) -> str:
    """A short-lived stand-in for a grant, which ends with it."""
    secret, ends = _new_secret(), resources.clock() + ACCESS_LIFETIME
    access = _AccessToken(grant=digest_of(grant_secret), can_propose=can_propose, expires_at=ends)
    seconds = int(ACCESS_LIFETIME.total_seconds())
    await resources.store.scratch.put(_access_note(secret), access.model_dump_json(), seconds)
    return secret


async def _granted(resources: Resources, secret: str) -> Token | None:
    if not (stored := await resources.store.scratch.get(_access_note(secret))):
        return None
    access = _AccessToken.model_validate_json(stored)
    token = await resources.store.tokens.find(access.grant)
    if token is None or access.expires_at <= resources.clock():
        return None
    return token.model_copy(update={"can_propose": access.can_propose})


def _access_note(secret: str) -> str:
    return f"oauth:access:{digest_of(secret)}"


def _check_room(tokens: Iterable[Token], owner: Actor, now: datetime) -> None:
    own = sum(token.owner.id == owner.id and token.expires_at > now for token in tokens)
    if own >= MAX_TOKENS_EACH:
        raise InvalidInput(f"You have {own} tokens, which is the limit. Revoke one.")


async def _note_use(resources: Resources, token: Token) -> None:
    """Apart from the token's own row, which a late write would bring back after a revocation."""
    minute = resources.clock().replace(second=0, microsecond=0)
    if resources.token_uses.get(token.id) != minute:
        resources.token_uses[token.id] = minute
        with suppress(Unreachable):  # a Redis that is full can still be read
            await _uses(resources.store).put(token.id, _Use(at=minute))


def _uses(store: Store) -> Table[_Use]:
    return store.table("token_uses", _Use, backed_up=False)


def _drop(store: Store, transaction: Transaction, digest: str, token_id: str) -> None:
    transaction.drop_row(store.tokens, digest)
    transaction.drop_row(_uses(store), token_id)


def _new_secret() -> str:
    return TOKEN_PREFIX + secrets.token_hex(24)
