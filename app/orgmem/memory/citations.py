"""Cites evidence for an entry, and keeps checking it. No read waits for a tracker."""

import asyncio
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from orgmem import guard
from orgmem.domain.citations import Check, Citation, Evidence, as_of
from orgmem.domain.entries import MAX_SOURCES, Entry, Source, SourceKind
from orgmem.domain.errors import Error, Forbidden, InvalidInput, RateLimited
from orgmem.domain.requests import Request, Save
from orgmem.domain.scopes import Scope
from orgmem.domain.snapshots import Snapshot
from orgmem.evidence.services import find_target, open_trackers
from orgmem.evidence.tracker import Gone, Limited, Outage, Refused, Seen, Target, Tracker
from orgmem.memory.access import Access
from orgmem.memory.reminders import note_evidence_changed
from orgmem.memory.resources import Resources
from orgmem.store.head import Head
from orgmem.telemetry import record

CITATIONS_A_MINUTE = 30  # for each person
ROUND_SECONDS = 300
CHECKS_A_ROUND = 100  # for each service: 1,200 an hour, a quarter of GitHub's and Linear's limits
RECHECK_AFTER = timedelta(hours=1)
_MAX_OUTAGES = 3  # in a row, after which a service is left until the next round


async def with_citations(
    access: Access, head: Head, scope: Scope, request: Request | Error
) -> Request | Error:
    """Turns what a request asks to cite into sources, for an actor who may propose here."""
    if not (isinstance(request, Save) and request.bears_on_evidence):
        return request
    sources = list(_as_stored(request.sources))
    if request.accepts_evidence:
        sources += await _as_last_seen(access.resources, scope, request.key)
    if request.cite:
        sources += await _cite(access, head, scope, request.cite)
    return replace(request, sources=tuple(sources), cite=(), accepts_evidence=False)


def _as_stored(sources: Iterable[Source]) -> Iterable[Source]:
    """For sources that were shown to someone, and have come back in a copy or an edit."""
    for source in sources:
        if source.citation is None:
            yield source
        elif source.citation.status is not Evidence.UNAVAILABLE:  # which has lost its link
            citation = source.citation.model_copy(update={"status": None})
            yield source.model_copy(update={"citation": citation})


async def _as_last_seen(resources: Resources, scope: Scope, key: str) -> list[Source]:
    """An entry's changed citations, as they would be if they had been cited at their last check."""
    entry = (await resources.store.entries.lookup(scope, [key])).latest.get(key)
    cited = [
        (source, source.citation) for source in (entry.sources if entry else ()) if source.citation
    ]
    checks = await resources.checks.some([citation.name for _, citation in cited])
    renewed = []
    for source, citation in cited:
        check = checks.get(citation.name)
        if check and as_of(citation, check, resources.clock()).status is Evidence.CHANGED:
            seen = {"digest": check.digest, "updated_at": check.updated_at, "cited_at": check.at}
            renewed.append(source.model_copy(update={"citation": citation.model_copy(update=seen)}))
    return renewed


async def _cite(access: Access, head: Head, scope: Scope, links: Sequence[str]) -> list[Source]:
    resources, allowed = access.resources, head.org_settings.citable
    if not head.states[scope].settings.allows_tools:
        raise Forbidden(
            "This project is isolated and may not use outside tools, so it cannot cite."
        )
    if len(links) > MAX_SOURCES:
        raise InvalidInput(f"An entry holds at most {MAX_SOURCES} sources.")
    sources = []
    async with open_trackers(resources.settings) as trackers:
        for link in dict.fromkeys(links):
            if not (found := find_target(trackers, link)):
                raise InvalidInput(_not_citable(trackers))
            tracker, target = found
            guard.check("source", target.link)
            _check_allowed(target.container, allowed, f"{target.container} may not be cited")
            await _take_a_turn(access, tracker)
            seen = await _look(resources, tracker, target)
            assert seen, "only a request with an ETag can find nothing new"
            _check_allowed(seen.container, allowed, "That has moved to where it may not be cited")
            citation = Citation(
                service=tracker.service,
                kind=target.kind,
                id=seen.id,
                digest=seen.digest,
                updated_at=seen.updated_at,
                cited_at=resources.clock(),
            )
            sources.append(Source(kind=SourceKind.URL, reference=target.link, citation=citation))
    return sources


def _not_citable(trackers: Sequence[Tracker]) -> str:
    if not trackers:
        return (
            "Nothing can be cited until whoever runs the server connects GitHub, Linear or Jira. "
            "You can still save the link as a plain source."
        )
    services = " or ".join(tracker.service.brand for tracker in trackers)
    return (
        f"Only an issue, pull request or file in the team's {services} can be cited. "
        "You can still save the link as a plain source."
    )


def _check_allowed(container: str, allowed: Collection[str], refusal: str) -> None:
    if container not in allowed:
        raise Forbidden(f"{refusal}. An admin can allow it.")


async def _take_a_turn(access: Access, tracker: Tracker) -> None:
    scratch = access.resources.store.scratch
    if await scratch.count(f"cite:{access.actor.id}", 60) > CITATIONS_A_MINUTE:
        raise RateLimited(f"You can cite {CITATIONS_A_MINUTE} links a minute. Try again shortly.")
    if await scratch.get(_limit_of(tracker)):
        raise RateLimited(
            f"{tracker.service.brand} is limiting orgmem's requests. Try again later."
        )


async def _look(
    resources: Resources, tracker: Tracker, target: Target, id_: str = "", etag: str | None = None
) -> Seen | None:
    """If the service asks for a pause, every process keeps to it."""
    try:
        return await tracker.look(target, id_, etag)
    except Limited as limited:
        await resources.store.scratch.put(_limit_of(tracker), "limited", limited.seconds)
        raise


def _limit_of(tracker: Tracker) -> str:
    return f"limited:{tracker.service}"


@dataclass(frozen=True, slots=True)
class _Use:
    snapshot: Snapshot
    entry: Entry
    link: str
    citation: Citation


async def keep_checking(resources: Resources) -> None:
    """Any number of processes may run it. One of them takes each round."""
    while resources.settings.has_trackers:
        try:
            if await resources.store.scratch.claim("evidence", ROUND_SECONDS - 1):
                await check_citations(resources)
        except Error as error:
            record("evidence_check_failed", code=error.code)
        await asyncio.sleep(ROUND_SECONDS)


async def check_citations(
    resources: Resources, older_than: timedelta = RECHECK_AFTER
) -> Counter[Evidence]:
    """One round, of those that have waited longest. Returns how all citations then stand."""
    heads = resources.store.heads
    head = await heads.read(await heads.scopes())
    uses, checks = await _uses_by_name(resources, head), await resources.checks.all()
    for name in checks.keys() - uses.keys():
        if checks[name].digest:  # one that is unavailable stays so in the entry's history
            await resources.checks.drop(name)

    def last_seen(name: str) -> timedelta:
        at = checks[name].at if name in checks else min(use.citation.cited_at for use in uses[name])
        return resources.clock() - at

    longest_first = sorted(uses, key=last_seen, reverse=True)
    due = [(uses[n], checks.get(n)) for n in longest_first if last_seen(n) >= older_than]
    async with open_trackers(resources.settings) as trackers:
        await asyncio.gather(*(_Round(resources, head, tracker).run(due) for tracker in trackers))
    checks, now = await resources.checks.all(), resources.clock()
    return Counter(
        as_of(use.citation, checks.get(name), now).status or Evidence.NOT_CHECKED
        for name, each in uses.items()
        for use in each
    )


async def _uses_by_name(resources: Resources, head: Head) -> dict[str, list[_Use]]:
    uses = defaultdict(list)
    for state in head.states.values():
        snapshot = await resources.store.entries.snapshot(state)
        for entry in snapshot.entries if snapshot.citation_names else ():
            for source in entry.sources:
                if citation := source.citation:
                    uses[citation.name].append(_Use(snapshot, entry, source.reference, citation))
    return uses


@dataclass(frozen=True, slots=True)
class _Round:
    """One service's share of a round."""

    resources: Resources
    head: Head
    tracker: Tracker

    async def run(self, due: Sequence[tuple[Sequence[_Use], Check | None]]) -> None:
        ours = [
            (open_uses, before)
            for uses, before in due
            if (open_uses := [use for use in uses if self._may_check(use)])
        ]
        ours, outages = ours[:CHECKS_A_ROUND], 0
        random.shuffle(ours)  # or a few that always fail would keep the rest from being reached
        for uses, before in ours:
            is_limited = await self.resources.store.scratch.get(_limit_of(self.tracker))
            if is_limited or outages == _MAX_OUTAGES:
                return
            try:
                await self._keep(uses, before, await self._check(uses[0], before))
                outages = 0
            except Outage:
                record("evidence_check_failed", code=self.tracker.service)
                outages += 1

    def _may_check(self, use: _Use) -> bool:
        settings = use.snapshot.settings
        return use.citation.service is self.tracker.service and settings.allows_tools

    async def _check(self, use: _Use, before: Check | None) -> Check:
        now, allowed = self.resources.clock(), self.head.org_settings.citable
        found = find_target([self.tracker], use.link)
        if not found or found[1].container not in allowed:
            return Check(at=now)
        etag = before.etag if before else None
        try:
            seen = await _look(self.resources, *found, use.citation.id, etag)
        except (Gone, Refused):
            return Check(at=now)
        if seen is None:
            return (before or Check(at=now)).model_copy(update={"at": now})
        if seen.container not in allowed:
            return Check(at=now)
        return Check(at=now, digest=seen.digest, updated_at=seen.updated_at, etag=seen.etag)

    async def _keep(self, uses: Sequence[_Use], before: Check | None, check: Check) -> None:
        store = self.resources.store
        for use in uses:
            is_known = before and before.digest == check.digest and use.entry.id in before.entry_ids
            if not is_known and as_of(use.citation, check, check.at).status is Evidence.CHANGED:
                await note_evidence_changed(store, use.entry)
        row = check.model_copy(update={"entry_ids": frozenset(use.entry.id for use in uses)})
        await self.resources.checks.put(
            uses[0].citation.name, row, read={use.snapshot for use in uses}
        )
