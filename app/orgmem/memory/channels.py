"""Keeps a project's settings in step with its Slack channel."""

from contextlib import suppress

from orgmem.domain.scopes import Scope, ScopeSettings
from orgmem.memory.resources import Resources
from orgmem.store.head import Head
from orgmem.store.transaction import Moved


async def observe_channel(shared: Resources, head: Head, scope: Scope) -> Head:
    """Record the channel's name and, while it is private, its people. Returns the head after."""
    while await _as_slack_has_it(shared, head, scope, fresh=False) != head.states[scope].settings:
        # Afresh, so that someone who joined just after it turned public is not taken for one
        # of its people.
        settings = await _as_slack_has_it(shared, head, scope, fresh=True)
        if settings == head.states[scope].settings:
            break
        transaction = shared.store.transaction(head)
        transaction.configure(scope, settings)
        with suppress(Moved):
            await transaction.commit()
        head = await shared.store.heads.read(head.states)
    return head


async def _as_slack_has_it(
    shared: Resources, head: Head, scope: Scope, *, fresh: bool
) -> ScopeSettings:
    settings, directory = head.states[scope].settings, shared.directory
    channel = await directory.channel(scope.id, fresh=fresh)
    closed_to = settings.closed_to
    if channel.is_private:
        closed_to = await directory.member_ids(scope.id, fresh=fresh)
    return settings.model_copy(update={"name": channel.name, "closed_to": closed_to})
