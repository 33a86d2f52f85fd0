"""An entry's buttons. Each proposes one change, tied to the revision that was on screen."""

from typing import Any

from orgmem.domain.cards import Approval, Card, Outcome
from orgmem.domain.requests import Delete, Request, Restore, Save
from orgmem.domain.scopes import Scope
from orgmem.slack.home.modals import session_in
from orgmem.slack.home.position import Target, detail_of
from orgmem.slack.settling import show
from orgmem.slack.visit import Visit


async def offer(visit: Visit, request: Request, scope: Scope) -> None:
    await show(visit, await (await session_in(visit, scope)).write.propose([request], scope))


async def mark(visit: Visit) -> None:
    scope, key, revision = Target.parse(visit.value)
    attribute, word = _detail(visit).split()
    marked: dict[str, Any] = {attribute: word == "on"}
    session = await session_in(visit, scope)
    request = Save(key, expect_revision=revision, **marked)
    outcome: Card | Outcome = await session.write.propose([request], scope)
    # A pin is so slight that the click confirms it. Its receipt has Undo.
    if attribute == "pinned" and isinstance(outcome, Card) and outcome.approval is Approval.NONE:
        outcome = await session.proposals.confirm(outcome.proposal.id)
    await show(visit, outcome)


async def unlink(visit: Visit) -> None:
    scope, key, revision = Target.parse(visit.value)
    await offer(visit, Save(key, unlink=(_detail(visit),), expect_revision=revision), scope)


async def delete(visit: Visit) -> None:
    scope, key, revision = Target.parse(visit.value)
    await offer(visit, Delete(key, expect_revision=revision), scope)


async def restore(visit: Visit) -> None:
    scope, key, latest = Target.parse(visit.value)
    await offer(visit, Restore(key, int(_detail(visit)), expect_revision=latest), scope)


async def promote(visit: Visit) -> None:
    scope, key, _ = Target.parse(visit.value)
    await show(visit, await (await visit.session()).write.promote(key, scope))


def _detail(visit: Visit) -> str:
    return detail_of(visit.action["action_id"])
