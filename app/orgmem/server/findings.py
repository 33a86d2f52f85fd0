"""Describes what a read found, scope by scope."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Literal

from orgmem.domain.entries import Entry, Relation
from orgmem.domain.precedence import prevailing
from orgmem.domain.snapshots import ScopeView
from orgmem.memory.reading import Found, Reach, found_in
from orgmem.server.wire import Match, Related, ScopeResult


def views_of(reaches: Sequence[Reach]) -> list[ScopeView]:
    return [reach.view for reach in reaches if reach.view]


def scope_results(
    reaches: Sequence[Reach], ranked: Sequence[Found], today: date
) -> tuple[ScopeResult, ...]:
    views = views_of(reaches)

    def matches(view: ScopeView) -> Iterator[Match]:
        for rank, found in enumerate(ranked, 1):
            if found.where.scope == view.where.scope:
                yield Match(
                    entry=found.entry,
                    rank=rank,
                    related=tuple(_related(found.entry, view)),
                    review_due=found.entry.is_due_for_review(today),
                    conflict=_conflict(found.entry, views),
                )

    return tuple(
        ScopeResult(
            kind=reach.kind,
            status=reach.status.value,
            reason=reach.reason,
            where=reach.view and reach.view.where,
            usage=reach.view and reach.view.usage,
            matches=tuple(matches(reach.view)) if reach.view else (),
        )
        for reach in reaches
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
