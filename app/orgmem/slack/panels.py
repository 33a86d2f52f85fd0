"""Draws a view as blocks. It chooses no words and no buttons, only what fits."""

from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice, pairwise
from typing import Concatenate, ParamSpec

from orgmem.memory.resources import compute
from orgmem.slack.blocks import (
    MESSAGE,
    Block,
    actions,
    asking_first,
    bold,
    button,
    code,
    context,
    line,
    link,
    paragraph,
    paragraphs,
    rich,
    row,
    section,
    size,
    styled,
    verbatim,
)
from orgmem.slack.text import length, shorten
from orgmem.views.cards import left_out
from orgmem.views.diff import Diff, DiffLine, Mark, Piece
from orgmem.views.panels import Button, Caution, Do, Fact, Item, Panel, Style, Tone
from orgmem.views.words import capitalized, dotted, when

P = ParamSpec("P")

SHOW_IN_FULL = "expand_card"  # its value is a proposal's id
ROW_CHARS = 400  # of a value in a list

_SIGNS = {Tone.DONE: "✅ ", Tone.WAITING: "⏳ ", Tone.WARNING: "⚠️ "}
_MARKED = {Mark.REMOVED: ("bold", "strike"), Mark.ADDED: ("bold",)}
_MOST_ITEMS = 10
_MOST_CAUTIONS = 4
_MOST_MARKS = 60  # in one value; each costs as much room as a line of text
_WHOLE = 21_000  # two full values
_SHORTEST = 150
_SHORT_VALUE = 200
_SPARE = 500
_COMPARED_AT_ONCE = 400  # characters
_REMINDER = 4_000  # characters of a change that has already been read and decided on


def _off_the_loop(
    drawing: Callable[Concatenate[Panel, P], list[Block]],
) -> Callable[Concatenate[Panel, P], Coroutine[None, None, list[Block]]]:
    """Values are compared when they are first drawn, which is slow for thousands of short lines."""

    async def draw(panel: Panel, /, *more: P.args, **named: P.kwargs) -> list[Block]:
        compared = sum(len(item.diff.old + item.diff.new) for item in panel.items if item.diff)
        return await compute(lambda: drawing(panel, *more, **named), compared, _COMPARED_AT_ONCE)

    return draw


@_off_the_loop
def draw(panel: Panel, limit: int = _WHOLE) -> list[Block]:
    """Every item, in as many blocks as that takes. `limit` is for the value of each."""
    return _around(panel, draw_items(panel.items, limit))


async def draw_all(panels: Iterable[Panel], limit: int = _WHOLE) -> list[Block]:
    return [block for panel in panels for block in await draw(panel, limit)]


@_off_the_loop
def draw_card(panel: Panel, console_link: str | None = None) -> list[Block]:
    """Fits one message, however much it holds. What is left out is a click away."""
    top, more = _top(panel), len(panel.cautions[_MOST_CAUTIONS:])
    cautions = [b for caution in panel.cautions[:_MOST_CAUTIONS] for b in _caution(caution, 500)]
    cautions += [paragraph(f"⚠️ …and {more:,} more warnings.")] if more else []
    room = MESSAGE.characters - size([*top, *cautions, *_bottom(panel)]) - _SPARE
    is_open = panel.tone is Tone.QUESTION
    items, is_whole = _fitted(panel.items, room if is_open else min(room, _REMINDER))
    ways_to_all = []
    if panel.proposal_id and (more or not is_whole or any(map(_is_abridged, panel.items))):
        ways_to_all = [button("Show in full", SHOW_IN_FULL, panel.proposal_id)]
        if console_link:
            ways_to_all.append(button("Open in the console", "console") | {"url": console_link})
    return [*top, *items, *cautions, *_bottom(panel, *ways_to_all)]


@_off_the_loop
def draw_in_full(panel: Panel) -> list[Block]:
    """Every character of every value, old and new. It may take many pages."""
    blocks = _around(replace(panel, buttons=()))
    for item in panel.items:
        blocks += _item(
            replace(item, is_reminder=False, buttons=()), _REMINDER if item.diff else _WHOLE
        )
        if item.diff and (item.diff.is_abridged or len(item.diff.old + item.diff.new) > _SHORTEST):
            blocks.append(rich(line("Old value"), verbatim(item.diff.old)))
            blocks.append(rich(line("New value"), verbatim(item.diff.new)))
    return blocks


def draw_items(items: Iterable[Item], limit: int = _WHOLE) -> list[Block]:
    return [block for item in items for block in _item(item, limit)]


def _item(item: Item, limit: int) -> list[Block]:
    buttons = draw_buttons(item.buttons)
    deed = f"{capitalized(item.label)} " if item.who and item.label else ""
    by = f"{'by' if deed else 'Saved by'} {item.who}" if item.who else ""
    stamp = dotted(by, when(item.at) if item.at else "")
    details = shorten(dotted("" if deed else item.label, *item.details), max(limit, ROW_CHARS))
    body = _value(item, limit)
    body += [_fact(fact, limit) for fact in item.facts if not _can_press(fact.button)]
    if len(buttons) == 1:  # beside the heading, as in a list
        top = section(deed + item.key, *buttons) if deed else row(f"`{item.key}`", "", *buttons)
        return [top, rich(*body, line(styled(dotted(stamp, details), "italic")))]
    heading = line(deed, code(item.key) if item.key else "", f"  {details}" if details else "")
    return [
        rich(heading, *body, *([line(styled(stamp, "italic"))] if stamp else [])),
        *(
            section(f"{fact.label}: {fact.text}", *draw_buttons([fact.button]))
            for fact in item.facts
            if fact.button and _can_press(fact.button)
        ),
        *([actions(*buttons)] if buttons else []),
    ]


def draw_buttons(buttons: Iterable[Button]) -> list[Block]:
    """Slack has no disabled button, so one that this person may not press is left out."""
    drawn: list[Block] = []
    taken: set[str] = set()
    for each in filter(_can_press, buttons):
        style = None if each.style is Style.PLAIN else each.style
        if each.id is Do.DECLINE:  # one click declines, and a reason takes a form
            drawn.append(button(each.label, Do.CANCEL, each.argument))
            drawn.append(button(f"{each.label} with a reason…", Do.DECLINE, each.argument))
            continue
        element = button(each.label, _action_id(each, taken), each.argument, style)
        question = f"{each.label}?", each.asks_first, each.label
        drawn.append(asking_first(element, *question) if each.asks_first else element)
    return drawn


def _action_id(each: Button, taken: set[str]) -> str:
    """Unique in its block. Those of a list say what they lead to."""
    action_id: str = each.id
    if each.id in (Do.OPEN, Do.HISTORY):
        action_id = f"{each.id}:{each.argument.split(' ')[1]}"
    elif each.id is Do.COMMAND:
        action_id = f"{each.id}:{each.label[:100]}"
    if action_id in taken:
        action_id = f"{action_id}:{len(taken)}"
    taken.add(action_id)
    return action_id


def _can_press(offered: Button | None) -> bool:
    return offered is not None and not offered.why_not


def _is_abridged(item: Item) -> bool:
    return item.diff.is_abridged if item.diff else item.shown != item.value


def _around(panel: Panel, items: Iterable[Block] = ()) -> list[Block]:
    cautions = [block for caution in panel.cautions for block in _caution(caution, 3_000)]
    return [*_top(panel), *items, *cautions, *_bottom(panel)]


def _top(panel: Panel) -> list[Block]:
    sign = _SIGNS.get(panel.tone, "")
    if not (panel.preface or panel.title):
        return paragraphs(sign + panel.text) if panel.text else []
    title = bold(sign + shorten(panel.short_title or panel.title, 500)) if panel.title else ""
    top = paragraph(f"{shorten(panel.preface, 1_500)}\n" if panel.preface else "", title)
    return [top, *paragraphs(panel.text)]


def _bottom(panel: Panel, *more_buttons: Block) -> list[Block]:
    buttons = [*draw_buttons(panel.buttons), *more_buttons]
    small_print = [context(*panel.small_print)] if panel.small_print else []
    return [*small_print, actions(*buttons)] if buttons else small_print


def _caution(caution: Caution, limit: int) -> Iterator[Block]:
    subject = (code(caution.key), ": ") if caution.key else ()
    detail = [verbatim(shorten(caution.detail, limit))] if caution.detail else []
    yield rich(line("⚠️ ", *subject, shorten(caution.text, limit)), *detail)
    if buttons := draw_buttons([caution.button] if caution.button else []):
        yield actions(*buttons)


def _fact(fact: Fact, limit: int) -> Block:
    label, text = f"{fact.label}: ", shorten(fact.text, max(limit // 10, 350))
    if fact.url and text.startswith(fact.url):
        return line(label, link(fact.url), text.removeprefix(fact.url))
    return line(label, text)


def _fitted(items: Sequence[Item], room: int) -> tuple[list[Block], bool]:
    """As much as fits in `room` characters, and whether that is all of it."""
    removed, kept = [i for i in items if i.removes], [i for i in items if not i.removes]
    count, limit = min(len(items), _MOST_ITEMS), _WHOLE
    while True:
        deletes = min(len(removed), max(count - len(kept), (count + 1) // 2))
        shown = [*removed[:deletes], *kept[: count - deletes]]
        rest = left_out([*removed[deletes:], *kept[count - deletes :]], room // 3)
        blocks = [*draw_items(shown, limit), *paragraphs(rest)]
        if size(blocks) <= room or count == 0:
            return blocks, limit == _WHOLE and not rest
        if limit > _SHORTEST:
            limit = max(min(limit * 3 // 4, room), _SHORTEST)
        else:
            count -= 1


def _value(item: Item, limit: int) -> list[Block]:
    if item.diff:
        remark = [line(item.diff.remark)] if item.diff.remark else []
        return [*_diff(item.diff, limit), *remark]
    if item.is_reminder:
        return [line(item.shown)] if item.shown else []
    return [verbatim(shorten(item.value, limit))] if item.value else []


def _diff(diff: Diff, limit: int) -> list[Block]:
    if "\n" in diff.old + diff.new or max(len(diff.old), len(diff.new)) > min(limit, _SHORT_VALUE):
        return [verbatim(*_spans(_clipped(diff.lines, limit), with_marks=True))]
    old, new = diff.all_lines
    if not (diff.remark or _cuts_a_word(old) or _cuts_a_word(new)):
        old_value, new_value = verbatim(*_spans([old])), verbatim(*_spans([new]))
        return [line("Old value"), old_value, line("New value"), new_value]
    # The values stay as they are, to be copied, and the marks get lines of their own.
    values = [line("Old value"), verbatim(diff.old), line("New value"), verbatim(diff.new)]
    return [*values, line("Difference"), verbatim(*_spans([old, new], with_marks=True))]


def _cuts_a_word(marked: DiffLine) -> bool:
    joints = (before.text[-1] + after.text[0] for before, after in pairwise(marked.pieces))
    return any(joint.isascii() and joint.isalnum() for joint in joints)


def _clipped(lines: Sequence[DiffLine], limit: int) -> Iterator[DiffLine]:
    """What is added has first call on `limit`. Whatever is cut ends in `…`."""
    additions = islice((each for each in lines if each.mark is Mark.ADDED), limit // 3)
    added = sum(length(each.text) + 3 for each in additions)
    room = {True: limit, False: max(limit - added, _SHORTEST)}
    for mark, pieces in lines:
        is_added, kept = mark is Mark.ADDED, []
        if room[is_added] < 0:
            continue
        for text, changed in pieces:
            kept.append(Piece(shorten(text, max(room[is_added], 1)), changed))
            room[is_added] -= length(text)
            if room[is_added] < 0:
                break
        room[is_added] -= 3
        cut = room[is_added] < 0 and not (kept and kept[-1].text.endswith("…"))
        yield DiffLine(mark, (*kept, Piece(" …")) if cut else tuple(kept))


def _spans(lines: Iterable[DiffLine], *, with_marks: bool = False) -> Iterator[Block]:
    pieces: list[tuple[str, tuple[str, ...]]] = []
    for number, (mark, parts) in enumerate(lines):
        if with_marks:
            pieces.append((f"\n{mark} " if number else f"{mark} ", ()))
        pieces += [(text, _MARKED[mark] if changed else ()) for text, changed in parts]
    if sum(bool(styles) for _, styles in pieces) > _MOST_MARKS:  # then all of it is new anyway
        pieces = [(text, ()) for text, _ in pieces]
    for styles, run in groupby(pieces, key=lambda piece: piece[1]):
        yield styled("".join(text for text, _ in run), *styles)
