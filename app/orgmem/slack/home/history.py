"""An entry's revisions: what each one changed, and the way back to it."""

from collections.abc import Iterator

from orgmem.domain.entries import Entry
from orgmem.domain.proposals import Change
from orgmem.memory.admin import Permissions
from orgmem.slack.blocks import (
    Block,
    actions,
    bold,
    button,
    code,
    context,
    divider,
    line,
    modal,
    paragraph,
    rich,
    verbatim,
)
from orgmem.slack.cards import audience
from orgmem.slack.changes import draw_change
from orgmem.slack.home.differences import draw_differences
from orgmem.slack.home.entries import open_button
from orgmem.slack.home.modals import revision_of
from orgmem.slack.home.position import HomeAction, Target
from orgmem.slack.interaction import Interaction
from orgmem.slack.replies import stamped
from orgmem.slack.text import length
from orgmem.views.wording import traits

_PER_PAGE = 5
_PREVIEW_CHARS = 600


async def history_modal(interaction: Interaction) -> Block:
    """From the revision that the button names, backwards."""
    session, (scope, key, start) = await interaction.session(), Target.parse(interaction.value)
    [latest] = await session.history.of(key, scope, limit=1)
    # One more than is shown, for the oldest one to be compared with.
    revisions = await session.history.of(key, scope, limit=_PER_PAGE + 1, before=start + 1)
    where, permissions = await session.read.label(scope), await session.admin.permissions(scope)
    state = "Deleted from" if latest.deleted else "In"
    blocks = [paragraph(code(key)), context(f"{state} {where.name}", *audience(where))]
    for entry, before in zip(revisions[:_PER_PAGE], [*revisions[1:], None], strict=False):
        blocks += _revision(entry, before, latest, permissions)
    if ways_on := list(_ways_on(revisions[0].revision, latest, permissions)):
        blocks += [divider(), actions(*ways_on)]
    return modal("History", blocks)


async def revision_modal(interaction: Interaction) -> Block:
    entry = await revision_of(await interaction.session(), Target.parse(interaction.value))
    blocks = [
        rich(line(code(entry.key)), verbatim(entry.value)),
        context(stamped(entry.stamp), *traits(entry)),
        actions(button("Back to the history", HomeAction.HISTORY, interaction.value)),
    ]
    return modal(f"Revision {entry.revision}", blocks)


def _revision(
    entry: Entry, before: Entry | None, latest: Entry, permissions: Permissions
) -> Iterator[Block]:
    change, number, target = Change.between(before, entry), entry.revision, Target.of(latest)
    old = change.current.value if change.current and change.sets_value else ""
    is_cut = length(old + entry.value) > _PREVIEW_CHARS
    yield divider()
    yield paragraph(bold(f"Revision {number}"), f"  {entry.stamp.action} by {stamped(entry.stamp)}")
    yield draw_change(change, _PREVIEW_CHARS)
    if old and is_cut:
        yield draw_differences(old, entry.value)
    buttons = []
    if permissions.propose and (latest.deleted or entry.content != latest.content):
        buttons.append(button("Restore", HomeAction.RESTORE.of(number), str(target)))
    if is_cut:
        whole = str(target._replace(revision=number))
        buttons.append(button("Show in full", HomeAction.REVISION.of(number), whole))
    if buttons:
        yield actions(*buttons)


def _ways_on(start: int, latest: Entry, permissions: Permissions) -> Iterator[Block]:
    target = Target.of(latest)
    newer, older = min(start + _PER_PAGE, latest.revision), start - _PER_PAGE
    for label, number in (("Newer", newer), ("Older", older)):
        if number > 0 and number != start:
            value = str(target._replace(revision=number))
            yield button(label, HomeAction.HISTORY.of(label), value)
    if not latest.deleted:
        yield open_button(latest, "Back to the entry")
    elif permissions.purge:
        yield button("Purge", HomeAction.ASK_PURGE, str(target), "danger")
