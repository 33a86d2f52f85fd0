"""Cards: those that wait, one in full, its editor, and every button that acts."""

from dataclasses import replace

from starlette.responses import Response

from orgmem.domain.cards import AwaitingApproval, Card, Outcome, Receipt
from orgmem.domain.errors import InvalidInput, NeedsApproval
from orgmem.domain.people import ActorKind
from orgmem.domain.planning import request_behind
from orgmem.domain.proposals import Change
from orgmem.domain.requests import Request
from orgmem.server.console.visit import Visit
from orgmem.server.failures import status_for
from orgmem.views import forms
from orgmem.views.cards import is_editable, outcome_panel, pending_panel, summary, waits_for_others
from orgmem.views.changes import change_item
from orgmem.views.diff import as_edited
from orgmem.views.entries import purge_question
from orgmem.views.lists import NO_CARDS
from orgmem.views.panels import Do, Panel, Target
from orgmem.views.presses import (
    NOTHING_TICKED,
    OUT_OF_DATE,
    PRESSABLE,
    after_edit,
    press,
    waiting_card,
)
from orgmem.views.questions import question_panel


async def pending(visit: Visit) -> Response:
    """Only the next card is built, since warnings are costly. The rest lead to their own page."""
    session = visit.session
    visit.waiting = await session.proposals.waiting()
    queue = sorted(visit.waiting, key=lambda each: waits_for_others(each.proposal, session.actor))
    first = await session.proposals.card(queue[0]) if queue else None
    rest = [each.proposal for each in queue[1:]]
    places = {scope: await session.read.label(scope) for scope in {each.scope for each in rest}}
    permissions = await visit.session.admin.permissions(visit.scope)
    asked = await visit.session.questions.open(visit.scope)
    questions = [question_panel(each, permissions) for each in asked]
    return await visit.page(
        "pending",
        first=first and (first.proposal, pending_panel(first, session.actor)),
        rest=[(each, places[each.scope], waits_for_others(each, session.actor)) for each in rest],
        summary=summary,
        nothing=NO_CARDS,
        questions=questions,
    )


async def card(visit: Visit) -> Response:
    actor, found = visit.session.actor, await visit.session.proposals.get(visit.id)
    if isinstance(found, AwaitingApproval) and found.card.proposal.proposer.id != actor.id:
        found = found.card
    return await _draw(visit, outcome_panel(found, actor), found)


async def press_button(visit: Visit) -> Response:
    do, reason = visit.choice("do", list(PRESSABLE)), visit.text("reason").strip()
    override = bool(visit.form.get("override"))
    try:
        pressed = await press(
            visit.session, do, visit.text("argument"), reason=reason, override_protection=override
        )
    except ValueError:
        raise InvalidInput(OUT_OF_DATE) from None
    except NeedsApproval as refusal:
        if visit.session.actor.kind is not ActorKind.OPERATOR:
            raise
        return await _ask_to_override(visit, do, refusal)
    if do in (Do.PURGE, Do.REVOKE):  # what a reload would ask for again is gone
        visit.led_to = visit.url("/agents" if do is Do.REVOKE else "")
    if pressed.outcome is None or do is Do.UNDO:
        return await _draw(visit, pressed.panel, pressed.outcome)
    return await show_outcome(visit, pressed.outcome)


async def edit_form(visit: Visit) -> Response:
    changes = (await waiting_card(visit.session, visit.id)).proposal.changes
    is_choosing = bool(visit.text("choose"))
    rows = [(c, change_item(c), is_editable(c) and not is_choosing) for c in changes]
    return await visit.page("card_form", proposal_id=visit.id, rows=rows, is_choosing=is_choosing)


async def edit(visit: Visit) -> Response:
    changes = (await waiting_card(visit.session, visit.id)).proposal.changes
    ticked = set(visit.form.getlist("keep"))
    requests = [_retyped(visit, at, each) for at, each in enumerate(changes) if str(at) in ticked]
    if not requests:
        raise InvalidInput(NOTHING_TICKED)
    return await show_outcome(
        visit, after_edit(await visit.session.proposals.edit(visit.id, requests))
    )


async def show_outcome(visit: Visit, outcome: Card | Outcome) -> Response:
    """On its own page where that would say the same, so that a reload sends nothing again."""
    match outcome:
        case AwaitingApproval(card=Card() as waiting) | (Card() as waiting):
            return visit.redirect(visit.url(f"/pending/{waiting.proposal.id}", waiting.where.scope))
        case Receipt(too_late=False):
            return visit.redirect(visit.url(f"/pending/{outcome.id}", outcome.where.scope))
    return await _draw(visit, outcome_panel(outcome, visit.session.actor), outcome)


async def _draw(visit: Visit, panel: Panel, outcome: Card | Outcome | None) -> Response:
    saved = outcome.entries if isinstance(outcome, Receipt) else ()
    made_at = outcome.proposal.created_at if isinstance(outcome, Card) else None
    return await visit.page(
        "card", panel=panel, at=made_at, entry=saved[0] if len(saved) == 1 else None
    )


async def _ask_to_override(visit: Visit, do: Do, refusal: NeedsApproval) -> Response:
    """Beside exactly what it would let through."""
    session, argument = visit.session, visit.text("argument")
    if do is Do.PURGE:
        target = Target.parse(argument)
        panel = purge_question(target, await session.read.label(target.scope))
    elif do in (Do.UNDO, Do.CONFIRM, Do.RETRY):
        look_up = session.proposals.propose_undo if do is Do.UNDO else session.proposals.get
        found = await look_up(argument)
        panel = outcome_panel(found.card if isinstance(found, AwaitingApproval) else found)
    else:
        raise refusal
    await visit.keep_typed(refusal)
    visit.status = status_for(refusal)
    return await visit.page("override", panel=replace(panel, buttons=(), small_print=()))


def _retyped(visit: Visit, at: int, change: Change) -> Request:
    if f"value{at}" not in visit.form:
        return request_behind(change)
    value = as_edited(change.after.value, visit.text(f"value{at}"))
    return forms.edited_change(change, visit.text(f"key{at}"), value, visit.text(f"note{at}"))
