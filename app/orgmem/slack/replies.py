"""The parts of the assistant's reply, as blocks."""

from enum import StrEnum

from orgmem.assistant.replies import (
    Answer,
    Audit,
    Export,
    History,
    Listing,
    Part,
    Recalled,
    Refusal,
    Review,
    Text,
    ValueAt,
    preview,
)
from orgmem.domain.audit import AuditLine
from orgmem.domain.entries import Entry, SourceKind, Stamp
from orgmem.domain.scopes import ScopeLabel
from orgmem.slack.blocks import (
    Block,
    actions,
    bold,
    button,
    code,
    context,
    line,
    paragraph,
    rich,
    verbatim,
    when,
)
from orgmem.slack.cards import draw_outcome
from orgmem.slack.layout import markdown
from orgmem.slack.text import shorten, split
from orgmem.views.wording import traits

_ROWS_IN_A_BLOCK = 10


class ReplyAction(StrEnum):
    COMMAND = "run_command"  # the value is what would follow `/memory`
    STILL_TRUE = "still_true"
    SHARE = "share_answer"


def draw(part: Part) -> list[Block]:
    match part:
        case Text(text) | Refusal(text):
            return paragraphs(text)
        case Answer():
            return _answer(part)
        case Recalled(entry, where):
            return [*_value(entry, where), *review_prompt(part)]
        case ValueAt():
            return _value_at(part)
        case Listing():
            return _listing(part)
        case History():
            return _history(part)
        case Audit():
            return _audit(part)
        case Review():
            return _review(part)
        case Export(where):
            return paragraphs(f"The file of {where.name} is in your direct messages with me.")
        case _:
            return draw_outcome(part)


def paragraphs(text: str) -> list[Block]:
    return [paragraph(piece) for piece in split(text, 3_000)]


def stamped(stamp: Stamp) -> str:
    return f"{stamp.who}, {when(stamp.at)}"


def _answer(answer: Answer) -> list[Block]:
    used = [
        f"{each.entry.key} ({each.where.name}; {stamped(each.entry.stamp)})" for each in answer.used
    ]
    small_print = context(
        "AI-generated",
        shorten(f"From memory: {', '.join(used)}", 900) if used else None,
        shorten(f"Tools used: {', '.join(answer.tools)}", 300) if answer.tools else None,
    )
    prompts = [block for each in answer.used for block in review_prompt(each)]
    return [*markdown(answer.markdown), small_print, *prompts]


def _value(entry: Entry, where: ScopeLabel) -> list[Block]:
    # A message's link is left out: it could name a channel that this reader cannot see.
    sources = [each.reference for each in entry.sources if each.kind is not SourceKind.SLACK]
    return [
        rich(line(code(entry.key)), verbatim(entry.value)),
        context(
            where.name,
            f"Saved by {stamped(entry.stamp)}",
            *traits(entry),
            shorten(f"From {', '.join(sources)}", 300) if sources else None,
            where.standing_approval,
        ),
    ]


def review_prompt(recalled: Recalled) -> list[Block]:
    entry = recalled.entry
    if not recalled.review_due:
        return []
    return [
        paragraph("⚠️ ", code(entry.key), f" was due for review on {entry.review_on}."),
        actions(
            button(
                "Still true", ReplyAction.STILL_TRUE, f"{entry.scope} {entry.key} {entry.revision}"
            )
        ),
    ]


def _value_at(past: ValueAt) -> list[Block]:
    entry, stamp = past.entry, past.entry.stamp
    return [
        rich(line(code(entry.key), f" at the end of {past.day}"), verbatim(entry.value)),
        context(
            past.where.name,
            f"Revision {entry.revision}, {when(stamp.at)}",
            f"Proposed by {stamp.proposed_by.label}",
            f"Confirmed by {stamp.confirmed_by.label}",
        ),
    ]


def _listing(listing: Listing) -> list[Block]:
    where = listing.where
    rows = [
        line(
            code(entry.key),
            f"  {preview(entry.value)}\n",
            " · ".join((stamped(entry.stamp), *traits(entry))),
        )
        for entry in listing.entries
    ]
    page = f"Page {listing.page} of {listing.pages}" if listing.pages > 1 else None
    hint = "Say a key for its whole value" if rows else None
    export = f"export {where.scope.kind}" if rows else None
    return [
        paragraph(bold(where.name[0].upper() + where.name[1:]), f"  {listing.usage}"),
        *_in_blocks(rows),
        context(page, f"Visible to {where.readers}", where.standing_approval, hint),
        *_commands({"Next page": listing.more, "Download all": export}),
    ]


def _history(history: History) -> list[Block]:
    rows = [
        line(
            bold(f"Revision {entry.revision}"),
            f"  {entry.stamp.action} by {stamped(entry.stamp)}\n",
            code(entry.key),
            f"  {preview(entry.value)}",
        )
        for entry in history.revisions
    ]
    return [paragraph(bold(f"History in {history.where.name}")), *_in_blocks(rows)]


def _audit(audit: Audit) -> list[Block]:
    rows = [_audit_row(each) for each in audit.page.lines] or [line("No changes are recorded.")]
    title = paragraph(bold(f"Audit log of {audit.page.where.name}"))
    return [title, *_in_blocks(rows), *_commands({"Older": audit.more})]


def _audit_row(audit_line: AuditLine) -> Block:
    record = audit_line.record
    subject = code(shorten(audit_line.subject, 300))
    return line(f"{when(record.at)}  {record.action} ", subject, f" by {record.who}")


def _review(review: Review) -> list[Block]:
    rows = [line(f"• {shorten(each, 1_000)}") for each in review.findings]
    return [
        paragraph(bold(f"Review of {review.where.name}"), f"  {review.usage}"),
        *_in_blocks(rows or [line("Nothing stands out.")]),
        *([context("Not checked", *review.not_checked)] if review.not_checked else []),
    ]


def _in_blocks(rows: list[Block]) -> list[Block]:
    starts = range(0, len(rows), _ROWS_IN_A_BLOCK)
    return [rich(*rows[start : start + _ROWS_IN_A_BLOCK]) for start in starts]


def _commands(by_label: dict[str, str | None]) -> list[Block]:
    buttons = [
        button(label, f"{ReplyAction.COMMAND}:{label}", command)
        for label, command in by_label.items()
        if command
    ]
    return [actions(*buttons)] if buttons else []
