"""The buttons of a card or a receipt, as letters and words to type."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Generic, TypeVar

from orgmem.cli.keyboard import NO, YES, Keyboard
from orgmem.cli.terminal import Span, dim, key_style
from orgmem.domain.cards import Approval, AskedAgain, Card, Outcome, Receipt
from orgmem.domain.entries import Action
from orgmem.domain.planning import request_behind, requests_rekeyed
from orgmem.domain.requests import Request, Save
from orgmem.domain.scopes import ScopeKind
from orgmem.views.wording import verb

if TYPE_CHECKING:
    from orgmem.memory.session import Session

T_co = TypeVar("T_co", covariant=True)

_MOST_EDITED = 10
_ELSEWHERE = {
    ScopeKind.ORG: ("o", "Save for everyone"),
    ScopeKind.PROJECT: ("j", "Save for this project"),
    ScopeKind.PERSONAL: ("m", "Save for me"),
}


@dataclass(frozen=True)
class Choice(Generic[T_co]):
    words: Sequence[str]  # the first is the one shown
    label: str
    act: Callable[[], Awaitable[T_co]]


def chosen(choices: Iterable[Choice[T_co]], typed: str) -> Choice[T_co] | None:
    word = typed.strip().removeprefix("/").rstrip(".!").lower()
    return next((c for c in choices if word in (*c.words, c.label.lower())), None)


def draw_button(letter: str, label: str) -> list[Span]:
    return [dim("  ["), key_style(letter), dim("] "), Span(label)]


def draw_choices(choices: Iterable[Choice[object]]) -> list[Span]:
    return [span for choice in choices for span in draw_button(choice.words[0], choice.label)]


@dataclass(frozen=True)
class Buttons:
    session: "Session"
    keyboard: Keyboard
    override_protection: bool = False

    def of_card(self, card: Card) -> Iterator[Choice[Card | Outcome]]:
        proposals, proposal = self.session.proposals, card.proposal
        is_own = proposal.proposer == self.session.actor
        confirm = partial(
            proposals.confirm, proposal.id, override_protection=self.override_protection
        )
        yield Choice(YES, verb(proposal.changes) if is_own else "Approve", confirm)
        if is_own and not proposal.is_undo:
            yield from self._variations(card)
        yield Choice(NO, "Cancel" if is_own else "Decline", partial(proposals.cancel, proposal.id))

    def of_receipt(self, receipt: Receipt) -> Iterator[Choice[Card | Outcome]]:
        undo = partial(
            self.session.proposals.undo, receipt.id, override_protection=self.override_protection
        )
        yield Choice(("u",), "Undo", undo)

    def _variations(self, card: Card) -> Iterator[Choice[Card | Outcome]]:
        proposal = card.proposal
        confirm_as = partial(self.session.proposals.confirm_as, proposal.id)
        if card.offers_protection and card.approval is Approval.NONE:
            yield Choice(("p", "protect"), "Save and protect", partial(confirm_as, protect=True))
        for other in card.other_scopes:
            letter, label = _ELSEWHERE[other.scope.kind]
            yield Choice((letter,), label, partial(confirm_as, scope=other.scope))
        twins = dict.fromkeys((c.key, c.update_instead) for c in card.warnings if c.update_instead)
        if len(proposal.changes) > _MOST_EDITED:
            return
        for number, (key, twin) in enumerate(twins, 1):
            instead = partial(self._update_instead, card, key, twin)
            yield Choice((str(number),), f"Update {twin} instead", instead)
        if any(c.sets_value and c.action is not Action.RESTORE for c in proposal.changes):
            yield Choice(("e",), "Edit", partial(self._edit, card))

    async def _update_instead(self, card: Card, key: str, twin: str) -> Card | Outcome:
        return await self._replace(card, requests_rekeyed(card.proposal.changes, key, twin))

    async def _edit(self, card: Card) -> Card | Outcome:
        requests: list[Request] = []
        for request in map(request_behind, card.proposal.changes):
            if isinstance(request, Save) and request.value is not None:
                key = await self.keyboard.read("Key", request.key)
                value = key and await self.keyboard.read("Value", request.value)
                if key is None or value is None:
                    return card
                request = replace(request, key=key, value=value)
            requests.append(request)
        return await self._replace(card, requests)

    async def _replace(self, card: Card, requests: Sequence[Request]) -> Card | Outcome:
        outcome = await self.session.proposals.edit(card.proposal.id, requests)
        return outcome.card if isinstance(outcome, AskedAgain) else outcome
