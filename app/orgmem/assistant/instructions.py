"""Carries out requests to change memory. All but a typed yes end in a card."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from orgmem import guard
from orgmem.assistant import grammar, intents
from orgmem.assistant.grammar.saving import remember
from orgmem.assistant.replies import Reply, Text
from orgmem.assistant.turn import Turn
from orgmem.domain.cards import Card, Receipt
from orgmem.domain.entries import Action
from orgmem.domain.errors import GuardRefusal, InvalidInput, NotStored
from orgmem.domain.proposals import Ending
from orgmem.domain.requests import Request, Restore, Save
from orgmem.domain.scopes import ORG, Scope, ScopeKind
from orgmem.domain.threads import PastExchange

RECENT = timedelta(minutes=10)  # how long a typed yes or no can mean a card

_SAY_WHAT = "Say what to remember, as in: remember that our main chain is Base."


async def carry_out(turn: Turn, instruction: intents.Instruction) -> Reply:
    match instruction:
        case intents.Remember(saves):
            return await offer(turn, saves, await scope_for_new(turn, saves, instruction.scope))
        case intents.RememberThat():
            return await carry_out(turn, await _last_said(turn, instruction))
        case intents.Edit(requests):
            return await offer(turn, requests, await _scope_for_edit(turn, instruction))
        case intents.Promote(key):
            return await _promote(turn, key)
        case intents.Settle(yes):
            return await _settle(turn, yes)
        case intents.Undo():
            return await _undo(turn)


async def offer(
    turn: Turn, requests: Sequence[Request], scope: Scope, *, by_assistant: bool = False
) -> Reply:
    if guard.BLANK in turn.text and any(isinstance(each, Save) for each in requests):
        raise GuardRefusal("Nothing is offered for saving from a message with a part blanked out.")
    sourced = [
        replace(each, sources=turn.sources) if isinstance(each, Save) and each.value else each
        for each in requests
    ]
    private = scope.kind is ScopeKind.PERSONAL
    session = turn.session.aside() if private else turn.session
    outcome = await session.write.propose(sourced, scope, by_assistant=by_assistant)
    return Reply((outcome,), is_private=private)


async def scope_for_new(turn: Turn, saves: Sequence[Save], named: ScopeKind | None) -> Scope:
    if named:
        return _scope_of(turn, named)
    holder = turn.holder(saves[0].key)
    if holder and holder.where.scope.kind is ScopeKind.PROJECT:
        return holder.where.scope
    return await turn.session.write.default_scope()


def _scope_of(turn: Turn, kind: ScopeKind) -> Scope:
    # Personal memory is not read in a channel, but can be written to from there.
    return (
        turn.session.personal_scope if kind is ScopeKind.PERSONAL else turn.view(kind).where.scope
    )


async def _scope_for_edit(turn: Turn, edit: intents.Edit) -> Scope:
    first = edit.requests[0]
    if edit.scope:
        return _scope_of(turn, edit.scope)
    if holder := turn.holder(first.key):
        return holder.where.scope
    for view in turn.nearest_first:
        if first.key in view.snapshot.unreadable:
            return view.where.scope
        with suppress(NotStored):
            if isinstance(first, Restore):  # a deleted key is in the scope that has its history
                await turn.session.history.of(first.key, view.where.scope, limit=1)
                return view.where.scope
    raise turn.not_stored(first.key)


async def _promote(turn: Turn, key: str) -> Reply:
    holders = [view.where.scope for view in turn.views if key in view.snapshot.by_key]
    if not holders:
        raise turn.not_stored(key)
    source = next((scope for scope in holders if scope != ORG), ORG)
    return Reply((await turn.session.write.promote(key, source),))


async def _own_past(turn: Turn) -> list[PastExchange]:
    """The asker's exchanges, newest first."""
    past = await turn.past()
    return [each for each in reversed(past) if each.exchange.asker.id == turn.session.actor.id]


async def _last_said(turn: Turn, that: intents.RememberThat) -> intents.Remember:
    """Only the asker's own words, and only if nobody has spoken since."""
    past = await turn.past()
    if past and past[-1].exchange.asker.id != turn.session.actor.id:
        raise InvalidInput(f"The last message here was someone else's. {_SAY_WHAT}")
    said = past[-1].exchange.said if past else ""
    if guard.BLANK in said:
        raise GuardRefusal("That message held a secret, so it is not offered for saving.")
    read = grammar.read(said, turn.known) or remember(said, turn.known)
    is_idle = said.rstrip().endswith("?") or (re.fullmatch(r"[A-Za-z]*\W*", said) and not that.key)
    if is_idle or not isinstance(read, intents.Remember):
        raise InvalidInput(_SAY_WHAT)
    saves = read.saves
    if that.key:
        saves = (Save(that.key, said if saves[1:] else saves[0].value),)
    return intents.Remember(saves, scope=that.scope or read.scope)


async def _settle(turn: Turn, yes: bool) -> Reply:
    proposals = turn.session.proposals
    latest = next(iter(await _own_past(turn)), None)
    if latest and latest.ending is Ending.REPLACED:
        return Reply(
            (Text("That card has changed since I offered it, so please use its buttons."),)
        )
    card_id = latest.exchange.proposal_id if latest and latest.ending is None else None
    if not latest or not card_id or not isinstance(card := await proposals.get(card_id), Card):
        raise NotStored(
            "My last message to you here was no open card, so nothing was changed. "
            "An earlier card takes its buttons."
        )
    if turn.session.clock() - latest.exchange.at > RECENT:
        return Reply((Text("That card is from a while ago, so please use its buttons."),))
    if yes and (card.warnings or any(c.action is Action.DELETE for c in card.proposal.changes)):
        why = "has a warning" if card.warnings else "deletes something"
        return Reply((Text(f"That card {why}, so it needs its button. Nothing has changed."),))
    outcome = await (proposals.confirm if yes else proposals.cancel)(card_id)
    return Reply((outcome,), settles=card_id)


async def _undo(turn: Turn) -> Reply:
    proposals = turn.session.proposals
    for past in await _own_past(turn):
        if past.ending is Ending.APPLIED and past.exchange.proposal_id:
            receipt = await proposals.get(past.exchange.proposal_id)
            if isinstance(receipt, Receipt):
                return Reply((await proposals.propose_undo(receipt.id),))
    raise NotStored(
        "You have changed nothing in this conversation. To bring back an entry's earlier value, "
        "say: restore KEY."
    )
