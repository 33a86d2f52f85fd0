"""An entry's buttons. Each proposes one change, tied to the revision that was on screen."""

from typing import Any

from orgmem.domain.cards import Approval, Card, Outcome
from orgmem.domain.requests import Delete, Request, Restore, Save
from orgmem.domain.scopes import Scope
from orgmem.slack.home.modals import session_in
from orgmem.slack.home.position import Target, detail_of
from orgmem.slack.interaction import Interaction
from orgmem.slack.settling import show


async def offer(interaction: Interaction, request: Request, scope: Scope) -> None:
    await show(
        interaction, await (await session_in(interaction, scope)).write.propose([request], scope)
    )


async def mark(interaction: Interaction) -> None:
    scope, key, revision = Target.parse(interaction.value)
    attribute, word = _detail(interaction).split()
    marked: dict[str, Any] = {attribute: word == "on"}
    session = await session_in(interaction, scope)
    request = Save(key, expect_revision=revision, **marked)
    outcome: Card | Outcome = await session.write.propose([request], scope)
    # A pin is so slight that the click confirms it. Its receipt has Undo.
    if attribute == "pinned" and isinstance(outcome, Card) and outcome.approval is Approval.NONE:
        outcome = await session.proposals.confirm(outcome.proposal.id)
    await show(interaction, outcome)


async def unlink(interaction: Interaction) -> None:
    scope, key, revision = Target.parse(interaction.value)
    await offer(
        interaction, Save(key, unlink=(_detail(interaction),), expect_revision=revision), scope
    )


async def delete(interaction: Interaction) -> None:
    scope, key, revision = Target.parse(interaction.value)
    await offer(interaction, Delete(key, expect_revision=revision), scope)


async def restore(interaction: Interaction) -> None:
    scope, key, latest = Target.parse(interaction.value)
    await offer(interaction, Restore(key, int(_detail(interaction)), expect_revision=latest), scope)


async def promote(interaction: Interaction) -> None:
    scope, key, _ = Target.parse(interaction.value)
    await show(interaction, await (await interaction.session()).write.promote(key, scope))


def _detail(interaction: Interaction) -> str:
    return detail_of(interaction.action["action_id"])
