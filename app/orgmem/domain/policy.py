"""Who may see, change and approve what, where a write goes, and which memory wins.

Every such rule is here. `memory.access` looks up the facts that they need.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, TypeVar

from orgmem.domain.addresses import may_hold_address
from orgmem.domain.cards import Approval
from orgmem.domain.citations import Check, Evidence, as_of
from orgmem.domain.entries import Action, Basis, Content, Entry, Kind, Source
from orgmem.domain.errors import Forbidden, InvalidInput, NeedsApproval
from orgmem.domain.people import Actor, ActorKind, Channel, Door, Person, Role, Roster
from orgmem.domain.proposals import Change, Proposal, Settlement
from orgmem.domain.scopes import (
    ORG,
    Audience,
    Place,
    Policy,
    Scope,
    ScopeKind,
    ScopeSettings,
    StandingApproval,
)
from orgmem.domain.snapshots import ScopeState
from orgmem.domain.tokens import Token

if TYPE_CHECKING:
    from orgmem.domain.questions import Question
    from orgmem.domain.threads import Exchange

C = TypeVar("C", bound=Content)

MAX_WRITE_MODE = timedelta(hours=1)
NOT_YOUR_PROJECT = "There is no such project among those that you may see."
STAYS_IN_PROJECT = "This comes from an isolated project, so it can be saved only in that project."

_ADMIN_KINDS = (Kind.RULE, Kind.PROCEDURE)


class NotAMember(Forbidden):
    """A guest, a bot or someone from another company. They get nothing."""


# Who belongs


def full_member(person: Person) -> Person:
    if not person.is_full_member:
        raise NotAMember("Memory is only for full members of this workspace.")
    return person


def is_admin(person: Person | None, org: ScopeSettings, token: Token | None = None) -> bool:
    """`None` is someone at the server, or a service. An agent has its person's role."""
    if person is None:
        return not (token and token.is_service)
    return person.role is Role.ADMIN or (person.is_full_member and person.id in org.memory_admins)


def check_is_person(actor: Actor, deed: str) -> None:
    if actor.kind is ActorKind.AGENT:
        raise Forbidden(f"Only a person can {deed}; an agent can only propose.")


# Who may see


def may_see(
    actor: Actor,
    state: ScopeState,
    members: Collection[str],
    bound: Scope | None = None,
    token: Token | None = None,
) -> bool:
    """For one who belongs to the org. `members` matter only for a closed channel."""
    scope, settings = state.scope, state.settings
    if actor.kind is ActorKind.OPERATOR or scope.kind is ScopeKind.ORG:
        return True
    if token and token.is_service and scope.is_channel:
        return not settings.is_closed
    if actor.is_at_server:
        # Without Slack, nobody can vouch that a token's holder is in a channel.
        return scope == bound and not (token and scope.is_channel)
    return _is_reader(actor.id, state, members)


def _is_reader(person_id: str, state: ScopeState, members: Collection[str]) -> bool:
    scope, closed_to = state.scope, state.settings.closed_to
    if scope.kind is ScopeKind.PERSONAL:
        return scope.id == person_id
    if scope.is_channel and state.settings.is_closed:
        return person_id in members and (closed_to is None or person_id in closed_to)
    return scope.is_channel or scope == ORG


def check_may_enter(actor: Actor, state: ScopeState, org: ScopeSettings, *, sees: bool) -> None:
    if state.scope.kind is ScopeKind.PERSONAL and not org.personal_memory:
        raise Forbidden("An admin has switched personal memory off.")
    if not sees and state.scope.kind is ScopeKind.PROJECT:
        raise Forbidden(NOT_YOUR_PROJECT)
    if not sees:
        raise Forbidden(
            "Personal memory is for its owner and the agents that they connect from Slack."
        )
    if actor.kind is ActorKind.AGENT and not state.settings.allows_model:
        raise Forbidden("This project forbids model calls, so agents cannot use it.")


def check_audience(place: Place, state: ScopeState, channel: Channel | None) -> None:
    """All who read along must be allowed too. `channel` is the scope's own, if it is closed."""
    scope = state.scope
    if place.audience is Audience.PRIVATE or scope.kind is ScopeKind.ORG:
        return
    if scope.kind is ScopeKind.PERSONAL and place.is_private:
        return
    if scope != place.project:
        raise Forbidden("That memory is not for this channel. Ask me in a direct message.")
    was_private = state.settings.closed_to is not None
    if was_private and not place.is_private and not (channel and channel.is_private):
        raise Forbidden(
            "This channel's entries date from when it was private. "
            "One of its people from then can open them in App Home."
        )


def may_know_of(actor: Actor, settings: ScopeSettings) -> bool:
    """While a channel cannot be looked up. That a private one exists is for its own people."""
    return settings.closed_to is None or actor.id in settings.closed_to


def may_look_across_channels(actor: Actor, place: Place) -> bool:
    """A member in person, with nobody reading along. An agent keeps to its one project."""
    is_in_person = actor.kind is ActorKind.MEMBER and actor.door in (Door.SLACK, Door.CONSOLE)
    return is_in_person and place.audience is Audience.PRIVATE


def may_recall(actor: Actor, place: Place, exchange: "Exchange", seen: Collection[Scope]) -> bool:
    """Thread history is for an audience that has `seen` every scope which it drew on."""
    is_for_them = not exchange.private or is_own_exchange(actor, place, exchange)
    return is_for_them and all(scope in seen for scope in exchange.scopes)


def is_own_exchange(actor: Actor, place: Place, exchange: "Exchange") -> bool:
    return place.is_private and exchange.asker.id == actor.id


@dataclass(frozen=True, slots=True)
class SourceReader:
    """A link into Slack is for those who may see the conversation that it leads into."""

    actor: Actor
    place: Place
    channels: Mapping[str, ScopeSettings]  # by id, as orgmem last saw them
    checks: Mapping[str, Check]  # by the name of the citation
    now: datetime

    def may_see(self, source: Source) -> bool:
        channel_id = source.channel_id
        actor, place = self.actor, self.place
        if channel_id is None or (actor.kind is ActorKind.OPERATOR and place.is_private):
            return True
        if place.audience is not Audience.PRIVATE and place.project == Scope.project(channel_id):
            return True
        settings = self.channels.get(channel_id, ScopeSettings())
        if settings.name and settings.closed_to is None:  # one with no name was never seen
            return True
        return place.is_private and actor.id in (source.added_by, *(settings.closed_to or ()))

    def shown(self, content: C) -> C:
        if not content.sources:
            return content
        sources = tuple(map(self._with_status, filter(self.may_see, content.sources)))
        if sources == content.sources:
            return content
        return content.model_copy(update={"sources": sources})

    def _with_status(self, source: Source) -> Source:
        """Evidence to which access is lost is hidden, and its entry stays."""
        if source.citation is None:
            return source
        citation = as_of(source.citation, self.checks.get(source.citation.name), self.now)
        reference = "hidden" if citation.status is Evidence.UNAVAILABLE else source.reference
        return source.model_copy(update={"citation": citation, "reference": reference})

    def shown_change(self, change: Change) -> Change:
        before = change.before and self.shown(change.before)
        after = self.shown(change.after)
        if before is change.before and after is change.after:
            return change
        return change.model_copy(update={"before": before, "after": after})


def may_list_every_proposal(actor: Actor) -> bool:
    """Anyone else lists their own, and those that wait for their approval."""
    return actor.kind is ActorKind.OPERATOR


def may_dismiss(actor: Actor, question: "Question", *, by_admin: bool) -> bool:
    return by_admin or any(asker.id == actor.id for asker in question.askers)


def may_manage_token(actor: Actor, token: Token, *, by_admin: bool) -> bool:
    return by_admin or token.owner.id == actor.id


# Who may change


@dataclass(frozen=True, slots=True)
class Permissions:
    """What an actor may do in a scope, so that a door can offer just that."""

    settings: ScopeSettings
    propose: bool
    administer: bool  # policy, guests, personal memory, service tokens and standing approvals
    name_admins: bool
    isolate: bool
    open: bool  # the channel has turned public and its entries are still closed
    purge: bool
    follow: bool = True  # any member may have their channel told of changes

    def why_not(self, permission: str) -> str:
        return "" if getattr(self, permission) else _REFUSALS[permission]

    def require(self, permission: str) -> None:
        if refusal := self.why_not(permission):
            raise Forbidden(refusal)


_REFUSALS = {
    "propose": "Only admins can change this memory. Ask one.",
    "administer": "Only an admin can change that, and only for the org or a project.",
    "name_admins": "Only Slack's own admins can name memory admins.",
    "isolate": "Only an admin or the channel's creator can change its isolation.",
    "open": "Entries can be opened only after their private channel has turned public.",
    "purge": "Only an admin can purge. You can delete the entry instead.",
}


def permissions(
    person: Person | None, state: ScopeState, org: ScopeSettings, channel: Channel | None
) -> Permissions:
    settings, kind, by_admin = state.settings, state.scope.kind, is_admin(person, org)
    made_channel = bool(person and channel and channel.creator_id == person.id)
    return Permissions(
        settings=settings,
        propose=may_propose(settings, by_admin=by_admin),
        administer=by_admin and kind is not ScopeKind.PERSONAL,
        name_admins=person is None or person.role is Role.ADMIN,
        isolate=kind is ScopeKind.PROJECT and (by_admin or made_channel),
        open=settings.closed_to is not None and not (channel and channel.is_private),
        purge=by_admin or kind is ScopeKind.PERSONAL,
    )


def may_propose(settings: ScopeSettings, *, by_admin: bool) -> bool:
    return by_admin or settings.policy is not Policy.ADMINS


def check_flow(origin: ScopeState, scope: Scope) -> None:
    if origin.scope != scope and origin.settings.isolated:
        raise Forbidden(STAYS_IN_PROJECT)


def why_not_promote(source: Permissions, org: Permissions) -> str:
    """A promotion changes the org, and only reads its source."""
    return STAYS_IN_PROJECT if source.settings.isolated else org.why_not("propose")


def default_scope(
    actor: Actor, channel: ScopeState, org: ScopeSettings, *, looked_into: bool
) -> Scope:
    """Where "remember" goes from a channel: never to more people than may be in it."""
    if channel.settings.is_closed:
        return channel.scope
    if looked_into:
        return ORG
    if org.personal_memory:  # and its card offers everyone beside it
        return Scope.personal(actor.id)
    raise InvalidInput(
        "I can't see who is in this conversation, so I don't know who should see this. "
        'Invite me here, or add "for everyone".'
    )


# Who may approve


def approvers(
    proposer: Actor, state: ScopeState, members: Collection[str], org: ScopeSettings, roster: Roster
) -> tuple[Person, ...] | None:
    """The other admins who may see the scope; failing those, its other full members.

    `None` while there may be an admin whom the roster does not have yet.
    """

    def others(person_ids: Iterable[str]) -> tuple[Person, ...]:
        people = filter(None, map(roster.people.get, dict.fromkeys(person_ids)))
        return tuple(
            person
            for person in people
            if person.is_full_member
            and person.id != proposer.id
            and _is_reader(person.id, state, members)
        )

    admins = others([*(person.id for person in roster.admins), *sorted(org.memory_admins)])
    if admins or not roster.is_complete:
        return admins or None
    return others(sorted(members) if state.settings.is_closed else roster.people)


def may_decide(
    actor: Actor, proposal: Proposal, approvers: Iterable[Person], *, by_admin: bool
) -> bool:
    """Its proposer, an admin or, once it is submitted, an approver."""
    if by_admin or actor.id == proposal.proposer.id:
        return True
    return proposal.submitted and any(person.id == actor.id for person in approvers)


def may_revisit(actor: Actor, settlement: Settlement, *, by_admin: bool) -> bool:
    """Whether they may undo it or, if it was declined, read what it asked for."""
    return by_admin or actor.id in (settlement.proposer.id, settlement.by.id)


def approval_needed(
    state: ScopeState, changes: Sequence[Change], outranked: Sequence[Entry], *, by_admin: bool
) -> Approval:
    """`outranked` are the entries that the changes supersede or override, as good as change."""
    if state.scope.kind is ScopeKind.PERSONAL:
        return Approval.NONE
    affected = [*outranked, *(change.before for change in changes if change.before)]
    if any(entry.protected for entry in affected):
        return Approval.SECOND_PERSON
    contents = [*outranked, *(content for change in changes for content in _sides(change))]
    is_binding = any(content.kind in _ADMIN_KINDS for content in contents)
    needs_admin = is_binding or state.settings.policy is Policy.REVIEW
    return Approval.ADMIN if needs_admin and not by_admin else Approval.NONE


def basis_of_yes(
    actor: Actor, proposal: Proposal, needed: Approval, *, has_approvers: bool, override: bool
) -> Basis | None:
    """On what basis this actor's yes commits the proposal; `None` if it needs someone else's."""
    proposer, by_operator = proposal.proposer, actor.kind is ActorKind.OPERATOR
    if needed is Approval.NONE:
        return Basis.APPROVED if by_operator and proposal.submitted else Basis.CONFIRMED
    if by_operator:
        return operator_override(override)
    if actor.id == proposer.id:
        return None if has_approvers else Basis.SELF_APPROVED
    if needed is Approval.SECOND_PERSON and not proposal.submitted:
        raise NeedsApproval(
            f"This takes two people, and {proposer.name} has not said yes to it yet."
        )
    return Basis.APPROVED


def basis_of_purge(actor: Actor, latest: Entry, *, override: bool) -> Basis:
    if not latest.protected or latest.scope.kind is ScopeKind.PERSONAL:
        return Basis.CONFIRMED
    if actor.kind is ActorKind.OPERATOR:
        return operator_override(override)
    if latest.deleted:  # which took a second person
        return Basis.CONFIRMED
    raise NeedsApproval(f"{latest.key} is protected. Have it deleted or unprotected first.")


def operator_override(asked_for: bool) -> Basis:
    if not asked_for:
        raise NeedsApproval(
            "That entry is protected, so changing it takes a second person in Slack. Whoever runs "
            "the server can act alone, which is audited: add --override-protection to the command."
        )
    return Basis.OPERATOR_OVERRIDE


# Approvals given in advance


def write_mode_at(settings: ScopeSettings, now: datetime) -> StandingApproval | None:
    mode = settings.write_mode
    return mode if mode and mode.until and now < mode.until else None


def describe_standing_approval(settings: ScopeSettings, now: datetime) -> str | None:
    if mode := write_mode_at(settings, now):
        return f"{mode.by.name}'s agent writes without cards until {mode.until:%H:%M} UTC"
    if settings.auto_save:
        return f"auto-save is on, by {settings.auto_save.by.label}"
    return None


def may_auto_save(change: Change, agent: Actor) -> bool:
    """A sourced plain fact, which is new or the agent's own, and holds no address."""
    before = change.before
    return (
        change.action in (Action.CREATE, Action.UPDATE)
        and bool(change.after.sources)
        and not change.unsourced
        and all(map(_is_plain_fact, _sides(change)))
        and (before is None or (before.key == change.key and _is_own(before, agent)))
    )


def _is_plain_fact(content: Content) -> bool:
    elevated = (
        content.pinned or content.protected or content.overrides_org or content.superseded_ids
    )
    has_address = may_hold_address(f"{content.value}\n{content.note}")
    return content.kind is Kind.FACT and not elevated and not has_address


def _is_own(entry: Entry, agent: Actor) -> bool:
    """Made by this person's agent, and since then changed by auto-save alone."""
    author = entry.stamp.proposed_by
    untouched = entry.revision == 1 or entry.stamp.basis is Basis.STANDING_APPROVAL
    return untouched and author.id == agent.id and author.kind is ActorKind.AGENT


def _sides(change: Change) -> list[Content]:
    return [change.after, change.current] if change.current else [change.after]


# Which memory wins


def prevailing(entries: Sequence[Entry]) -> Entry | None:
    """The entry that wins among some with one key, or `None` if they simply disagree.

    A project's value wins only through a confirmed override, and never over a protected entry.
    """
    org = next((entry for entry in entries if entry.scope == ORG), None)
    if len({entry.value for entry in entries}) == 1 or (org and org.protected):
        return org or entries[0]
    return next((entry for entry in entries if entry.overrides_org), None)


def overrides(content: Content, in_org: Entry) -> bool:
    return content.overrides_org and not in_org.protected
