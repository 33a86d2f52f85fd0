"""What each button does. Memory judges every press; this says what came of it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from orgmem.domain.cards import AskedAgain, AwaitingApproval, Cancelled, Card, Outcome, Receipt
from orgmem.domain.errors import InvalidInput, ProposalGone
from orgmem.domain.planning import requests_rekeyed
from orgmem.domain.requests import Delete, Request, Restore, Save, still_true
from orgmem.domain.scopes import Scope
from orgmem.views.cards import TOO_LATE, is_retried_at_once, outcome_panel
from orgmem.views.entries import purge_question, purge_receipt
from orgmem.views.panels import Caution, Do, Panel, Target, Tone
from orgmem.views.words import named

if TYPE_CHECKING:
    from orgmem.memory.session import Session

_MARKS = ("pinned", "protected", "overrides_org")

OUT_OF_DATE = "That button is out of date. Open the page again."
NOTHING_TICKED = "Tick at least one. To keep none, cancel the card."


@dataclass(frozen=True, slots=True)
class Pressed:
    panel: Panel
    outcome: Card | Outcome | None = None  # if the press concerned a proposal


async def press(
    session: "Session",
    do: Do,
    argument: str,
    *,
    reason: str = "",
    override_protection: bool = False,
) -> Pressed:
    """Carry out a button in `PRESSABLE`. The others open a form or a page of the door's own."""
    if do not in PRESSABLE:
        raise InvalidInput("That button does not exist here.")
    result = await PRESSABLE[do](_Press(session, argument, reason, override_protection))
    if isinstance(result, Panel):
        return Pressed(result)
    panel = outcome_panel(result, session.actor)
    if do is Do.UNDO and isinstance(result, Receipt) and panel.tone is Tone.DONE:
        panel = replace(panel, preface="Undone.")
    is_answer = do in (Do.CONFIRM, Do.CANCEL, Do.DECLINE)
    if is_answer and isinstance(result, AwaitingApproval) and panel.proposal_id != argument:
        panel = replace(panel, preface=f"{TOO_LATE} This newer card has taken its place.")
    if do in (Do.CANCEL, Do.DECLINE) and (fate := _fate_of(reason.strip(), result)):
        panel = replace(panel, cautions=(Caution(fate), *panel.cautions))
    return Pressed(panel, result)


def _fate_of(reason: str, result: Card | Outcome) -> str:
    """Of a decline's reason, unless it went with the decline."""
    if not reason or (isinstance(result, Cancelled) and result.reason == reason):
        return ""
    if isinstance(result, Receipt) and result.objection_to:
        return f"I am passing your reason on to {named(result.objection_to)}: {reason}"
    return f"Your reason was not sent to anyone: {reason}"


async def session_in(session: "Session", scope: Scope) -> "Session":
    """What is written on a project's page comes from that project, so its isolation holds."""
    is_elsewhere = scope.is_channel and session.place.project != scope
    return await session.in_project(scope) if is_elsewhere else session


async def offer(session: "Session", request: Request, scope: Scope) -> Card | Outcome:
    """The card for what a form or a button asks for."""
    return await (await session_in(session, scope)).write.propose([request], scope)


def after_edit(outcome: Outcome) -> Card | Outcome:
    """The person made this change themselves, so the new card need not warn of one."""
    return outcome.card if isinstance(outcome, AskedAgain) else outcome


@dataclass(frozen=True, slots=True)
class _Press:
    session: "Session"
    argument: str
    reason: str
    override: bool

    def words(self, count: int) -> list[str]:
        words = self.argument.split(" ")
        if len(words) != count:
            raise InvalidInput(OUT_OF_DATE)
        return words

    @property
    def target(self) -> Target:
        return Target.parse(self.argument)

    async def confirm(self) -> Outcome:
        return await self.session.proposals.confirm(
            self.argument, override_protection=self.override
        )

    async def cancel(self) -> Outcome:
        return await self.session.proposals.cancel(self.argument, self.reason)

    async def save_elsewhere(self) -> Outcome:
        proposal_id, scope = self.words(2)
        return await self.session.proposals.confirm_as(proposal_id, scope=Scope(scope))

    async def save_and_protect(self) -> Outcome:
        return await self.session.proposals.confirm_as(self.argument, protect=True)

    async def update_instead(self) -> Card | Outcome:
        """Offers a value under the key that seems to hold the same fact."""
        proposal_id, key, other_key = self.words(3)
        card = await self.session.proposals.get(proposal_id)
        if not isinstance(card, Card):
            return card
        requests = requests_rekeyed(card.proposal.changes, key, other_key)
        return after_edit(await self.session.proposals.edit(proposal_id, requests))

    async def undo(self) -> Outcome:
        return await self.session.proposals.undo(self.argument, override_protection=self.override)

    async def mark(self) -> Card | Outcome:
        (_, key, revision), (*_, attribute, word) = self.target, self.words(5)
        if attribute not in _MARKS:
            raise InvalidInput("That button does not exist here.")
        marked: dict[str, Any] = {attribute: word == "on"}
        request = Save(key, expect_revision=revision, **marked)
        # A pin is so slight that the click confirms it. Its receipt has Undo.
        return await (self._at_once if attribute == "pinned" else self._offer)(request)

    async def still_true(self) -> Card | Outcome:
        _, key, revision = self.target
        return await self._at_once(still_true(key, revision, self.session.clock().date()))

    async def clear(self) -> Card | Outcome:
        scope, kind, *keys = self.argument.split(" ")
        session = await session_in(self.session, Scope(scope))
        return await session.write.clear(kind, keys, Scope(scope))

    async def retry(self) -> Card | Outcome:
        kept = await self.session.proposals.get(self.argument)
        return await self.confirm() if isinstance(kept, Card) and is_retried_at_once(kept) else kept

    async def unlink(self) -> Card | Outcome:
        _, key, revision = self.target
        return await self._offer(Save(key, unlink=(self.words(4)[-1],), expect_revision=revision))

    async def delete(self) -> Card | Outcome:
        _, key, revision = self.target
        return await self._offer(Delete(key, revision, self.reason))

    async def restore(self) -> Card | Outcome:
        _, key, latest = self.target
        return await self._offer(Restore(key, int(self.words(4)[-1]), latest, self.reason))

    async def promote(self) -> Card | Outcome:
        return await self.session.write.promote(self.target.key, self.target.scope)

    async def ask_purge(self) -> Panel:
        return purge_question(self.target, await self.session.read.label(self.target.scope))

    async def purge(self) -> Panel:
        scope, key, revision = self.target
        receipt = await self.session.purge(
            key, scope, expect_revision=revision, override_protection=self.override
        )
        return purge_receipt(receipt)

    async def dismiss(self) -> Panel:
        scope, question_id = self.words(2)
        await self.session.questions.dismiss(question_id, Scope(scope))
        return Panel(text="The question is dismissed.", tone=Tone.ENDED)

    async def revoke(self) -> Panel:
        await self.session.tokens.revoke(self.argument)
        text = "Its agent's next request is refused."
        return Panel(title=f"Token {self.argument} is revoked", tone=Tone.DONE, text=text)

    async def _offer(self, request: Request) -> Card | Outcome:
        return await offer(self.session, request, self.target.scope)

    async def _at_once(self, request: Request) -> Card | Outcome:
        scope = self.target.scope
        return await (await session_in(self.session, scope)).write.at_once(request, scope)


PRESSABLE: dict[Do, Callable[[_Press], Awaitable[Card | Outcome | Panel]]] = {
    Do.CONFIRM: _Press.confirm,
    Do.CANCEL: _Press.cancel,
    Do.DECLINE: _Press.cancel,
    Do.SAVE_ELSEWHERE: _Press.save_elsewhere,
    Do.SAVE_AND_PROTECT: _Press.save_and_protect,
    Do.UPDATE_INSTEAD: _Press.update_instead,
    Do.UNDO: _Press.undo,
    Do.MARK: _Press.mark,
    Do.STILL_TRUE: _Press.still_true,
    Do.CLEAR: _Press.clear,
    Do.RETRY: _Press.retry,
    Do.UNLINK: _Press.unlink,
    Do.DELETE: _Press.delete,
    Do.RESTORE: _Press.restore,
    Do.PROMOTE: _Press.promote,
    Do.ASK_PURGE: _Press.ask_purge,
    Do.PURGE: _Press.purge,
    Do.DISMISS: _Press.dismiss,
    Do.REVOKE: _Press.revoke,
}


async def waiting_card(session: "Session", proposal_id: str) -> Card:
    match await session.proposals.get(proposal_id):
        case (Card() as card) | AwaitingApproval(card=card):
            return card
    raise ProposalGone("That came too late: the card has already been decided or edited.")
