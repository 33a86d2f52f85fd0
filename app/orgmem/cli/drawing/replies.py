"""What the assistant says."""

import re
from collections.abc import Iterator

from orgmem.assistant import replies
from orgmem.cli.drawing.cards import draw_outcome
from orgmem.cli.drawing.changes import draw_audit, draw_history
from orgmem.cli.drawing.entries import (
    draw_entry,
    draw_listing,
    draw_review,
    review_warning,
)
from orgmem.cli.drawing.layout import dotted, indented, prose, when
from orgmem.cli.terminal import Line, Span, bold, dim, marked, red

_BOLD = re.compile(r"(?<!\S)\*\*(\w[^*`]{0,200})(?<=\S)\*\*(?!\w)")
_MODEL_MARGIN = Span("┃ ", "35")


def draw_part(part: replies.Part) -> Iterator[Line]:
    assert not isinstance(part, replies.Export), "the chat hands a file over itself"
    match part:
        case replies.Text(text):
            yield from prose(text)
        case replies.Refusal():
            yield from marked(red("✗"), "\n".join(prose(part.message, margin=2)))
        case replies.Answer():
            yield from _draw_answer(part)
        case replies.Recalled(entry, where):
            yield from draw_entry(entry, where)
        case replies.ValueAt(entry, where, day):
            yield f"At the end of {day}:"
            yield from draw_entry(entry, where)
        case replies.Listing():
            page = f"page {part.page} of {part.pages}" if part.pages > 1 else None
            yield from draw_listing(part.where, dotted(part.usage, page), part.entries)
        case replies.History(where, revisions):
            yield from draw_history(where, revisions)
        case replies.Audit(page):
            yield from draw_audit(page.where, page.lines)
        case replies.Review(where, usage, findings, not_checked):
            yield from draw_review(where, usage, findings, not_checked)
        case _:
            yield from draw_outcome(part)


def _draw_answer(answer: replies.Answer) -> Iterator[Line]:
    """Behind its own margin, so that a model cannot draw a receipt or a card."""
    yield from indented(map(_emphasised, prose(answer.markdown, margin=2)), _MODEL_MARGIN)
    for used in answer.used:
        stamp = used.entry.stamp
        yield dim(f"From {used.entry.key} in {dotted(used.where.name, stamp.who, when(stamp.at))}")
        yield from review_warning(used.entry)
    if answer.tools:
        yield dim(f"Tools used: {', '.join(answer.tools)}")


def _emphasised(line: str) -> Line:
    return [bold(text) if index % 2 else text for index, text in enumerate(_BOLD.split(line))]
