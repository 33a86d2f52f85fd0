"""The authorization server for MCP, on the SDK's provider interface. Consent is in the console.

Every client is a public one: PKCE ties a code to its client, and no client secret is kept.
"""

import re
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Self

from mcp.server.auth import provider as sdk
from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.metadata import MetadataHandler
from mcp.server.auth.routes import build_metadata, cors_middleware, create_auth_routes
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import (
    InvalidRedirectUriError,
    OAuthClientInformationFull,
    OAuthMetadata,
    OAuthToken,
    ProtectedResourceMetadata,
)
from pydantic import AnyUrl
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from yarl import URL

from orgmem.api.client import is_loopback
from orgmem.domain.errors import Forbidden, GuardRefusal, InvalidInput, Unauthorized
from orgmem.domain.people import Actor
from orgmem.domain.records import Record
from orgmem.domain.scopes import Scope
from orgmem.domain.tokens import ACCESS_LIFETIME, Grant, Token
from orgmem.memory.console import CONSOLE
from orgmem.memory.grants import CODE_LIFETIME, Client, Consent, Credentials, Grants
from orgmem.memory.tokens import MAX_LABEL_CHARS, token_for
from orgmem.server.backend import MCP, RESOURCE_METADATA, Backend
from orgmem.server.client_documents import MAX_URL_CHARS, fetch_document

READ, PROPOSE = "read", "propose"
INVALID_REQUEST = "That request to connect is not valid. Start again from your agent."
_NO_CLIENT = "The client is unknown, or did not register that redirect address."
_NO_DOCUMENT = (
    "The client's metadata document does not list that redirect address, or this server could not "
    "fetch it from a public address. If the server cannot reach the internet, have the client "
    "register instead. In Codex: codex mcp login NAME --oauth-client-registration dcr"
)
_MAX_REDIRECTS = 10
_DOCUMENT_LIFETIME = timedelta(hours=1)
_CHALLENGE = re.compile(r"[\w-]{43}", re.ASCII)


class _ClientInformation(OAuthClientInformationFull):
    @classmethod
    def of(cls, client: Client) -> Self:
        return cls.model_validate(
            {
                "client_id": client.id,
                "client_name": client.name,
                "redirect_uris": client.redirect_uris,
                "token_endpoint_auth_method": "none",
            }
        )

    def validate_scope(self, requested_scope: str | None) -> list[str] | None:
        """The person chooses, so a scope that we do not know is just never granted."""
        return [each for each in (requested_scope or "").split() if each in (READ, PROPOSE)] or None

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """A program on the person's machine listens on whichever port is free (RFC 8252)."""
        if redirect_uri and _is_local(redirect_uri):
            known = (URL(str(uri)).with_port(None) for uri in self.redirect_uris or ())
            if URL(str(redirect_uri)).with_port(None) in known:
                return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


class _Refresh(sdk.RefreshToken):
    grant: Token


class _Access(sdk.AccessToken):
    grant: Token


class Asked(Record):
    """A client's request. It travels in the consent page's address, and is checked again there."""

    client_id: str
    code_challenge: str
    redirect_uri: AnyUrl | None = None
    resource: str | None = None
    scope: str | None = None
    state: str | None = None

    @property
    def wants_to_propose(self) -> bool:
        return self.scope is None or PROPOSE in self.scope.split()


class Provider(sdk.OAuthAuthorizationServerProvider[sdk.AuthorizationCode, _Refresh, _Access]):
    def __init__(self, backend: Backend) -> None:
        self._backend, self._resources = backend, backend.org.resources
        self._grants = Grants(self._resources)

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        client = await self._client(client_id)
        return _ClientInformation.of(client) if client else None

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        uris = [str(uri) for uri in client_info.redirect_uris or ()]
        try:
            client = self._described(client_info.client_id, client_info.client_name, uris)
            await self._grants.register(client)
        except InvalidInput as refusal:
            raise sdk.RegistrationError("invalid_redirect_uri", str(refusal)) from None
        except GuardRefusal as refusal:
            raise sdk.RegistrationError("invalid_client_metadata", str(refusal)) from None
        # The SDK answers with this object, and a server may replace what was asked for.
        client_info.client_name, client_info.token_endpoint_auth_method = client.name, "none"
        client_info.client_secret = client_info.client_secret_expires_at = None
        client_info.redirect_uris = [AnyUrl(uri) for uri in client.redirect_uris]

    async def authorize(
        self, client: OAuthClientInformationFull, params: sdk.AuthorizationParams
    ) -> str:
        """Stores nothing, since whoever asks has not signed in yet."""
        asked = Asked(
            client_id=client.client_id,
            code_challenge=params.code_challenge,
            redirect_uri=params.redirect_uri if params.redirect_uri_provided_explicitly else None,
            resource=params.resource,
            scope=params.scopes and " ".join(params.scopes),
            state=params.state,
        )
        if self._audience(asked) is None:
            raise sdk.AuthorizeError("invalid_target", "That resource is not this server's /mcp.")
        if not _CHALLENGE.fullmatch(asked.code_challenge):
            raise sdk.AuthorizeError("invalid_request", "The code challenge is not an S256 one.")
        page = URL(f"{self._backend.address}{CONSOLE}/connect")
        return str(page.with_query(asked.model_dump(mode="json", exclude_none=True)))

    async def checked(self, asked: Asked) -> tuple[Client, URL]:
        """The client, and where the answer goes."""
        client = await self._client(asked.client_id)
        if client and self._audience(asked) and _CHALLENGE.fullmatch(asked.code_challenge):
            with suppress(InvalidRedirectUriError):
                redirect = _ClientInformation.of(client).validate_redirect_uri(asked.redirect_uri)
                return client, URL(str(redirect), encoded=True)
        raise InvalidInput(INVALID_REQUEST)

    async def allow(
        self, asked: Asked, by: Actor, project: Scope | None, *, can_propose: bool
    ) -> str:
        """Where the person's browser goes next."""
        client, redirect = await self.checked(asked)
        consent = Consent(
            by=by,
            label=client.name,
            grant=Grant(client_id=client.id, audience=self._audience(asked) or "", project=project),
            can_propose=can_propose and asked.wants_to_propose,
            redirect_uri=str(redirect),
            redirect_uri_was_named=asked.redirect_uri is not None,
            code_challenge=asked.code_challenge,
            expires_at=self._resources.clock() + CODE_LIFETIME,
        )
        return self._answer(redirect, asked, code=await self._grants.code_for(client, consent))

    async def deny(self, asked: Asked) -> str:
        _, redirect = await self.checked(asked)
        return self._answer(redirect, asked, error="access_denied")

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> sdk.AuthorizationCode | None:
        consent = await self._grants.consent_behind(authorization_code)
        if consent is None:
            return None
        return sdk.AuthorizationCode(
            code=authorization_code,
            scopes=_scopes(consent.can_propose),
            expires_at=consent.expires_at.timestamp(),
            client_id=consent.grant.client_id,
            code_challenge=consent.code_challenge,
            redirect_uri=AnyUrl(consent.redirect_uri),
            redirect_uri_provided_explicitly=consent.redirect_uri_was_named,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: sdk.AuthorizationCode
    ) -> OAuthToken:
        return await _exchanged(self._grants.redeem(authorization_code.code))

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> _Refresh | None:
        token = await self._grants.behind(refresh_token)
        if not (token and token.grant):
            return None
        # Clients repeat the scopes that they first asked for; `refresh` keeps to the granted ones.
        scopes, client_id = _scopes(can_propose=True), token.grant.client_id
        return _Refresh(token=refresh_token, client_id=client_id, scopes=scopes, grant=token)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: _Refresh, scopes: list[str]
    ) -> OAuthToken:
        can_propose = PROPOSE in scopes
        return await _exchanged(self._grants.refresh(refresh_token.token, can_propose=can_propose))

    async def load_access_token(self, token: str) -> _Access | None:
        """Only to revoke it: `Admission` checks every token that comes with a request."""
        with suppress(Unauthorized):
            found = await token_for(self._resources, token)
            if found.grant:
                scopes, client_id = _scopes(found.can_propose), found.grant.client_id
                return _Access(token=token, client_id=client_id, scopes=scopes, grant=found)
        return None

    async def revoke_token(self, token: _Access | _Refresh) -> None:
        await self._grants.revoke(token.grant)

    async def _client(self, client_id: str) -> Client | None:
        """A document that cannot be fetched just now must not sign its users out."""
        known = await self._grants.client(client_id)
        is_recent = known and self._resources.clock() - known.learnt_at < _DOCUMENT_LIFETIME
        if client_id.startswith("https://") and not is_recent:
            with suppress(InvalidInput, GuardRefusal):
                document = await fetch_document(client_id)
                client = self._described(client_id, document.client_name, document.redirect_uris)
                await self._grants.register(client)
                return client
        return known

    def _described(self, client_id: str, name: str | None, uris: Sequence[str]) -> Client:
        """Some clients also list a scheme of their own, which any program could claim."""
        usable = tuple(filter(_may_receive_codes, uris)) if len(uris) <= _MAX_REDIRECTS else ()
        if not usable:
            raise InvalidInput(
                f"Give 1 to {_MAX_REDIRECTS} redirect addresses, with https or on localhost."
            )
        name = " ".join("".join(filter(str.isprintable, name or "")).split())
        if len(name) > MAX_LABEL_CHARS or not name:
            name = "an unnamed agent"
        return Client(
            id=client_id, name=name, redirect_uris=usable, learnt_at=self._resources.clock()
        )

    def _audience(self, asked: Asked) -> str | None:
        """`/mcp?project=x` is the same resource."""
        named = (asked.resource or self._backend.address).partition("?")[0].rstrip("/")
        audience = named.removesuffix(MCP) + MCP
        return audience if audience in self._backend.audiences else None

    def _answer(self, redirect: URL, asked: Asked, **answer: str) -> str:
        return sdk.construct_redirect_uri(
            str(redirect), **answer, state=asked.state, iss=self._backend.address
        )


def oauth_routes(backend: Backend) -> list[Route]:
    """The SDK's, but for the two that must also tell of `iss` and of client documents."""
    registration = ClientRegistrationOptions(enabled=True, default_scopes=[READ, PROPOSE])
    provider, revocation = Provider(backend), RevocationOptions(enabled=True)
    issuer = OAuthMetadata.model_validate(
        dict.fromkeys(("issuer", "authorization_endpoint", "token_endpoint"), backend.address)
    ).issuer  # with no slash added, which clients would take for another issuer
    metadata = build_metadata(issuer, None, registration, revocation)
    metadata.scopes_supported = [READ, PROPOSE]
    metadata.token_endpoint_auth_methods_supported = ["none"]
    metadata.revocation_endpoint_auth_methods_supported = ["none"]
    metadata.client_id_metadata_document_supported = True
    metadata.authorization_response_iss_parameter_supported = True

    async def authorize(request: Request) -> Response:
        response = await AuthorizationHandler(provider).handle(request)
        location = response.headers.get("location")
        if location is None:  # the SDK's own answer repeats what was sent
            has_document = request.query_params.get("client_id", "").startswith("https://")
            cause = _NO_DOCUMENT if has_document else _NO_CLIENT
            return JSONResponse({"error": "invalid_request", "error_description": cause}, 400)
        if "error" in URL(location).query:
            response.headers["location"] = sdk.construct_redirect_uri(location, iss=backend.address)
        return response

    async def describe_resource(request: Request) -> Response:
        described = ProtectedResourceMetadata.model_validate(
            {
                "resource": backend.address_for(request) + MCP,
                "authorization_servers": [backend.address],
                "scopes_supported": [READ, PROPOSE],
                "resource_name": "orgmem",
            }
        )
        return JSONResponse(described.model_dump(mode="json", exclude_none=True))

    reading = ["GET", "OPTIONS"]
    documents = {
        "/.well-known/oauth-authorization-server": MetadataHandler(metadata).handle,
        RESOURCE_METADATA: describe_resource,
        RESOURCE_METADATA.removesuffix(MCP): describe_resource,
    }
    ours = [
        Route("/authorize", authorize),
        *(
            Route(path, cors_middleware(h, reading), methods=reading)
            for path, h in documents.items()
        ),
    ]
    theirs = create_auth_routes(provider, issuer, None, registration, revocation)
    return ours + [route for route in theirs if all(route.path != own.path for own in ours)]


def _may_receive_codes(uri: str) -> bool:
    try:
        url = AnyUrl(uri)
    except ValueError:
        return False
    is_plain = len(uri) <= MAX_URL_CHARS and not (url.fragment or url.username)
    return is_plain and (url.scheme == "https" or _is_local(url))


def _is_local(url: AnyUrl) -> bool:
    is_plain = url.scheme == "http" and not url.username
    return is_plain and is_loopback((url.host or "").strip("[]"))


def _scopes(can_propose: bool) -> list[str]:
    return [READ, PROPOSE] if can_propose else [READ]


async def _exchanged(step: Awaitable[Credentials]) -> OAuthToken:
    """An outage stays a 503, so that the client tries again and does not forget its grant."""
    try:
        credentials = await step
    except (Unauthorized, Forbidden, InvalidInput) as refusal:
        raise sdk.TokenError("invalid_grant", str(refusal)) from None
    return OAuthToken(
        access_token=credentials.access_token,
        expires_in=int(ACCESS_LIFETIME.total_seconds()),
        scope=" ".join(_scopes(credentials.can_propose)),
        refresh_token=credentials.refresh_token,
    )
