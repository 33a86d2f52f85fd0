"""What the three services have in common: a fixed address, and three ways to give no answer."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from http import HTTPStatus
from typing import Any, ClassVar

import httpx2
from pydantic_core import from_json, to_json

from orgmem.domain.citations import Service
from orgmem.domain.errors import InvalidInput, LookupFailed, Misconfigured

TIMEOUT_SECONDS = 10
_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 60, 3_600


@dataclass(frozen=True, slots=True)
class Target:
    """A link, taken apart. Requests are made from these parts, and never from the link."""

    kind: str
    container: str  # as on the list of what may be cited
    path: str  # within the service
    link: str  # without whatever pointed into it, such as a comment
    ref: str = ""  # a file's branch, tag or commit


@dataclass(frozen=True, slots=True)
class Seen:
    id: str
    container: str  # where it is now, since issues move
    digest: str
    updated_at: datetime | None = None
    etag: str | None = None


class Gone(InvalidInput):
    """The services do not tell what was deleted from what may not be read."""

    def __init__(self, service: Service) -> None:
        super().__init__(
            f"{service.brand} has no such thing, or does not let orgmem read it. Check the link."
        )


class Refused(Misconfigured):
    def __init__(self, service: Service, variables: str) -> None:
        super().__init__(
            f"{service.brand} refused orgmem's credentials. Whoever runs the server must renew "
            f"{variables}."
        )


class Outage(LookupFailed):
    """Says nothing about what was asked for."""

    def __init__(self, service: Service, cause: str) -> None:
        super().__init__(f"{service.brand} {cause}. Try again later.")


class Limited(Outage):
    def __init__(self, service: Service, seconds: float) -> None:
        super().__init__(service, "is limiting orgmem's requests")
        self.seconds = int(min(max(seconds, 1), _LONGEST_PAUSE_SECONDS))  # to leave it alone for


class Tracker(ABC):
    service: ClassVar[Service]
    variables: ClassVar[str]  # that hold its credentials

    def __init__(self, http: httpx2.AsyncClient, authorization: str) -> None:
        self._http, self._authorization = http, authorization

    @abstractmethod
    def target_of(self, link: httpx2.URL) -> Target | None:
        """`None` for a link that is not to one of this service's issues or files."""

    async def look(self, target: Target, id_: str = "", etag: str | None = None) -> Seen | None:
        """`None` if it is as it was at `etag`. `id_` is known once it has been cited."""
        try:
            return await self._look(target, id_, etag)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Outage(self.service, "gave an answer that orgmem cannot read") from None

    @abstractmethod
    async def sign_in(self) -> None:
        """Raises unless the credentials are accepted."""

    @abstractmethod
    async def _look(self, target: Target, id_: str, etag: str | None) -> Seen | None: ...

    async def _send(
        self, method: str, url: str, headers: Mapping[str, str], **content: Any
    ) -> httpx2.Response:
        headers = {"Authorization": self._authorization, **headers}
        try:
            response = await self._http.request(method, url, headers=headers, **content)
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError):
            raise Outage(self.service, "does not answer") from None
        if response.status_code == HTTPStatus.UNAUTHORIZED:
            raise Refused(self.service, self.variables)
        if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            raise self._rate_limited(response)
        return response

    def _answer(self, response: httpx2.Response) -> Any:
        """Only the service's own word, in JSON, shows that something is gone. A proxy's won't."""
        status, body = response.status_code, json_of(response)
        if body is not None and status in (403, 404, 410):
            raise Gone(self.service)
        if body is None or status != HTTPStatus.OK:
            raise Outage(self.service, f"gave no answer (status {status})")
        return body

    def _rate_limited(self, response: httpx2.Response) -> Limited:
        headers, seconds = response.headers, float(_PAUSE_SECONDS)
        with suppress(ValueError):
            if "retry-after" in headers:
                seconds = int(headers["retry-after"])
            elif "x-ratelimit-reset" in headers:
                seconds = int(headers["x-ratelimit-reset"]) - time.time()
            elif "x-ratelimit-requests-reset" in headers:
                seconds = int(headers["x-ratelimit-requests-reset"]) / 1_000 - time.time()
        return Limited(self.service, seconds)


def json_of(response: httpx2.Response) -> Any:
    try:
        return from_json(response.content)
    except ValueError:
        return None


def digest_of(*fields: object) -> str:
    return sha256(to_json(fields)).hexdigest()
