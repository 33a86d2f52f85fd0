"""Fetches the document that an OAuth client names as its id, from public addresses only.

Anyone can name one, so this must not become a way into the network around the server.
"""

import socket
from collections.abc import Callable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import aiohttp
from pydantic import ValidationError
from yarl import URL

from orgmem.domain.errors import InvalidInput
from orgmem.domain.records import Record

MAX_URL_CHARS = 500
_MAX_BYTES = 10_000
_TIMEOUT = aiohttp.ClientTimeout(total=5)
_GLOBAL_UNICAST = ip_network("2000::/3")  # it leaves out the ranges that wrap an IPv4 address


class ClientDocument(Record):
    client_id: str
    client_name: str = ""
    redirect_uris: tuple[str, ...]


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (address not in _GLOBAL_UNICAST or address.sixtofour):
        return False
    return address.is_global and not address.is_multicast


async def fetch_document(
    client_id: str, may_reach: Callable[[IPv4Address | IPv6Address], bool] = is_public
) -> ClientDocument:
    def open_socket(target: aiohttp.AddrInfoType) -> socket.socket:
        # Judged as the socket is made, so that DNS cannot give another answer after the check.
        family, kind, protocol, _, (host, *_) = target
        if not may_reach(ip_address(host)):
            raise PermissionError
        return socket.socket(family, kind, protocol)

    url, body = _document_url(client_id), b""
    connector = aiohttp.TCPConnector(socket_factory=open_socket)
    try:
        async with (
            aiohttp.ClientSession(connector=connector, timeout=_TIMEOUT) as http,
            http.get(url, allow_redirects=False) as response,
        ):
            while response.status == 200 and len(body) <= _MAX_BYTES:
                if not (chunk := await response.content.read(_MAX_BYTES)):
                    break
                body += chunk
    except (aiohttp.ClientError, TimeoutError, ValueError):
        raise InvalidInput("The client's document is not at a public https address.") from None
    try:
        document = ClientDocument.model_validate_json(body[:_MAX_BYTES])
    except ValidationError:
        raise InvalidInput("The client's address does not hold its document.") from None
    if document.client_id != client_id:
        raise InvalidInput("The client's document is another client's.")
    return document


def _document_url(client_id: str) -> URL:
    try:
        url = URL(client_id)
    except ValueError:
        url = URL()
    is_plain = url.scheme == "https" and url.path != "/" and not (url.user or url.fragment)
    if not is_plain or len(client_id) > MAX_URL_CHARS:
        raise InvalidInput("A client's id is an https address with a path.")
    return url
