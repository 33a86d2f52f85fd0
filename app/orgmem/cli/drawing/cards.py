"""Cards, and what they turn into once someone has decided."""

from collections.abc import Iterable, Iterator, Sequence
from typing import assert_never

from orgmem.cli.drawing.changes import draw_change
from orgmem.cli.drawing.layout import dotted, indented, prose, when
from orgmem.cli.terminal import Line, Span, bold, dim, green, key_style, marked, yellow
from orgmem.domain.cards import (
    Approval,
    AskedAgain,
    AwaitingApproval,
    Cancelled,
    Card,
    CardWarning,
    Outcome,
    Receipt,
    Unchanged,
)
from orgmem.domain.people import ActorKind
from orgmem.domain.proposals import Change
from orgmem.views.wording import preposition, question, verb

_FRAME = "36"
_MOST_NAMED = 5


def draw_card(card: Card) -> Iterator[Line]:
    body = [line for change in card.proposal.changes for line in ("", *draw_change(change))]
    if card.warnings:
        body += "", *draw_warnings(card.warnings)
    yield Span("╭ ", _FRAME), bold(question(card))
    yield from indented([*body, ""], Span("│ ", _FRAME))
    yield Span("╰ ", _FRAME), dim(_small_print(card))


def draw_warnings(warnings: Iterable[CardWarning]) -> Iterator[Line]:
    for warning in warnings:
        yield from draw_warning(f"{warning.key}: {warning.message}")
        if warning.detail:
            yield from indented(warning.detail.split("\n"))


def draw_warning(message: str) -> Iterator[Line]:
    for number, line in enumerate(prose(message, margin=4)):
        yield yellow(f"{' ' if number else '!'} {line}")


def draw_outcome(outcome: Card | Outcome) -> Iterator[Line]:
    match outcome:
        case Card():
            yield from draw_card(outcome)
        case AskedAgain(card):
            yield yellow("This is no longer the change that you were shown. Please look again.")
            yield from draw_card(card)
        case Receipt():
            yield from _draw_receipt(outcome)
        case AwaitingApproval(card):
            yield f"Waiting for approval. Nothing has changed in {card.where.name} yet."
        case Unchanged(where, keys):
            yield f"Nothing to change: {where.name} already has this as {named(keys)}."
        case Cancelled(where):
            yield from marked(dim("○"), f"Cancelled. Nothing changed in {where.name}.")
        case _:
            assert_never(outcome)


def named(keys: Sequence[str]) -> str:
    more = f" and {len(keys) - _MOST_NAMED:,} more" if len(keys) > _MOST_NAMED else ""
    return ", ".join(keys[:_MOST_NAMED]) + more


def by_action(changes: Sequence[Change]) -> Iterator[list[Change]]:
    """So that a delete among saves is never reported as saved."""
    for action in dict.fromkeys(change.action for change in changes):
        yield [change for change in changes if change.action is action]


def _draw_receipt(receipt: Receipt) -> Iterator[Line]:
    stamp, where = receipt.stamp, receipt.where
    for changes in by_action(receipt.changes):
        keys = key_style(named([change.after.key for change in changes]))
        yield green("✓ "), f"{verb(changes)}d ", keys, f" {preposition(changes)} {where.name}."
    revision = f"revision {receipt.entries[0].revision}" if len(receipt.entries) == 1 else None
    yield dim(f"  {dotted(f'By {stamp.who}', when(stamp.at), revision, where.standing_approval)}")


def _small_print(card: Card) -> str:
    proposer = card.proposal.proposer
    return dotted(
        f"Visible to {card.where.readers}",
        None if proposer.kind is ActorKind.OPERATOR else f"proposed by {proposer.label}",
        "protected" if card.approval is Approval.SECOND_PERSON else None,
        card.where.standing_approval,
    )
