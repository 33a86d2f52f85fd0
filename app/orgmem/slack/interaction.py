"""One thing that one person did in Slack, and the ways to answer it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from orgmem.domain.errors import Error, LookupFailed, Unreachable
from orgmem.memory.session import Session
from orgmem.slack.blocks import Block, chosen_in, modal, paragraph, paragraphs, with_blocks
from orgmem.slack.client import SlackFailed
from orgmem.slack.place import ReplyTarget, subject_of, thread_id
from orgmem.slack.services import Services
from orgmem.slack.text import shorten

Handler = Callable[["Interaction"], Awaitable[None]]

VERDICT_SECONDS = 2  # of the three that Slack waits for an acknowledgement
_TITLE = "Memory"
_SLOW = "I am still working on this. Keep the form open, and the outcome will show here."
_PROBLEM_BLOCK = "problem"
_PLACEHOLDER_AFTER_SECONDS = 1  # a trigger lasts three


class Interaction:
    def __init__(self, bot: Services, body: Mapping[str, Any]) -> None:
        self.bot, self.body = bot, body
        self.event: Mapping[str, Any] = body.get("event") or {}
        self.action: Mapping[str, Any] = (body.get("actions") or [{}])[0]
        self.view: Mapping[str, Any] = body.get("view") or {}
        self.user_id: str = self.event.get("user") or body.get("user_id") or body["user"]["id"]
        self.place = ReplyTarget.of(body)
        self._is_submission = body.get("type") == "view_submission"
        # What Slack is told about a submission: close the modal, change it, or mark a field.
        self._verdict: asyncio.Future[Block] = asyncio.get_running_loop().create_future()
        self._is_held_open = False  # the form stays, because its verdict came too late
        self.error_field: str | None = None  # by default the modal's first
        self._session: Session | None = None

    @property
    def value(self) -> str:
        """Of the button that was pressed, or what was chosen or typed."""
        return chosen_in(self.action)

    @property
    def subject(self) -> str:
        """What the view was given as its `subject`."""
        return subject_of(self.view)

    @property
    def thread_id(self) -> str:
        return thread_id(self.place.channel_id, self.place.thread_ts, self.user_id)

    async def acknowledgement(self, work: asyncio.Task[object]) -> Block:
        """A form's waits for the work, because only an acknowledgement can mark a field."""
        if self._is_submission:
            either: list[asyncio.Future[Any]] = [work, self._verdict]
            await asyncio.wait(either, timeout=VERDICT_SECONDS, return_when="FIRST_COMPLETED")
            # Were the form to close now and be refused later, what was typed would be lost.
            self._is_held_open = not work.done() and self._mark_field(_SLOW)
        if not self._verdict.done():
            self._verdict.set_result({})
        return self._verdict.result()

    async def session(self) -> Session:
        """This person in this place. Anyone but a full member gets `NotAMember`."""
        if self._session is None:
            self._session = await self._enter()
        return self._session

    async def reply(self, blocks: Sequence[Block]) -> str | None:
        """Answers where everyone there may read it, else privately. Returns a public one's `ts`."""
        channel_id = self.place.channel_id
        if channel_id and await self._is_public():
            with suppress(SlackFailed):
                return await self.bot.poster.post(channel_id, self.place.thread_ts, blocks)
        await self.whisper(blocks)
        return None

    async def whisper(self, blocks: Sequence[Block]) -> None:
        """Answers this person alone."""
        poster, place = self.bot.poster, self.place
        thread_ts = place.thread_ts if place.has_replies else None
        ways: list[Callable[[Sequence[Block]], Awaitable[object]]] = []
        if place.channel_id and self.event and not place.project_id:  # a DM is private as it is
            ways.append(partial(poster.post, place.channel_id, place.thread_ts))
        elif place.channel_id:
            ways.append(partial(poster.whisper, place.channel_id, thread_ts, self.user_id))
        if place.response_url:
            # It reaches a channel that the bot is not in, which is where commands are often typed.
            respond = partial(poster.respond, place.response_url, thread_ts)
            ways.insert(len(ways) if place.clicked_ts else 0, respond)
        for way in ways:
            with suppress(SlackFailed):
                await way(blocks)
                return
        await poster.dm(self.user_id, blocks)

    async def replace(self, blocks: Sequence[Block]) -> str | None:
        """Shows this in place of whatever was clicked, or of the modal that was submitted.

        Returns the `ts` of a message that can be updated again.
        """
        with suppress(SlackFailed):
            if self.view and not (self._is_submission and self.place.clicked_ts):
                await self.show_modal(modal(_TITLE, blocks))
                return None
        await self.close_form()
        return await self.redraw_message(blocks, or_whisper=True)

    async def redraw_message(
        self, blocks: Sequence[Block], *, or_whisper: bool = False
    ) -> str | None:
        """The message that was clicked, if Slack and its audience allow."""
        place, poster = self.place, self.bot.poster
        with suppress(SlackFailed):
            if place.is_ephemeral and place.response_url:
                await poster.respond(place.response_url, None, blocks, replace=True)
                return None
            if place.channel_id and place.clicked_ts and await self._is_public():
                await poster.update(place.channel_id, place.clicked_ts, blocks)
                return place.clicked_ts
        if or_whisper:
            await self.whisper(blocks)
        return None

    async def clicked_before_outsiders(self) -> bool:
        """Whether the message that was clicked is now read by someone who gets nothing."""
        place = self.place
        return bool(place.clicked_ts) and not place.is_ephemeral and not await self._is_public()

    async def tell(self, problem: str) -> None:
        """Says, to this person alone, why nothing happened. What they clicked or typed stays."""
        if self._mark_field(problem):
            return None
        with suppress(SlackFailed):
            if self._is_held_open:
                form = [b for b in self.view["blocks"] if b.get("block_id") != _PROBLEM_BLOCK]
                warning = paragraph(f"⚠️ {problem}") | {"block_id": _PROBLEM_BLOCK}
                return await self.show_modal(with_blocks(self.view, [warning, *form]))
            if self.action and self.view:
                await self._open(modal(_TITLE, paragraphs(problem)))
                return None
        return await self.whisper(paragraphs(problem))

    async def open_modal(self, build: Awaitable[Block]) -> None:
        """Opens a modal, over the current one if there is one, however long it takes to build."""
        building = asyncio.ensure_future(build)
        try:
            await asyncio.wait([building], timeout=_PLACEHOLDER_AFTER_SECONDS)
            if building.done():
                await self._open(building.result())
                return
            view_id = await self._open(modal(_TITLE, [paragraph("Loading…")]))
            try:
                view = await building
            except Error as error:
                view = modal(_TITLE, paragraphs(str(error)))
            await self.bot.client.views_update(view_id=view_id, view=self.place.carried_by(view))
        finally:
            building.cancel()

    async def show_modal(self, view: Block) -> None:
        """Redraws the modal that was clicked in or submitted; from anywhere else, opens one."""
        view = self.place.carried_by(view)
        if self._is_submission and not self._verdict.done():
            self._verdict.set_result({"response_action": "update", "view": view})
        elif self.view.get("type") == "modal":
            await self.bot.client.views_update(view_id=self.view["id"], view=view)
        else:
            await self._open(view)

    def _mark_field(self, problem: str) -> bool:
        """False unless a form is waiting for its verdict."""
        fields = [block["block_id"] for block in self.view.get("blocks", ()) if "element" in block]
        if not (self._is_submission and fields) or self._verdict.done():
            return False
        errors = {self.error_field or fields[0]: shorten(problem, 2_000)}
        self._verdict.set_result({"response_action": "errors", "errors": errors})
        return True

    async def close_form(self) -> None:
        if self._is_held_open:  # only its owner can close it now
            self._is_held_open = False
            with suppress(SlackFailed):
                await self.show_modal(modal(_TITLE, [paragraph("Done. Now look at the card.")]))
        elif not self._verdict.done():
            self._verdict.set_result({})

    async def _open(self, view: Block) -> str:
        client, trigger_id = self.bot.client, self.body.get("trigger_id", "")
        is_over_another = self.view.get("type") == "modal" and not self._is_submission
        show = client.views_push if is_over_another else client.views_open
        answer = await show(trigger_id=trigger_id, view=self.place.carried_by(view))
        return str(answer["view"]["id"])

    async def _enter(self) -> Session:
        await self.bot.tie_to_workspace()
        org, place = self.bot.org, self.place
        if place.project_id is None:
            return await org.member(self.user_id)
        session = await org.member_in(
            self.user_id,
            place.project_id,
            shared_outside=bool(self.body.get("is_ext_shared_channel")),
            fresh=bool(place.clicked_ts),  # a click may come days after its message
        )
        began_in_public = self.event or (place.clicked_ts and not place.is_ephemeral)
        return session if began_in_public else session.aside()

    async def _is_public(self) -> bool:
        """Whether all who can read this conversation may see the answer."""
        session = await self.session()
        if self.place.project_id is None:
            return bool(self.event or self.place.clicked_ts) and not self.place.is_ephemeral
        if session.place.is_private:
            return False
        try:  # someone may have joined the channel while the model was thinking
            return not (self.event and (await self._enter()).place.is_private)
        except (LookupFailed, Unreachable):
            return False  # the answer may be a receipt, which must arrive all the same


def showing(build: Callable[[Interaction], Awaitable[Block]]) -> Handler:
    """A handler that shows a modal. It takes the last one's place, so no old card stays behind."""

    async def show(interaction: Interaction) -> None:
        if interaction.view.get("type") == "modal":
            await interaction.show_modal(await build(interaction))
        else:
            await interaction.open_modal(build(interaction))

    return show


def over(build: Callable[[Interaction], Awaitable[Block]]) -> Handler:
    """As `showing`, over a card or a list that has to stay."""
    return lambda interaction: interaction.open_modal(build(interaction))
