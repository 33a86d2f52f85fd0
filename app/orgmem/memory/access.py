"""Who may see a scope, and who may write to it. Every read and write starts here."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from orgmem.domain.approvals import describe_standing_approval
from orgmem.domain.errors import Forbidden, LookupFailed
from orgmem.domain.people import Actor, ActorKind, Person, Standing
from orgmem.domain.scopes import Policy, Scope, ScopeKind, ScopeLabel, label_of
from orgmem.domain.snapshots import ScopeState
from orgmem.domain.tokens import Token
from orgmem.memory.channels import observe_channel
from orgmem.memory.places import Audience, Place
from orgmem.memory.resources import Resources
from orgmem.store.head import Head
from orgmem.store.lookups import Wanted

NOT_YOUR_PROJECT = "There is no such project among those that you may see."
_NOT_YOUR_OWN = "Personal memory is for its owner and the agents that they connect from Slack."


class NotAMember(Forbidden):
    """A guest, a bot or someone from another company. They get nothing."""


@dataclass(frozen=True, slots=True)
class Access:
    """One actor in one place."""

    shared: Resources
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
        return await self.shared.store.heads.read(
            filter(None, (*scopes, self.place.project)), along
        )

    async def admit(self, head: Head, scope: Scope) -> Head:
        if scope.is_channel and not self.actor.is_at_server:
            head = await observe_channel(self.shared, head, scope)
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
        directory = self.shared.directory
        for person_id in {a.id for a in (self.actor, *others) if not a.is_at_server}:
            await directory.person(person_id, fresh=True)
        if scope.is_channel:
            await directory.channel(scope.id, fresh=True)
            await directory.member_ids(scope.id, fresh=True)

    async def member(self, actor: Actor) -> Person | None:
        """The full member behind an actor, or `None` for one at the server."""
        if actor.is_at_server:
            return None
        return full_member(await self.shared.directory.person(actor.id))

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
        is_in_channel = actor.id in await self.shared.directory.member_ids(scope.id)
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
        return label_of(scope, settings, describe_standing_approval(settings, self.shared.clock()))

    async def _check_audience(self, state: ScopeState) -> None:
        scope, place = state.scope, self.place
        if place.audience is Audience.PRIVATE or scope.kind is ScopeKind.ORG:
            return
        if scope.kind is ScopeKind.PERSONAL and place.audience is Audience.ASIDE:
            return
        if scope != place.project:
            raise Forbidden("That memory is not for this channel. Ask me in a direct message.")
        if place.audience is Audience.ASIDE or state.settings.closed_to is None:
            return
        if not (await self.shared.directory.channel(scope.id)).is_private:
            raise Forbidden(
                "This channel's entries date from when it was private. "
                "One of its people from then can open them in App Home."
            )


def full_member(person: Person) -> Person:
    if not person.is_full_member:
        raise NotAMember("Memory is only for full members of this workspace.")
    return person


def is_memory_admin(person: Person, head: Head) -> bool:
    return person.standing is Standing.ADMIN or person.id in head.org_settings.memory_admins
