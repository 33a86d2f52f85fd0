"""A file dropped on the bot: its download, its preview, and the one card that imports it.

Its text is kept nowhere but on that card, so a later choice of columns or rows reads it again.
"""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Any, NamedTuple, Self

import aiohttp
from yarl import URL

from orgmem import intake
from orgmem.domain.cards import Card
from orgmem.domain.errors import Error, RateLimited
from orgmem.domain.scopes import Scope
from orgmem.intake import (
    ColumnsUnclear,
    Document,
    ImportPreview,
    Shortlist,
    UnreadableFile,
    check_size,
)
from orgmem.slack.blocks import (
    MAX_OPTIONS,
    Block,
    actions,
    button,
    entered,
    field,
    menu,
    modal,
    option,
    paragraph,
    paragraphs,
)
from orgmem.slack.cards import post
from orgmem.slack.client import UNREACHABLE, SlackClient, SlackFailed
from orgmem.slack.failures import attempt
from orgmem.slack.interaction import Interaction
from orgmem.slack.panels import ROW_CHARS, draw
from orgmem.slack.replies import only_you
from orgmem.slack.text import length, shorten
from orgmem.views.cards import outcome_panel
from orgmem.views.imports import import_card, import_panel, rows_as_text

File = Mapping[str, Any]

CHOOSE_COLUMNS = "choose_columns"
OFFER_UNTICKED = "offer_unticked"
FILES_PER_MINUTE = 20  # for each person; Slack puts up to ten in a message

_MAX_LISTED = 20
_EDIT_SECONDS = 3  # Slack asks for no more than one edit in that time
_REPOST_SECONDS = 20  # a private message cannot be edited, so each step would be a new one
# On Enterprise Grid the first redirects to the second, which wants the token too.
_SLACK_FILES = (URL("https://files.slack.com"), URL("https://files-origin.slack.com"))
_MAX_REDIRECTS = 3
_TIMEOUT = aiohttp.ClientTimeout(total=60)
_ELSEWHERE = "That file is not kept in Slack, so I cannot fetch it. Download it and send it here."
_SIGN_IN = (
    "Slack sent its sign-in page in place of the file. An admin must give the app the files:read "
    "scope and reinstall it."
)


class _Upload(NamedTuple):
    """All that a button needs to read a file again."""

    scope: Scope
    file_id: str  # a pasted table has none
    key_column: str = ""
    value_column: str = ""

    def __str__(self) -> str:
        return json.dumps(self)

    @classmethod
    def parse(cls, text: str) -> Self:
        scope, *rest = json.loads(text)
        return cls(Scope(scope), *rest)


async def take_files(interaction: Interaction, files: Sequence[File], said: str) -> None:
    """Each file stands alone: one that is refused does not stop the next."""
    scope = await interaction.bot.assistant.scope_for_file(await interaction.session(), said)
    for number, file in enumerate(files, 1):
        # Not by its name, which has not been through the guard.
        which = f"File {number} of {len(files)}: " if len(files) > 1 else ""
        await _count_file(interaction, which)
        await _take_or_tell(interaction, file, scope, which)


async def columns_form(interaction: Interaction) -> Block:
    upload = _Upload.parse(interaction.value)
    try:
        name, content = await _fetch_again(interaction, upload)
        await intake.preview_import(await interaction.session(), name, content, upload.scope)
    except ColumnsUnclear as question:
        titles = [title for title in dict.fromkeys(question.columns) if 0 < length(title) <= 150]
        options = [option(title, title) for title in titles[:MAX_OPTIONS]]
        blocks = [
            field(name, label, menu("Choose a column", name, options))
            for name, label in (("key", "Column of names"), ("value", "Column of values"))
        ]
        subject = interaction.value
        return modal(
            "Columns", blocks, submit="Preview", callback_id=CHOOSE_COLUMNS, subject=subject
        )
    return modal("Columns", paragraphs("That file has changed. Send it again."))


async def submit_columns(interaction: Interaction) -> None:
    key, value = entered(interaction.view, "key"), entered(interaction.view, "value")
    upload = _Upload.parse(interaction.subject)._replace(key_column=key, value_column=value)
    await interaction.close_form()
    await _take(interaction, *await _fetch_again(interaction, upload), upload)


async def offer_unticked(interaction: Interaction) -> None:
    upload = _Upload.parse(interaction.value)
    preview = await _preview(interaction, *await _fetch_again(interaction, upload), upload)
    others = [index for index, row in enumerate(preview.rows) if not row.ticked]
    await _offer(interaction, preview.with_ticks(others))


async def _count_file(interaction: Interaction, which: str = "") -> None:
    scratch = (await interaction.session()).scratch
    if await scratch.count(f"files:{interaction.user_id}", 60) > FILES_PER_MINUTE:
        raise RateLimited(
            f"{which}I read up to {FILES_PER_MINUTE} files a minute for each person, so I "
            "stopped before this one. Send it again in a minute."
        )


async def _fetch_again(interaction: Interaction, upload: _Upload) -> tuple[str, bytes]:
    await _count_file(interaction)
    file = {"id": upload.file_id, "file_access": "check_file_info"}
    return await download(interaction.bot.client, file)


async def _take_or_tell(interaction: Interaction, file: File, scope: Scope, which: str) -> None:
    async def take() -> None:
        name, content = await download(interaction.bot.client, file)
        await _take(interaction, name, content, _Upload(scope, file.get("id", "")))

    await attempt(take(), lambda problem: interaction.tell(which + problem))


async def _take(interaction: Interaction, name: str, content: bytes, upload: _Upload) -> None:
    try:
        preview = await _preview(interaction, name, content, upload)
    except ColumnsUnclear as question:
        if not upload.file_id:
            raise
        choice = button("Choose columns…", CHOOSE_COLUMNS, str(upload), "primary")
        await _answer(interaction, [*paragraphs(str(question)), actions(choice)])
        return
    # A message apart from the card, so that what was left out can still be read after a click.
    await _report(interaction, preview, upload)
    if preview.has_changes:
        await _offer(interaction, preview)


async def _preview(
    interaction: Interaction, name: str, content: bytes, upload: _Upload
) -> ImportPreview:
    has_model = bool(interaction.bot.org.settings.model)
    return await intake.preview_import(
        await interaction.session(),
        name,
        content,
        upload.scope,
        key_column=upload.key_column or None,
        value_column=upload.value_column or None,
        draw=partial(_read_with_progress, interaction) if has_model else None,
    )


async def _report(interaction: Interaction, preview: ImportPreview, upload: _Upload) -> None:
    panel = import_panel(preview, every_row=len(preview.rows) <= _MAX_LISTED // 2)
    blocks = await draw(replace(panel, items=panel.items[:_MAX_LISTED]), ROW_CHARS)
    if hidden := len(panel.items[_MAX_LISTED:]):
        every_row, poster = rows_as_text(preview.rows).encode(), interaction.bot.poster
        sent = poster.upload(interaction.user_id, "preview.txt", every_row, interaction.place)
        where = " Every row is in the file that I have sent you." if await attempt(sent) else ""
        blocks.append(paragraph(f"…and {hidden:,} more rows to look at.{where}"))
    if upload.file_id and any(row.change for row in preview.unticked):
        blocks.append(actions(button("Review the unticked rows", OFFER_UNTICKED, str(upload))))
    await _answer(interaction, blocks)


async def _offer(interaction: Interaction, preview: ImportPreview) -> None:
    session = await interaction.session()
    outcome = await intake.propose_import(session, preview, skip_refused=True, to_choose_from=True)
    panel = outcome_panel(outcome)
    if isinstance(outcome, Card):
        panel = import_card(outcome, preview, await session.read.view(preview.scope))
    now, why_private = await _judged_anew(interaction)
    await now.bot.assistant.record_offer(await now.session(), now.thread_id, outcome)
    await post(now, panel, *why_private)


async def _judged_anew(interaction: Interaction) -> tuple[Interaction, list[Block]]:
    """A file can take minutes, in which the audience can change."""
    now = Interaction(interaction.bot, interaction.body)
    reason = (await now.session()).place.outside_reason
    return now, [only_you(reason)] if reason else []


async def _answer(interaction: Interaction, blocks: Sequence[Block]) -> str | None:
    now, why_private = await _judged_anew(interaction)
    return await now.reply([*blocks, *why_private])


async def _read_with_progress(interaction: Interaction, document: Document) -> Shortlist:
    status, name = _Status(interaction), shorten(document.name, 200)

    async def progress(done: int, total: int) -> None:
        await status.show_if_due(f"⏳ Reading {name}: {done:,} of {total:,} parts done…")

    await status.show(f"⏳ Reading {name}…")
    try:
        session = await interaction.session()
        found = await interaction.bot.assistant.draw_facts(session, document, progress)
    except Error:
        await status.show(f"The model could not finish reading {name}.")
        raise
    await status.show(f"I have read {name}.")
    return found


class _Status:
    """One message that says how far the work has come."""

    def __init__(self, interaction: Interaction) -> None:
        self._interaction = interaction
        self._ts: str | None = None
        self._shown_at = 0.0

    async def show(self, text: str) -> None:
        interaction, blocks = self._interaction, [paragraph(text)]
        self._shown_at = time.monotonic()
        with suppress(SlackFailed):  # the work matters more than the news of it
            if self._ts and interaction.place.channel_id:
                await interaction.bot.poster.update(interaction.place.channel_id, self._ts, blocks)
            else:
                self._ts = await _answer(interaction, blocks)

    async def show_if_due(self, text: str) -> None:
        if time.monotonic() - self._shown_at >= (_EDIT_SECONDS if self._ts else _REPOST_SECONDS):
            await self.show(text)


def pasted(name: str, content: bytes) -> Mapping[str, Any]:
    """A file that came in the message itself."""
    return {"name": name, "pasted": content}


async def download(client: SlackClient, file: Mapping[str, Any]) -> tuple[str, bytes]:
    """Its name and content, from Slack and nowhere else: the request carries the bot's token."""
    if isinstance(content := file.get("pasted"), bytes):
        return file["name"], content
    if file.get("file_access") == "check_file_info":  # all that a shared channel's event says
        file = (await client.files_info(file=file["id"]))["file"]
    check_size(file.get("size") or 0)
    if file.get("mimetype") == "text/html":
        raise UnreadableFile("That is a web page, which I cannot read. Save it as PDF or text.")
    url = _if_slacks(client, file.get("url_private_download") or file.get("url_private") or "")
    if file.get("is_external") or url is None:
        raise UnreadableFile(_ELSEWHERE)
    try:
        return file.get("name") or "file", await _fetch(client, url)
    except (aiohttp.ClientError, TimeoutError):
        raise SlackFailed("file download", UNREACHABLE) from None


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
