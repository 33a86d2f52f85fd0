"""Looks up what `domain.policy` needs to know, and applies it. Every read and write starts here."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from orgmem.domain import policy
from orgmem.domain.errors import Forbidden, LookupFailed
from orgmem.domain.people import Actor, Person
from orgmem.domain.policy import (
    NotAMember,
    Permissions,
    SourceReader,
    describe_standing_approval,
    full_member,
)
from orgmem.domain.scopes import (
    Audience,
    Place,
    Scope,
    ScopeLabel,
    ScopeSettings,
    label_of,
)
from orgmem.domain.snapshots import ScopeState
from orgmem.domain.tokens import Token
from orgmem.memory.resources import Resources
from orgmem.store.head import Head
from orgmem.store.lookups import Wanted
from orgmem.store.transaction import Moved

_SHARED = "this channel is shared with another company"


async def place_of(
    resources: Resources, channel_id: str, *, shared_outside: bool = False, fresh: bool = False
) -> Place:
    """A channel is answered privately unless all who read it are known to belong to the org."""
    try:
        channel_id = await resources.directory.project_id(channel_id)
        reason = (
            _SHARED if shared_outside else await outside_reason(resources, channel_id, fresh=fresh)
        )
    except LookupFailed:
        reason = "I could not check who is in this channel"
    return Place(
        Audience.EPHEMERAL if reason else Audience.CHANNEL, Scope.project(channel_id), reason
    )


async def outside_reason(resources: Resources, channel_id: str, *, fresh: bool) -> str | None:
    directory = resources.directory
    if (channel := await directory.channel(channel_id, fresh=fresh)).is_shared_outside:
        return (
            "this channel is shared with other workspaces" if channel.is_within_company else _SHARED
        )
    present = await directory.guests_in(channel_id, fresh=fresh)
    if present and present - (await resources.store.heads.read()).org_settings.trusted_guests:
        return "a guest is in this channel"
    return None


async def observe_channel(resources: Resources, head: Head, scope: Scope) -> Head:
    """Record the channel's name and, while it is private, its people. Returns the head after."""
    while (settings := await _as_slack_has_it(resources, head, scope, fresh=False)) != (
        stored := head.states[scope].settings
    ):
        # Afresh, so that someone who joined just after it turned public is not taken for one
        # of its people.
        if settings.closed_to != stored.closed_to:
            settings = await _as_slack_has_it(resources, head, scope, fresh=True)
        if settings == stored:
            break
        transaction = resources.store.transaction(head)
        transaction.configure(scope, settings)
        with suppress(Moved):
            await transaction.commit()
        head = await resources.store.heads.read(head.states)
    return head


async def _as_slack_has_it(
    resources: Resources, head: Head, scope: Scope, *, fresh: bool
) -> ScopeSettings:
    settings, directory = head.states[scope].settings, resources.directory
    channel = await directory.channel(scope.id, fresh=fresh)
    closed_to = settings.closed_to
    if channel.is_private:
        closed_to = await directory.member_ids(scope.id, fresh=fresh)
    return settings.model_copy(update={"name": channel.name, "closed_to": closed_to})


@dataclass(frozen=True, slots=True)
class Access:
    """One actor in one place."""

    resources: Resources
    actor: Actor
    place: Place
    token: Token | None = None

    async def enter(self, scope: Scope, *also_read: Scope | None, keys: Sequence[str] = ()) -> Head:
        """The head, once the actor and their audience are known to be allowed to see `scope`."""
        along = Wanted(scope, keys) if keys else None  # to spare their lookup a round trip
        return await self.admit(await self.head(scope, *also_read, along=along), scope)

    async def head(self, *scopes: Scope | None, along: Wanted | None = None) -> Head:
        """The head, once the actor is known to belong to the org."""
        await self.member(self.actor)
        return await self.resources.store.heads.read(
            filter(None, (*scopes, self.place.project)), along
        )

    async def admit(self, head: Head, scope: Scope) -> Head:
        knows_slack = not self.actor.is_at_server or (self.token and self.token.is_service)
        if scope.is_channel and knows_slack:
            head = await observe_channel(self.resources, head, scope)
        state = head.states[scope]
        sees = await self.sees(self.actor, state)
        policy.check_may_enter(self.actor, state, head.org_settings, sees=sees)
        is_heard = scope.is_channel and state.settings.is_closed and not self.place.is_private
        channel = await self.resources.directory.channel(scope.id) if is_heard else None
        policy.check_audience(self.place, state, channel)
        return head

    async def refresh(self, scope: Scope, *others: Actor) -> None:
        """Look people and the channel up afresh, for the checks that follow."""
        if self.actor.is_at_server:
            return
        directory = self.resources.directory
        for person_id in {a.id for a in (self.actor, *others) if not a.is_at_server}:
            await directory.person(person_id, fresh=True)
        if scope.is_channel:  # an open channel's members decide nothing, and may be many pages
            is_private = (await directory.channel(scope.id, fresh=True)).is_private
            if is_private or (await self.head(scope)).states[scope].settings.is_closed:
                await directory.member_ids(scope.id, fresh=True)

    async def member(self, actor: Actor) -> Person | None:
        """The full member behind an actor, or `None` for one at the server."""
        if actor.is_at_server:
            return None
        return full_member(await self.resources.directory.person(actor.id))

    async def is_admin(self, actor: Actor, head: Head) -> bool:
        token = self.token if actor == self.actor else None
        return policy.is_admin(await self.member(actor), head.org_settings, token)

    async def is_known_admin(self, actor: Actor, head: Head) -> bool:
        """As `is_admin`, for someone else, who may have left or be beyond looking up."""
        with suppress(NotAMember, LookupFailed):
            return await self.is_admin(actor, head)
        return False

    async def sees(self, actor: Actor, state: ScopeState) -> bool:
        """Whether one who belongs to the org may see a scope."""
        members = () if actor.is_at_server else await self.members_if_closed(state)
        return policy.may_see(actor, state, members, self.place.project, self.token)

    async def members_if_closed(self, state: ScopeState) -> frozenset[str]:
        if state.scope.is_channel and state.settings.is_closed:
            return await self.resources.directory.member_ids(state.scope.id)
        return frozenset()

    async def source_reader(
        self, channel_ids: Iterable[str], citation_names: Iterable[str]
    ) -> SourceReader:
        """For sources that lead into these channels or cite these things. It asks only Redis."""
        scopes = [Scope.project(id_) for id_ in channel_ids if not id_.startswith("D")]
        states = (await self.resources.store.heads.read(scopes)).states if scopes else {}
        channels = {scope.id: states[scope].settings for scope in scopes}
        checks = await self.resources.checks.some(list(citation_names))
        return SourceReader(self.actor, self.place, channels, checks, self.resources.clock())

    async def permissions(self, head: Head, scope: Scope) -> Permissions:
        person, directory = await self.member(self.actor), self.resources.directory
        channel = await directory.channel(scope.id) if person and scope.is_channel else None
        return policy.permissions(person, head.states[scope], head.org_settings, channel)

    def check_is_person(self, deed: str) -> None:
        policy.check_is_person(self.actor, deed)

    async def check_may_propose(self, head: Head, scope: Scope) -> None:
        if self.token and not self.token.can_propose:
            raise Forbidden(
                "This agent was connected read-only. Connect it again, and let it propose."
                if self.token.grant
                else "This token is read-only. Make one that may propose."
            )
        by_admin = await self.is_admin(self.actor, head)
        if not policy.may_propose(head.states[scope].settings, by_admin=by_admin):
            raise Forbidden(f"Only admins can change {self.label(head, scope).name}. Ask one.")

    def check_flow(self, head: Head, origin: Scope | None, scope: Scope) -> None:
        if origin:
            policy.check_flow(head.states[origin], scope)

    def label(self, head: Head, scope: Scope) -> ScopeLabel:
        settings = head.states[scope].settings
        return label_of(
            scope, settings, describe_standing_approval(settings, self.resources.clock())
        )
