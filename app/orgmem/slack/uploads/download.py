"""Fetches a shared file from Slack, and from nowhere else: the request carries the bot's token."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import aiohttp
from yarl import URL

from orgmem.intake import UnreadableFile, check_size
from orgmem.slack.client import UNREACHABLE, SlackClient, SlackFailed

# On Enterprise Grid the first redirects to the second, which wants the token too.
_SLACK_FILES = (URL("https://files.slack.com"), URL("https://files-origin.slack.com"))
_MAX_REDIRECTS = 3
_TIMEOUT = aiohttp.ClientTimeout(total=60)
_ELSEWHERE = "That file is not kept in Slack, so I cannot fetch it. Download it and send it here."
_SIGN_IN = (
    "Slack sent its sign-in page in place of the file. An admin must give the app the files:read "
    "scope and reinstall it."
)


def pasted(name: str, content: bytes) -> Mapping[str, Any]:
    """A file that came in the message itself."""
    return {"name": name, "pasted": content}


async def download(client: SlackClient, file: Mapping[str, Any]) -> tuple[str, bytes]:
    """The file's name and content."""
    if isinstance(content := file.get("pasted"), bytes):
        return file["name"], content
    if file.get("file_access") == "check_file_info":  # all that a shared channel's event says
        file = (await client.files_info(file=file["id"]))["file"]
    check_size(file.get("size") or 0)
    if file.get("mimetype") == "text/html":
        raise UnreadableFile("That is a web page, which I cannot read. Save it as PDF or text.")
    try:
        return file.get("name") or "file", await _fetch(client, _address(client, file))
    except (aiohttp.ClientError, TimeoutError):
        raise SlackFailed("file download", UNREACHABLE) from None


def _address(client: SlackClient, file: Mapping[str, Any]) -> URL:
    url = _if_slacks(client, file.get("url_private_download") or file.get("url_private") or "")
    if file.get("is_external") or url is None:
        raise UnreadableFile(_ELSEWHERE)
    return url


def _if_slacks(client: SlackClient, address: str, base: URL | None = None) -> URL | None:
    try:
        url = (base or URL()).join(URL(address))
        return url if url.origin() in (*_SLACK_FILES, URL(client.base_url).origin()) else None
    except ValueError:
        return None


async def _fetch(client: SlackClient, url: URL, redirects: int = 0) -> bytes:
    headers = {"Authorization": f"Bearer {client.token}"}
    async with client.http.get(
        url, headers=headers, allow_redirects=False, proxy=client.proxy, timeout=_TIMEOUT
    ) as response:
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise SlackFailed("file download", f"status {response.status}")
        location = response.headers.get("Location")
        if location and redirects < _MAX_REDIRECTS and (to := _if_slacks(client, location, url)):
            return await _fetch(client, to, redirects + 1)
        # The sign-in page comes by a redirect, or with status 200.
        if response.status != HTTPStatus.OK or response.content_type == "text/html":
            raise UnreadableFile(_SIGN_IN)
        content = bytearray()
        async for chunk in response.content.iter_chunked(2**16):
            content += chunk
            check_size(len(content))  # whatever size was announced
        return bytes(content)
