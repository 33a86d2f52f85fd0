"""A document's candidate facts. They wait as a proposal, so its text is kept nowhere else."""

from collections.abc import Iterator

from orgmem import intake
from orgmem.domain.cards import Card
from orgmem.domain.errors import Error, ModelFailed, RateLimited
from orgmem.domain.scopes import Scope
from orgmem.domain.snapshots import ScopeView
from orgmem.intake import Document, Shortlist
from orgmem.slack.cards import draw_card, draw_outcome
from orgmem.slack.interaction import Interaction
from orgmem.slack.text import shorten
from orgmem.slack.uploads.answering import Status, answer


async def offer_facts(interaction: Interaction, name: str, content: bytes, scope: Scope) -> None:
    session, document = await interaction.session(), await intake.read_document(name, content)
    shortlist = await _read_with_progress(interaction, document)
    if not shortlist.candidates:
        return
    saves = intake.to_saves(shortlist.candidates, document.source)
    outcome = await session.write.propose(saves, scope, to_choose_from=True)
    if isinstance(outcome, Card):
        advice = _advice(outcome, await session.read.view(scope))
        await answer(interaction, draw_card(outcome, " ".join(advice)))
    else:
        await answer(interaction, draw_outcome(outcome))


async def _read_with_progress(interaction: Interaction, document: Document) -> Shortlist:
    status, name, notes = Status(interaction), shorten(document.name, 200), list(document.notes)

    async def progress(done: int, total: int) -> None:
        await status.show_if_due(f"⏳ Reading {name}: {done:,} of {total:,} parts done…")

    await status.show(f"⏳ Reading {name}…")
    try:
        try:
            found = await interaction.bot.assistant.draw_facts(
                await interaction.session(), document, progress
            )
        except (ModelFailed, RateLimited) as failure:
            notes.append(f"{failure} So I went by its “name: value” lines and short sections.")
            found = await intake.find_candidates(document)
    except Error:
        await status.show(f"I could not finish reading {name}.")
        raise
    if found.withheld:
        notes.append(f"I held back {found.withheld:,} that may not be stored, such as secrets.")
    await status.show("\n".join([_finding(name, len(found.candidates)), *notes]))
    return found


def _finding(name: str, count: int) -> str:
    if not count:
        return f"I read {name} and found nothing to offer, so nothing was saved."
    facts = "possible fact" if count == 1 else "possible facts"
    return f"I read {name} and found {count:,} {facts}. Of the file, only its name and hash stay."


def _advice(card: Card, view: ScopeView) -> Iterator[str]:
    """What the first few changes, which are all that a card shows, would not tell."""
    changes = card.proposal.changes
    if len(changes) == 1:
        return
    replacing = sum(change.current is not None for change in changes)
    room = max(view.max_entries - len(view.entries), 0)
    if replacing:
        yield f"{replacing:,} of these would replace a stored value."
    if len(changes) - replacing > room:
        yield f"There is room for {room:,} more in {view.where.name}."
    yield "“Choose…” lets you tick and edit them."
