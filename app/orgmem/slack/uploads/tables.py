"""A table's preview, row by row, and the one card that imports it."""

from orgmem import intake
from orgmem.domain.cards import Card
from orgmem.domain.scopes import Scope
from orgmem.intake import ImportPreview, Outcome, RowOutcome
from orgmem.slack.blocks import Block, bold, code, context, line, paragraph, rich
from orgmem.slack.cards import draw_card, draw_outcome
from orgmem.slack.failures import attempt
from orgmem.slack.interaction import Interaction
from orgmem.slack.layout import Room, paginate
from orgmem.slack.text import shorten
from orgmem.slack.uploads.answering import answer

_MAX_LISTED = 60
_BLOCK_OF_ROWS = Room(blocks=20, characters=4_000)


async def offer_rows(interaction: Interaction, name: str, content: bytes, scope: Scope) -> None:
    session = await interaction.session()
    preview = await intake.preview_import(session, name, content, scope)
    if not preview.has_changes:
        where = await session.read.label(scope)
        ending = paragraph(f"Nothing was imported: no row would change {where.name}.")
        await _report(interaction, preview, ending)
        return
    outcome = await intake.propose_import(session, preview, skip_refused=True)
    # A message apart from the card, so that the refused rows can still be read after a click.
    await _report(interaction, preview)
    blocks = _card(outcome, preview) if isinstance(outcome, Card) else draw_outcome(outcome)
    await answer(interaction, blocks)


def _card(card: Card, preview: ImportPreview) -> list[Block]:
    """Leaving refused rows out is the person's choice, so the button says that it does."""
    preface, refused = f"From {shorten(preview.name, 200)}: {preview.summary}.", preview.refused
    if not refused:
        return draw_card(card, preface)
    causes = shorten("\n".join(map(_described, refused)), 1_000)
    choice = "Leave these out, or cancel and send a corrected file:"
    rows = f"{len(refused):,} refused rows" if len(refused) > 1 else "the refused row"
    return draw_card(card, f"{preface} {choice}\n{causes}", proviso=f" without {rows}")


async def _report(interaction: Interaction, preview: ImportPreview, *ending: Block) -> None:
    rows = sorted(preview.rows, key=lambda row: row.outcome is not Outcome.REFUSED)
    lines = [_line(row) for row in rows[:_MAX_LISTED]]
    blocks = [
        paragraph(bold(shorten(preview.name, 200)), f"  {preview.summary}"),
        *(rich(*some) for some in paginate(lines, _BLOCK_OF_ROWS)),
        *([context(*preview.notes)] if preview.notes else []),
    ]
    if hidden := len(rows[_MAX_LISTED:]):
        in_full = "\n".join(map(_described, preview.rows)).encode()
        upload = interaction.bot.poster.upload(
            interaction.user_id, "preview.txt", in_full, interaction.place
        )
        is_sent = await attempt(upload)
        error_location = (
            " Every row is in the file that I have sent you directly." if is_sent else ""
        )
        blocks.append(paragraph(f"…and {hidden:,} more rows.{error_location}"))
    await answer(interaction, [*blocks, *ending])


def _line(row: RowOutcome) -> Block:
    return line(
        f"{'⚠️ ' if row.cause else ''}{row.where.capitalize()}: {row.outcome} ",
        code(row.key) if row.key else "",
        f" {shorten(row.cause, 400)}" if row.cause else "",
    )


def _described(row: RowOutcome) -> str:
    subject = f"{row.where.capitalize()}{f' ({row.key})' if row.key else ''}"
    return f"{subject}: {row.outcome}. {row.cause or ''}".rstrip()
