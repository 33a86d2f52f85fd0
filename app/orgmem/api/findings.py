"""Describes what a read found, scope by scope."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal

from orgmem.api.phrases import phrase
from orgmem.api.results import Effect, Match, ProposalStatus, Related, ScopeResult, State
from orgmem.domain.cards import (
    AskedAgain,
    AwaitingApproval,
    Cancelled,
    Card,
    Outcome,
    Receipt,
    Unchanged,
)
from orgmem.domain.entries import Entry, Relation
from orgmem.domain.errors import Error, Forbidden, InvalidInput, NotStored, Unreachable
from orgmem.domain.policy import prevailing
from orgmem.domain.proposals import Change
from orgmem.domain.snapshots import ScopeView
from orgmem.memory.read import Found, ScopeRead, Status, found_in
from orgmem.memory.session import Session


def views_of(reads: Sequence[ScopeRead]) -> list[ScopeView]:
    return [read.view for read in reads if read.view]


async def scope_results(
    session: Session, reads: Sequence[ScopeRead], ranked: Sequence[Found] = ()
) -> tuple[ScopeResult, ...]:
    views, today = views_of(reads), session.clock().date()
    warnings = await session.read.warnings([found.entry for found in ranked], views)

    def matches(view: ScopeView) -> Iterator[Match]:
        for rank, found in enumerate(ranked, 1):
            if found.where.scope == view.where.scope:
                yield Match(
                    entry=found.entry,
                    rank=rank,
                    related=tuple(_related(found.entry, view)),
                    review_due=found.entry.is_due_for_review(today),
                    conflict=_conflict(found.entry, views),
                    warnings=warnings.get(found.entry.id, ()),
                )

    return tuple(
        ScopeResult(
            kind=read.kind,
            status=read.status.value,
            reason=read.reason,
            where=read.view and read.view.where,
            usage=read.view and read.view.usage,
            unreadable=read.view.snapshot.unreadable if read.view else (),
            matches=tuple(matches(read.view)) if read.view else (),
        )
        for read in reads
    )


def _related(entry: Entry, view: ScopeView) -> Iterator[Related]:
    targets = {link.entry_id for link in entry.links}
    for link in entry.links:
        if target := view.snapshot.by_id.get(link.entry_id):
            yield Related(relation=link.relation.value, key=target.key)
    for other in view.snapshot.with_links:
        for link in other.links:
            if link.entry_id == entry.id and link.relation is Relation.SUPERSEDES:
                yield Related(relation="superseded_by", key=other.key)
            elif link.entry_id == entry.id and other.id not in targets:
                yield Related(relation="related", key=other.key)


def _conflict(
    entry: Entry, views: Sequence[ScopeView]
) -> Literal["wins", "loses", "unresolved"] | None:
    namesakes = [found.entry for found in found_in(views, entry.key)]
    if all(other.value == entry.value for other in namesakes):
        return None
    if winner := prevailing(namesakes):
        return "wins" if winner.value == entry.value else "loses"
    return "unresolved"


async def find_key(session: Session, key: str, reads: Sequence[ScopeRead]) -> list[Found]:
    try:
        return await session.read.find(key, views_of(reads))
    except NotStored as absence:
        raise first_failure(reads) or absence from None


def check_any_read(reads: Sequence[ScopeRead]) -> None:
    if not views_of(reads):
        raise first_failure(reads) or Forbidden(reads[0].reason)


def first_failure(reads: Sequence[ScopeRead]) -> Error | None:
    for read in reads:
        if read.status is Status.FAILED:
            return Unreachable(f"The {read.kind} memory could not be read. {read.reason}")
    return None


_FOREIGN = "That cursor is not from this list. Send the `next_cursor` of the page before."
_MAX_DIGITS = 18


def after_key(key: str) -> str:
    return urlsafe_b64encode(key.encode()).decode()


def key_in(cursor: str) -> str:
    with suppress(ValueError):
        if after_key(key := urlsafe_b64decode(cursor).decode()) == cursor:
            return key
    raise InvalidInput(_FOREIGN)


def revision_in(cursor: str) -> int:
    if not cursor.isdecimal() or len(cursor) > _MAX_DIGITS:
        raise InvalidInput(_FOREIGN)
    return int(cursor)


def status_of(outcome: Card | Outcome, org: str) -> ProposalStatus:
    match outcome:
        case AwaitingApproval(card=card) | AskedAgain(card=card) | (Card() as card):
            return ProposalStatus(
                org=org,
                status=State.PENDING,
                message=_where_to_approve(card),
                where=card.where,
                id=card.proposal.id,
                changes=_effects(card.proposal.changes),
                warnings=tuple(warning.message for warning in card.warnings),
            )
        case Receipt(where=where):
            return ProposalStatus(
                org=org,
                status=State.SAVED,
                message=phrase("saved", where=where.name, who=outcome.stamp.who),
                where=where,
                id=outcome.id,
                changes=_effects(outcome.changes),
            )
        case Unchanged(where=where):
            status, message = State.UNCHANGED, phrase("unchanged", where=where.name)
        case Cancelled(where=where):
            ending = phrase("cancelled", verb=outcome.verb.capitalize(), who=outcome.by.label)
            reason = f" {phrase('reason', reason=outcome.reason)}" if outcome.reason else ""
            status, message = State.CANCELLED, ending + reason
    return ProposalStatus(org=org, status=status, message=message, where=where)


def _where_to_approve(card: Card) -> str:
    proposal = card.proposal
    if proposal.submitted:
        return phrase("submitted", where=card.where.name)
    name = "pending_at_server" if proposal.proposer.is_at_server else "pending_in_slack"
    return phrase(name, where=card.where.name, person=proposal.proposer.name)


def _effects(changes: Sequence[Change]) -> tuple[Effect, ...]:
    return tuple(Effect(action=change.action, key=change.key) for change in changes)
