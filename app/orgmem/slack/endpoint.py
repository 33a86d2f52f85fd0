"""Slack's requests over HTTP, for any web framework to mount."""

from collections.abc import AsyncIterable, Mapping
from dataclasses import dataclass

from slack_bolt.async_app import AsyncApp
from slack_bolt.request.async_request import AsyncBoltRequest
from slack_sdk.signature import SignatureVerifier

MAX_BODY_BYTES = 2 << 20  # a click in a full view echoes the view, URL-encoded


@dataclass(frozen=True, slots=True)
class HttpAnswer:
    status: int
    body: str = ""
    content_type: str = "text/plain"


class Endpoint:
    def __init__(self, app: AsyncApp, signing_secret: str) -> None:
        self._app = app
        self._verifier = SignatureVerifier(signing_secret)

    async def handle(self, headers: Mapping[str, str], chunks: AsyncIterable[bytes]) -> HttpAnswer:
        body = bytearray()
        async for chunk in chunks:
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                return HttpAnswer(413, "The request is too large.")
        # Bolt would parse the body first, and so fail on a stranger's malformed one.
        if not self._is_signed(bytes(body), headers):
            return HttpAnswer(401, "The request is not signed by Slack.")
        try:
            request = AsyncBoltRequest(body=body.decode(), headers=dict(headers))
        except ValueError:
            return HttpAnswer(400, "The request is malformed.")
        response = await self._app.async_dispatch(request)
        return HttpAnswer(response.status, response.body, response.first_headers()["content-type"])

    def _is_signed(self, body: bytes, headers: Mapping[str, str]) -> bool:
        try:
            return self._verifier.is_valid_request(body, dict(headers))
        except (ValueError, TypeError, OverflowError):  # a garbled timestamp, signature or body
            return False
