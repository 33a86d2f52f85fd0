"""Who may do what, and which memory wins. Every such rule is here, and does no I/O."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from orgmem.domain.addresses import may_hold_address
from orgmem.domain.cards import Approval
from orgmem.domain.entries import Action, Basis, Content, Entry, Kind
from orgmem.domain.people import Actor, ActorKind
from orgmem.domain.proposals import Change
from orgmem.domain.scopes import ORG, Policy, ScopeKind, ScopeSettings, StandingApproval
from orgmem.domain.snapshots import ScopeState

MAX_WRITE_MODE = timedelta(hours=1)

_ADMIN_KINDS = (Kind.RULE, Kind.PROCEDURE)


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
        and all(map(_is_plain_fact, _sides(change)))
        and (before is None or (before.key == change.key and _is_own(before, agent)))
    )


def _is_plain_fact(content: Content) -> bool:
    elevated = (
        content.pinned or content.protected or content.overrides_org or content.superseded_ids
    )
    return content.kind is Kind.FACT and not elevated and not may_hold_address(content.value)


def _is_own(entry: Entry, agent: Actor) -> bool:
    """Made by this person's agent, and since then changed by auto-save alone."""
    author = entry.stamp.proposed_by
    untouched = entry.revision == 1 or entry.stamp.basis is Basis.STANDING_APPROVAL
    return untouched and author.id == agent.id and author.kind is ActorKind.AGENT


def _sides(change: Change) -> list[Content]:
    return [change.after, change.current] if change.current else [change.after]


def prevailing(entries: Sequence[Entry]) -> Entry | None:
    """The entry that wins among some with one key, or `None` if they simply disagree.

    A project's value wins only through a confirmed override, and never over a protected entry.
    """
    org = next((entry for entry in entries if entry.scope == ORG), None)
    if len({entry.value for entry in entries}) == 1 or (org and org.protected):
        return org or entries[0]
    return next((entry for entry in entries if entry.overrides_org), None)
