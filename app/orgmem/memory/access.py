"""Where an actor is, and what they may see and change there. Every read and write starts here."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from orgmem.domain.errors import Forbidden, LookupFailed
from orgmem.domain.people import Actor, ActorKind, Person, Role
from orgmem.domain.policy import describe_standing_approval
from orgmem.domain.scopes import Policy, Scope, ScopeKind, ScopeLabel, ScopeSettings, label_of
from orgmem.domain.snapshots import ScopeState
from orgmem.domain.tokens import Token
from orgmem.memory.resources import Resources
from orgmem.store.head import Head
from orgmem.store.lookups import Wanted
from orgmem.store.transaction import Moved

_SHARED = "this channel is shared with another company"


class Audience(StrEnum):
    PRIVATE = "private"  # a DM, App Home, a terminal or an agent
    CHANNEL = "channel"  # everyone in a channel, all of whom belong to the org
    EPHEMERAL = "ephemeral"  # the asker alone, in a channel


@dataclass(frozen=True, slots=True)
class Place:
    audience: Audience = Audience.PRIVATE
    project: Scope | None = None  # the channel, or the project that a command or repository names
    outside_reason: str | None = None  # why the channel may not read along

    @property
    def is_private(self) -> bool:
        return self.audience is not Audience.CHANNEL


async def place_of(
    resources: Resources, channel_id: str, *, shared_outside: bool = False, fresh: bool = False
) -> Place:
    """A channel is answered aside unless all who read it are known to belong to the org."""
    try:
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
    if (await directory.channel(channel_id, fresh=fresh)).is_shared_outside:
        return _SHARED
    # One list of guests serves every channel; asking about each member would not scale. Members
    # come first, because a face that the directory has not seen makes it renew that list.
    members = await directory.member_ids(channel_id, fresh=fresh)
    present = members & await directory.guest_ids()
    if present and present - (await resources.store.heads.read()).org_settings.trusted_guests:
        return "a guest is in this channel"
    return None


async def observe_channel(resources: Resources, head: Head, scope: Scope) -> Head:
    """Record the channel's name and, while it is private, its people. Returns the head after."""
    while (
        await _as_slack_has_it(resources, head, scope, fresh=False) != head.states[scope].settings
    ):
        # Afresh, so that someone who joined just after it turned public is not taken for one
        # of its people.
        settings = await _as_slack_has_it(resources, head, scope, fresh=True)
        if settings == head.states[scope].settings:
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


NOT_YOUR_PROJECT = "There is no such project among those that you may see."
_NOT_YOUR_OWN = "Personal memory is for its owner and the agents that they connect from Slack."


class NotAMember(Forbidden):
    """A guest, a bot or someone from another company. They get nothing."""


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
        if scope.is_channel and not self.actor.is_at_server:
            head = await observe_channel(self.resources, head, scope)
        if scope.kind is ScopeKind.PERSONAL and not head.org_settings.personal_memory:
            raise Forbidden("An admin has switched personal memory off.")
        state = head.states[scope]
        if not await self.sees(self.actor, state):
            is_project = scope.kind is ScopeKind.PROJECT
            raise Forbidden(NOT_YOUR_PROJECT if is_project else _NOT_YOUR_OWN)
        if self.actor.kind is ActorKind.AGENT and not state.settings.allows_model:
            raise Forbidden("This project forbids model calls, so agents cannot use it.")
        await self._check_audience(state)
        return head

    async def refresh(self, scope: Scope, *others: Actor) -> None:
        """Look people and the channel up afresh, for the checks that follow."""
        if self.actor.is_at_server:
            return
        directory = self.resources.directory
        for person_id in {a.id for a in (self.actor, *others) if not a.is_at_server}:
            await directory.person(person_id, fresh=True)
        if scope.is_channel:
            await directory.channel(scope.id, fresh=True)
            await directory.member_ids(scope.id, fresh=True)

    async def member(self, actor: Actor) -> Person | None:
        """The full member behind an actor, or `None` for one at the server."""
        if actor.is_at_server:
            return None
        return full_member(await self.resources.directory.person(actor.id))

    async def is_admin(self, actor: Actor, head: Head) -> bool:
        """An agent has its person's role."""
        person = await self.member(actor)
        return person is None or is_memory_admin(person, head)

    async def is_known_admin(self, actor: Actor, head: Head) -> bool:
        """As `is_admin`, for someone else, who may have left or be beyond looking up."""
        with suppress(NotAMember, LookupFailed):
            return await self.is_admin(actor, head)
        return False

    async def sees(self, actor: Actor, state: ScopeState) -> bool:
        """Whether one who belongs to the org may see a scope."""
        scope = state.scope
        if actor.kind is ActorKind.OPERATOR or scope.kind is ScopeKind.ORG:
            return True
        if actor.is_at_server:
            # Without Slack, nobody can vouch that a token's holder is in a channel.
            return scope == self.place.project and not (self.token and scope.is_channel)
        if scope.kind is ScopeKind.PERSONAL:
            return scope.id == actor.id
        if not scope.is_channel:
            return False
        closed_to = state.settings.closed_to
        if closed_to is None and not state.settings.isolated:
            return True
        is_in_channel = actor.id in await self.resources.directory.member_ids(scope.id)
        return is_in_channel and (closed_to is None or actor.id in closed_to)

    def check_is_person(self, deed: str) -> None:
        if self.actor.kind is ActorKind.AGENT:
            raise Forbidden(f"Only a person can {deed}; an agent can only propose.")

    async def check_may_propose(self, proposer: Actor, head: Head, scope: Scope) -> None:
        if self.token and not self.token.can_propose:
            raise Forbidden("This token is read-only. Make one that may propose.")
        policy = head.states[scope].settings.policy
        if policy is Policy.ADMINS and not await self.is_admin(proposer, head):
            raise Forbidden(f"Only admins can change {self.label(head, scope).name}. Ask one.")

    def check_flow(self, head: Head, origin: Scope | None, scope: Scope) -> None:
        if origin and origin != scope and head.states[origin].settings.isolated:
            raise Forbidden(
                "This comes from an isolated project, so it can be saved only in that project."
            )

    def label(self, head: Head, scope: Scope) -> ScopeLabel:
        settings = head.states[scope].settings
        return label_of(
            scope, settings, describe_standing_approval(settings, self.resources.clock())
        )

    async def _check_audience(self, state: ScopeState) -> None:
        scope, place = state.scope, self.place
        if place.audience is Audience.PRIVATE or scope.kind is ScopeKind.ORG:
            return
        if scope.kind is ScopeKind.PERSONAL and place.audience is Audience.EPHEMERAL:
            return
        if scope != place.project:
            raise Forbidden("That memory is not for this channel. Ask me in a direct message.")
        if place.audience is Audience.EPHEMERAL or state.settings.closed_to is None:
            return
        if not (await self.resources.directory.channel(scope.id)).is_private:
            raise Forbidden(
                "This channel's entries date from when it was private. "
                "One of its people from then can open them in App Home."
            )


def full_member(person: Person) -> Person:
    if not person.is_full_member:
        raise NotAMember("Memory is only for full members of this workspace.")
    return person


def is_memory_admin(person: Person, head: Head) -> bool:
    return person.role is Role.ADMIN or person.id in head.org_settings.memory_admins
