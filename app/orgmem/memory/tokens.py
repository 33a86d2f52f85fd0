"""Tokens, by which a person's agent acts for them and never sees more than they may."""

import secrets
from dataclasses import dataclass, field
from datetime import timedelta
from hashlib import sha256

from orgmem import guard
from orgmem.domain.entries import Action
from orgmem.domain.errors import InvalidInput, NotStored, Unauthorized
from orgmem.domain.records import new_id
from orgmem.domain.scopes import ORG
from orgmem.domain.tokens import TOKEN_PREFIX, Token
from orgmem.memory.access import Access
from orgmem.memory.admin import self_audit_record
from orgmem.memory.resources import Resources
from orgmem.store.head import Head

DEFAULT_DAYS = 90
MAX_DAYS = 365
MAX_TOKENS_EACH = 20
MAX_LABEL_CHARS = 60


@dataclass(frozen=True, slots=True)
class IssuedToken:
    token: Token
    secret: str = field(repr=False)  # shown once


class Tokens:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._resources = access.resources

    async def issue(
        self, label: str = "agent", *, can_propose: bool = False, days: int = DEFAULT_DAYS
    ) -> IssuedToken:
        access, now = self._access, self._resources.clock()
        access.check_is_person("make a token")
        if not 0 < days <= MAX_DAYS or not 0 < len(label) <= MAX_LABEL_CHARS:
            raise InvalidInput(
                f"A token lasts 1 to {MAX_DAYS} days, "
                f"under a name of 1 to {MAX_LABEL_CHARS} characters."
            )
        guard.check("name", label)
        await access.refresh(ORG)
        secret = TOKEN_PREFIX + secrets.token_hex(24)
        token = Token(
            id=new_id(),
            owner=access.actor,
            label=label,
            can_propose=can_propose,
            created_at=now,
            expires_at=now + timedelta(days=days),
        )

        async def attempt() -> None:
            head, table = await access.enter(ORG), await self._resources.store.tokens.all()
            own = [
                t for t in table.values() if t.owner.id == access.actor.id and t.expires_at > now
            ]
            if len(own) >= MAX_TOKENS_EACH:
                raise InvalidInput(f"You have {len(own)} tokens, which is the limit. Revoke one.")
            transaction = self._resources.store.transaction(head)
            for digest, old in table.items():
                if old.expires_at <= now:
                    transaction.drop_row(self._resources.store.tokens, digest)
            transaction.put_row(self._resources.store.tokens, _digest(secret), token)
            setting = f"token {token.id} issued ({'may propose' if can_propose else 'read-only'})"
            transaction.audit(self_audit_record(access, ORG, Action.CONFIGURE, setting=setting))
            await transaction.commit()

        await self._resources.decide(attempt)
        return IssuedToken(token, secret)

    async def list(self) -> list[Token]:
        """Oldest first: one's own unexpired tokens, or everyone's for an admin."""
        tokens = await self._manageable(await self._access.enter(ORG))
        return sorted(tokens.values(), key=lambda token: token.created_at)

    async def revoke(self, token_id: str) -> None:
        access = self._access
        await access.refresh(ORG)

        async def attempt() -> None:
            head = await access.enter(ORG)
            digests = [
                d for d, token in (await self._manageable(head)).items() if token.id == token_id
            ]
            if not digests:
                raise NotStored("You have no such token.")
            transaction = self._resources.store.transaction(head)
            transaction.drop_row(self._resources.store.tokens, digests[0])
            transaction.audit(
                self_audit_record(
                    access, ORG, Action.CONFIGURE, setting=f"token {token_id} revoked"
                )
            )
            await transaction.commit()

        await self._resources.decide(attempt)

    async def _manageable(self, head: Head) -> dict[str, Token]:
        actor, now = self._access.actor, self._resources.clock()
        self._access.check_is_person("manage tokens")
        is_admin = await self._access.is_admin(actor, head)
        return {
            digest: token
            for digest, token in (await self._resources.store.tokens.all()).items()
            if token.expires_at > now and (is_admin or token.owner.id == actor.id)
        }


async def token_for(resources: Resources, secret: str) -> Token:
    """Read afresh each time, so that a revocation counts from the next request."""
    token = await resources.store.tokens.find(_digest(secret))
    if token is None or token.expires_at <= resources.clock():
        raise Unauthorized(
            "That token is unknown, expired or revoked. Get one with /memory connect."
        )
    return token


def _digest(secret: str) -> str:
    # 192 random bits need no slow hash.
    return sha256(secret.encode(errors="replace")).hexdigest()
