"""How one change to one entry is shown."""

from collections.abc import Sequence

from orgmem.domain.entries import MAX_VALUE_BYTES, Action
from orgmem.domain.proposals import Change
from orgmem.slack.blocks import Block, code, line, paragraph, rich, size, verbatim
from orgmem.slack.text import length, shorten
from orgmem.views.wording import alterations

_MAX_SHOWN = 10
_SHORTEST_PREVIEW = 150


def draw_change(change: Change, limit: int = 2 * MAX_VALUE_BYTES) -> Block:
    """`limit` is for the old and the new value together. The new one has first call on it."""
    old = change.current.value if change.current else None
    new = shorten(change.after.value, limit)
    altered = alterations(change.current, change.after, change.link_keys)
    details = "delete" if change.action is Action.DELETE else shorten(" · ".join(altered), 400)
    title = line(code(change.key), f"  {details}" if details else "")
    if old is None or old == change.after.value:
        return rich(title, verbatim(new))
    old = shorten(old, max(limit - length(new), _SHORTEST_PREVIEW))
    return rich(title, line("Old value"), verbatim(old), line("New value"), verbatim(new))


def previews(changes: Sequence[Change], room: int) -> tuple[list[Block], bool]:
    """As much as fits in `room` characters, and whether that is all of it."""
    shown, limit = changes[:_MAX_SHOWN], room
    whole = blocks = [draw_change(change) for change in shown]
    while size(blocks) > room and (limit > _SHORTEST_PREVIEW or len(shown) > 1):
        if limit > _SHORTEST_PREVIEW:
            limit = max(limit * 3 // 4, _SHORTEST_PREVIEW)
        else:
            shown = shown[:-1]
        blocks = [draw_change(change, limit) for change in shown]
    if hidden := len(changes) - len(shown):
        return [*blocks, paragraph(f"…and {hidden:,} more.")], False
    return blocks, blocks == whole
