"""How one change to one entry is shown."""

from collections.abc import Iterator, Sequence

from orgmem.domain.entries import MAX_VALUE_BYTES, Action, Content
from orgmem.domain.proposals import Change
from orgmem.slack.blocks import Block, code, line, paragraph, rich, size, verbatim
from orgmem.slack.text import length, shorten

_MAX_SHOWN = 10
_SHORTEST_PREVIEW = 150


def draw_change(change: Change, limit: int = 2 * MAX_VALUE_BYTES) -> Block:
    """`limit` is for the old and the new value together. The new one has first call on it."""
    old = change.current.value if change.current else None
    new = shorten(change.after.value, limit)
    details = shorten(" · ".join(_details(change)), 400)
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


def _details(change: Change) -> Iterator[str]:
    if change.action is Action.DELETE:
        yield "delete"
        return
    after = change.after
    before = change.current or Content(key=after.key, value="")
    if before.key != after.key:
        yield f"renamed from {before.key}"
    if before.kind != after.kind:
        yield f"a {after.kind}"
    for was, now, on, off in (
        (before.pinned, after.pinned, "pinned", "unpinned"),
        (before.protected, after.protected, "protected", "no longer protected"),
        (before.overrides_org, after.overrides_org, "overrides the org's value", "no override"),
    ):
        if was != now:
            yield on if now else off
    if before.review_on != after.review_on:
        yield f"review on {after.review_on}" if after.review_on else "no review date"
    for link in dict.fromkeys((*after.links, *before.links)):
        if (link in after.links) != (link in before.links):
            verb = link.relation if link in after.links else "unlinked"
            yield f"{verb}: {change.link_keys.get(link.entry_id, 'another entry')}"
