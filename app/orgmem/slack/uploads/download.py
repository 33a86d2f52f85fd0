"""Fetches a shared file from Slack, and from nowhere else: the request carries the bot's token."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import aiohttp
from yarl import URL

from orgmem.intake import UnreadableFile, check_size
from orgmem.slack.client import UNREACHABLE, SlackClient, SlackFailed

_SLACK_FILES = URL("https://files.slack.com")
_TIMEOUT = aiohttp.ClientTimeout(total=60)
_ELSEWHERE = "That file is not kept in Slack, so I cannot fetch it. Download it and send it here."
_SIGN_IN = (
    "Slack sent its sign-in page in place of the file. An admin must give the app the files:read "
    "scope and reinstall it."
)


async def download(client: SlackClient, file: Mapping[str, Any]) -> tuple[str, bytes]:
    """The file's name and content."""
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
    try:
        url = URL(file.get("url_private_download") or file.get("url_private") or "")
        is_slacks = url.origin() in (_SLACK_FILES, URL(client.base_url).origin())
    except ValueError:
        is_slacks = False
    if file.get("is_external") or not is_slacks:
        raise UnreadableFile(_ELSEWHERE)
    return url


async def _fetch(client: SlackClient, url: URL) -> bytes:
    headers = {"Authorization": f"Bearer {client.token}"}
    async with client.http.get(
        url, headers=headers, allow_redirects=False, proxy=client.proxy, timeout=_TIMEOUT
    ) as response:
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise SlackFailed("file download", f"status {response.status}")
        # The sign-in page comes by a redirect, or with status 200.
        if response.status != HTTPStatus.OK or response.content_type == "text/html":
            raise UnreadableFile(_SIGN_IN)
        content = bytearray()
        async for chunk in response.content.iter_chunked(2**16):
            content += chunk
            check_size(len(content))  # whatever size was announced
        return bytes(content)
