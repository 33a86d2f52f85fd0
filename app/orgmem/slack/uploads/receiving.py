"""Decides what each file of a message is, and where its entries would go."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from typing import Any

from orgmem import intake
from orgmem.domain.errors import Forbidden, RateLimited
from orgmem.domain.scopes import Scope
from orgmem.memory.session import Session
from orgmem.slack.failures import attempt
from orgmem.slack.interaction import Interaction
from orgmem.slack.uploads.documents import offer_facts
from orgmem.slack.uploads.download import download
from orgmem.slack.uploads.tables import offer_rows

File = Mapping[str, Any]

FILES_PER_MINUTE = 20  # for each person; Slack puts up to ten in a message
_MEDIA = ("image/", "audio/", "video/")
# Not "for me", which beside a file is mostly courtesy.
_TO_PERSONAL = re.compile(r"\b(?:my|personal) memory\b", re.IGNORECASE)
_TO_PROJECT = re.compile(r"\b(?:for|to|into) this (?:channel|project)\b", re.IGNORECASE)


def files_to_read(event: Mapping[str, Any], said: str) -> list[File]:
    """A screenshot beside a question only illustrates it. Sent alone, it gets a refusal."""
    files = event.get("files") or []
    return [file for file in files if not (said and file.get("mimetype", "").startswith(_MEDIA))]


async def take_files(interaction: Interaction, files: Sequence[File], said: str) -> None:
    """Each file stands alone: one that is refused does not stop the next."""
    session = await interaction.session()
    scope = await _destination(session, said)
    if not (await session.admin.permissions(scope)).propose:  # said before a model reads in vain
        raise Forbidden(f"Only admins can import into {(await session.read.label(scope)).name}.")
    for number, file in enumerate(files, 1):
        # Not by its name, which has not been through the guard.
        which = f"File {number} of {len(files)}: " if len(files) > 1 else ""
        if await session.scratch.count(f"files:{interaction.user_id}", 60) > FILES_PER_MINUTE:
            raise RateLimited(
                f"{which}I read up to {FILES_PER_MINUTE} files a minute for each person, so I "
                "stopped before this one. Send it again in a minute."
            )
        await _take_or_tell(interaction, file, scope, which)


async def _destination(session: Session, said: str) -> Scope:
    if _TO_PERSONAL.search(said):
        return session.personal_scope
    if session.place.project and _TO_PROJECT.search(said):
        return session.place.project
    return await session.write.default_scope()


async def _take_or_tell(interaction: Interaction, file: File, scope: Scope, which: str) -> None:
    async def take() -> None:
        name, content = await download(interaction.bot.client, file)
        is_table = await asyncio.to_thread(intake.is_table, name, content)
        await (offer_rows if is_table else offer_facts)(interaction, name, content, scope)

    await attempt(take(), lambda problem: interaction.tell(which + problem))
