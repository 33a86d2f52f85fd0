"""`AgentMemory` over HTTP, for a machine that has a token and no Redis."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from ipaddress import ip_address
from ssl import SSLCertVerificationError
from typing import TypeVar
from urllib.parse import quote

import httpx2
from pydantic import ValidationError

from orgmem.api.bodies import (
    Body,
    ChangeRequest,
    ContextBody,
    ProposalBody,
    RecallBody,
    WhoisBody,
    invalid_input,
)
from orgmem.api.results import (
    API,
    MATCHES,
    PAGE,
    Addresses,
    Briefing,
    FailureBody,
    Findings,
    Identity,
    Listing,
    Ownership,
    Page,
    Past,
    ProposalStatus,
    Result,
)
from orgmem.domain import errors
from orgmem.domain.damage import Damaged
from orgmem.domain.errors import (
    Error,
    GuardRefusal,
    InvalidInput,
    Misconfigured,
    Unauthorized,
    Unreachable,
)
from orgmem.domain.keys import to_key
from orgmem.domain.requests import Request
from orgmem.domain.scopes import ScopeKind
from orgmem.domain.tokens import GETTING_A_TOKEN

R = TypeVar("R", bound=Result)

_TIMEOUT = httpx2.Timeout(30, connect=5)
_MODEL_TIMEOUT = httpx2.Timeout(300, connect=5)
_ERRORS = {
    error.code: error
    for error in (*vars(errors).values(), Damaged)
    if "code" in getattr(error, "__dict__", ())
}


def server_url(typed: str) -> str:
    """A server's address in one spelling. A token may travel there without being overheard."""
    typed = typed.strip()
    try:
        url = httpx2.URL(typed if "://" in typed else f"https://{typed}")
        if "://" not in typed and is_loopback(url.host):
            url = url.copy_with(scheme="http")
    except (httpx2.InvalidURL, UnicodeError):
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 65_536:
        raise InvalidInput("A server's address looks like https://memory.example.com.")
    if url.userinfo or url.query or url.fragment:
        raise InvalidInput("A server's address holds no user, password or query.")
    if url.scheme == "http" and not is_loopback(url.host):
        raise InvalidInput("Plain http would show the token to the network. Use https.")
    # People paste the address that they gave their agent.
    return str(url.copy_with(path=url.path.rstrip("/").removesuffix("/mcp"))).rstrip("/")


@asynccontextmanager
async def connect(url: str, token: str, project: str | None = None) -> AsyncIterator[RemoteMemory]:
    """Sends nothing until the first call."""
    url, token = server_url(url), token.strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise Unauthorized(f"That is not a token. {GETTING_A_TOKEN}")
    has_tls = url.startswith("https:")
    try:
        http = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {token}"},
            follow_redirects=False,
            verify=has_tls,  # loading the trusted certificates is slow, and plain http uses none
            trust_env=has_tls,  # a proxy would read a token sent by plain http
        )
    except (OSError, ValueError, ImportError, httpx2.InvalidURL):
        raise Misconfigured(
            "SSL_CERT_FILE or a proxy variable, such as HTTPS_PROXY, cannot be used. Check them."
        ) from None
    async with http:
        yield RemoteMemory(http, url, project)


@dataclass(frozen=True, slots=True)
class RemoteMemory:
    http: httpx2.AsyncClient
    url: str
    project: str | None = None

    def in_project(self, name: str) -> RemoteMemory:
        return replace(self, project=name)

    async def whoami(self) -> Identity:
        return await self._call(Identity, "/me")

    async def get(
        self, key: str, scope: ScopeKind | None = None, *, alone: bool = False
    ) -> Findings:
        return await self._call(Findings, f"/entries/{to_key(key)}", scope=scope)

    async def recall(self, query: str, limit: int = MATCHES, *, assess: bool = False) -> Findings:
        body = _json(RecallBody, query=query, limit=limit, assess=assess)
        return await self._call(Findings, "/recall", body, is_slow=assess)

    async def context(self, question: str = "", *, assess: bool = False) -> Briefing:
        body = _json(ContextBody, question=question, assess=assess)
        return await self._call(Briefing, "/context", body, is_slow=assess)

    async def list(
        self, scope: ScopeKind | None = None, *, limit: int = PAGE, cursor: str | None = None
    ) -> Listing:
        return await self._call(Listing, "/entries", scope=scope, limit=limit, cursor=cursor)

    async def export(self, scope: ScopeKind | None = None, at: datetime | None = None) -> Listing:
        return await self._call(Listing, "/export", scope=scope, at=at.isoformat() if at else None)

    async def history(
        self,
        key: str,
        scope: ScopeKind | None = None,
        *,
        limit: int = PAGE,
        cursor: str | None = None,
    ) -> Page:
        path = f"/entries/{to_key(key)}/history"
        return await self._call(Page, path, scope=scope, limit=limit, cursor=cursor)

    async def at(self, key: str, moment: datetime, scope: ScopeKind | None = None) -> Past:
        path = f"/entries/{to_key(key)}/past"
        return await self._call(Past, path, scope=scope, at=moment.isoformat())

    async def whois(self, address: str) -> Ownership:
        return await self._call(Ownership, "/whois", _json(WhoisBody, address=address))

    async def address_book(self) -> Addresses:
        return await self._call(Addresses, "/addresses")

    async def propose(
        self, requests: Sequence[Request], scope: ScopeKind | None = None
    ) -> ProposalStatus:
        body = _json(ProposalBody, changes=map(ChangeRequest.fields_of, requests), scope=scope)
        return await self._call(ProposalStatus, "/proposals", body)

    async def proposal(self, proposal_id: str) -> ProposalStatus:
        if not proposal_id.isalnum():
            raise InvalidInput("A proposal's id is letters and digits.")
        return await self._call(ProposalStatus, f"/proposals/{quote(proposal_id)}")

    async def _call(
        self,
        result: type[R],
        path: str,
        body: str | None = None,
        *,
        is_slow: bool = False,
        **query: str | int | None,
    ) -> R:
        query["project"] = self.project
        try:
            response = await self.http.request(
                "POST" if body else "GET",
                self.url + API + path,
                params={name: value for name, value in query.items() if value is not None},
                content=body,
                timeout=_MODEL_TIMEOUT if is_slow else _TIMEOUT,
                headers={"Content-Type": "application/json"} if body else None,
            )
        except (httpx2.InvalidURL, UnicodeError):
            raise InvalidInput("The project or the cursor is too long, or is not text.") from None
        except httpx2.HTTPError as error:
            cause = (
                "its certificate is not trusted" if _is_distrust(error) else "it does not answer"
            )
            raise Unreachable(f"The server at {self.url} is unreachable: {cause}.") from None
        if response.is_redirect:
            raise Unreachable(
                f"{self.url} redirects elsewhere, and a token is never sent on. "
                "Log in with the server's own address."
            )
        try:
            if response.is_success:
                return result.model_validate_json(response.content)
            failure = FailureBody.model_validate_json(response.content).error
        except ValidationError:
            raise Unreachable(
                f"No orgmem server answered at {self.url} (HTTP {response.status_code})."
            ) from None
        if failure.code == GuardRefusal.code:
            raise GuardRefusal(failure.message, failure.reasons)
        raise _ERRORS.get(failure.code, Error)(failure.message)


def _json(body: type[Body], **fields: object) -> str:
    try:
        return body.model_validate(fields).model_dump_json(exclude_defaults=True)
    except ValidationError as error:
        raise invalid_input(error.errors()) from None


def _is_distrust(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, SSLCertVerificationError)
        or _is_distrust(error.__cause__ or error.__context__)
    )


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
