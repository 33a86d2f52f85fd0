"""What an import would do, row by row, before anything is saved."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from orgmem.domain.cards import Card, CardWarning, Outcome
from orgmem.domain.requests import Request
from orgmem.domain.scopes import Scope
from orgmem.domain.snapshots import ScopeView
from orgmem.intake.imports import ImportPreview, RowOutcome
from orgmem.memory.session import Session
from orgmem.views.cards import card_panel
from orgmem.views.changes import change_item
from orgmem.views.panels import Caution, Do, Fact, Item, Panel
from orgmem.views.words import capitalized

_MOST_NAMED = 5


def row_item(row: RowOutcome) -> Item:
    """A door adds the tick. A refused row has no value, because that may be a secret."""
    item = change_item(row.change) if row.change else Item(row.key or "", value=row.value)
    cause = Fact("Not ticked" if row.request else "Refused", row.cause or "")
    return replace(
        item,
        label=f"{capitalized(row.where)}: {row.outcome}",
        facts=(
            *(fact for fact in item.facts if fact.label != "Source"),  # the file, for every row
            *(Fact("⚠ Warning", warning.message) for warning in row.warnings),
            *([cause] if row.cause and not row.ticked else []),
        ),
    )


def import_panel(preview: ImportPreview, *, every_row: bool = False) -> Panel:
    """The sum, all that was left out or assumed, and the rows that need a look."""
    rows = (row for row in preview.rows if every_row or row.warnings or not row.ticked)
    outcome = "" if preview.has_changes else "Nothing was imported: no ticked row changes anything."
    return Panel(
        title=preview.name,
        text="\n".join(filter(None, (preview.summary or "I found nothing to offer.", outcome))),
        items=tuple(map(row_item, rows)),
        cautions=tuple(map(Caution, preview.notes)),
        small_print=("I keep only what you confirm, with the file's name and fingerprint",),
    )


def import_card(card: Card, preview: ImportPreview, view: ScopeView) -> Panel:
    """Leaving refused rows out is the person's choice, so the button says that it does."""
    panel, refused, changes = card_panel(card), preview.refused, card.proposal.changes
    sentences = [f"From {preview.name}: {preview.summary}."]
    room = view.room
    if sum(change.current is None for change in changes) > room:
        sentences.append(f"There is room for {room:,} more in {view.where.name}: choose which.")
    if doubted := [row for row in preview.rows if row.ticked and row.cause]:
        sentences.append(
            f"⚠️ These were not ticked at first:\n{rows_as_text(doubted[:_MOST_NAMED])}"
        )
    if not refused:
        return replace(panel, preface=" ".join(sentences))
    sentences.append("Leave these out, or cancel and send a corrected file:")
    rows = f"{len(refused):,} refused rows" if len(refused) > 1 else "the refused row"
    buttons = (
        replace(each, label=f"{each.label} without {rows}") if each.id is Do.CONFIRM else each
        for each in panel.buttons
    )
    preface = f"{' '.join(sentences)}\n{rows_as_text(refused[:_MOST_NAMED])}"
    return replace(panel, preface=preface, buttons=tuple(buttons))


async def confirm_previewed(
    session: Session, requests: Sequence[Request], scope: Scope, shown: set[str]
) -> Card | Outcome:
    """A whole preview was the card, unless an address is in doubt or a warning was not `shown`."""
    card = await session.write.propose(requests, scope)
    if not isinstance(card, Card) or card.has_doubtful_address:
        return card
    has_news = not shown.issuperset(map(warning_name, card.warnings))
    return card if has_news else await session.proposals.confirm(card.proposal.id)


def warning_name(warning: CardWarning) -> str:
    return f"{warning.kind} {warning.key}"


def rows_as_text(rows: Iterable[RowOutcome]) -> str:
    """One line each, without values."""
    return "\n".join(map(_described, rows))


def _described(row: RowOutcome) -> str:
    subject = f"{row.where.capitalize()}{f' ({row.key})' if row.key else ''}"
    remarks = filter(None, (row.cause, *(warning.message for warning in row.warnings)))
    return " ".join((f"{subject}: {row.outcome}.", *remarks))
