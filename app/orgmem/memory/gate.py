"""The one way in: requests pass the guard, the limits and the plan, and become a proposal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from orgmem import guard
from orgmem.domain.addresses import find_faults
from orgmem.domain.cards import Unchanged
from orgmem.domain.entries import (
    MAX_REMARK_CHARS,
    Action,
    Content,
    Source,
    SourceKind,
    check_value,
    utf8_size,
)
from orgmem.domain.errors import (
    BriefFull,
    Error,
    Forbidden,
    GuardRefusal,
    InvalidInput,
    MalformedAddress,
    MemoryFull,
)
from orgmem.domain.keys import to_key
from orgmem.domain.people import Door
from orgmem.domain.planning import Planned, Planner, keys_named_by, revision_to_restore
from orgmem.domain.proposals import Change, Proposal
from orgmem.domain.records import new_id
from orgmem.domain.requests import Request, Restore, Save
from orgmem.domain.scopes import ORG, Scope, ScopeKind
from orgmem.memory.access import Access
from orgmem.memory.read import load_view, review_of
from orgmem.memory.resources import compute
from orgmem.store.head import Head
from orgmem.telemetry import record

MAX_BRIEF_CHARS = 2_200
MAX_NAME_CHARS = 2_000  # a key as typed
MAX_SOURCE_BYTES = 2_000
_ALWAYS_PLANNED = 1_000  # so that a batch which is somewhat too large still gets a preview
_REQUEST_CHARS = 150  # what a request costs, apart from its text

_RAISING_THE_LIMIT = "Whoever runs the server can raise the limit with ORGMEM_MAX_ENTRIES."
_ASKING_FOR_ROOM = "Whoever runs the server can raise the limit."

Screened = Request | Error


@dataclass(frozen=True, slots=True)
class Plan:
    outcomes: list[Planned]
    live_count: int

    def changes(self) -> tuple[Change, ...]:
        """All of them, or the first refusal."""
        for position, outcome in enumerate(self.outcomes):
            if isinstance(outcome, Error):
                outcome.position = position
                raise outcome
        return tuple(outcome for outcome in self.outcomes if isinstance(outcome, Change))


async def screen(requests: Sequence[Request], max_entries: int) -> list[Screened]:
    """Guard each request as it was typed, before any of it goes to Redis, and fold its keys."""
    if not requests:
        raise InvalidInput("There is nothing to change.")
    # No batch can do more than delete a full scope and fill it again.
    if len(requests) > max(2 * max_entries, _ALWAYS_PLANNED):
        raise MemoryFull(
            f"That is {len(requests):,} changes, and a memory holds {max_entries:,} entries. "
            f"Send fewer. {_RAISING_THE_LIMIT}"
        )
    size = sum(map(_guarded_chars, requests))
    clean_sources: set[Source] = set()
    return await compute(
        lambda: [_screened(request, clean_sources) for request in requests],
        size,
        guard.INLINE_CHARS,
    )


async def plan(access: Access, head: Head, scope: Scope, requests: Sequence[Screened]) -> Plan:
    entries = access.resources.store.entries
    valid = [request for request in requests if not isinstance(request, Error)]
    found = await entries.lookup(scope, keys_in(valid), head)
    restores = {
        request: latest.ref.at(revision_to_restore(request, latest))
        for request in valid
        if isinstance(request, Restore) and (latest := found.latest.get(request.key))
    }
    to_restore = dict(zip(restores, await entries.revisions(list(restores.values())), strict=True))
    planner = Planner(access.label(head, scope).name, found.latest, to_restore)

    def work() -> list[Planned]:
        return list(map(_with_stored_text_guarded, requests, planner.plan(requests)))

    stored = (*found.latest.values(), *filter(None, to_restore.values()))
    revived = 0 if all(map(_is_guarded_whole, valid)) else sum(len(e.value) for e in stored)
    size = _REQUEST_CHARS * len(requests) + revived
    return Plan(await compute(work, size, guard.INLINE_CHARS), found.live_count)


def check_unseen(changes: Sequence[Change], requests: Sequence[Screened]) -> None:
    """With no card to say what is wrong with an address, it takes `as_written` to save it."""
    as_written = {r.rename_to or r.key for r in requests if isinstance(r, Save) and r.as_written}
    for change in changes:
        if change.sets_value and change.restores is None and change.key not in as_written:
            faults = find_faults(change.after.value, change.key)
            old = find_faults(change.current.value, change.key) if faults and change.current else ()
            for fault in faults:
                if fault not in old:
                    raise MalformedAddress(
                        f"{fault} Nothing was saved. Fix it, or save it as it is with "
                        "--as-written (`as_written` in a program)."
                    )


def keys_in(requests: Sequence[Screened]) -> list[str]:
    return list({k: None for r in requests if not isinstance(r, Error) for k in keys_named_by(r)})


def guard_revival(change: Change) -> None:
    """Stored text passes today's guard again when it comes back or gets another key."""
    current = change.current
    if change.sets_value or (current and current.key != change.key):
        _guard(change.key, change.after.value)
        guard_remark("note", change.after.note, change.key)


async def check_limits(
    access: Access, head: Head, scope: Scope, changes: Sequence[Change], live_count: int
) -> None:
    growth = sum((c.action is not Action.DELETE) - (c.current is not None) for c in changes)
    if growth > 0 and live_count + growth > access.resources.settings.max_entries:
        raise await _memory_full(access, head, scope, live_count, growth)
    if any(change.after.pinned for change in changes):
        await _check_brief(access, head, scope, changes)
    if overriding := [change for change in changes if _starts_override(change)]:
        await _check_overrides(access, scope, overriding)


def _guarded_chars(request: Request) -> int:
    texts = [*keys_named_by(request), request.reason]
    if isinstance(request, Save):
        texts += (request.value or "", request.note or "", *(s.reference for s in request.sources))
    return _REQUEST_CHARS + sum(map(len, texts))


def _screened(request: Request, clean_sources: set[Source]) -> Screened:
    try:
        if any(len(name) > MAX_NAME_CHARS for name in keys_named_by(request)):
            raise InvalidInput("That key is far too long; the limit is 64 characters.")
        guard_remark("reason", request.reason, request.key if isinstance(request, Save) else None)
        if not isinstance(request, Save):  # never refused for its content
            return replace(request, key=to_key(request.key))
        _guard_save(request, clean_sources)
        return replace(
            request,
            key=to_key(request.key),
            rename_to=None if request.rename_to is None else to_key(request.rename_to),
            link=tuple(replace(link, key=to_key(link.key)) for link in request.link),
            unlink=tuple(map(to_key, request.unlink)),
        )
    except Error as error:
        return error


def guard_remark(what: str, text: str, key: str | None = None) -> None:
    """A note or a reason. The key helps the guard: a note under `db_password` may be one."""
    if len(text) > MAX_REMARK_CHARS:
        raise InvalidInput(
            f"That {what} has {len(text):,} characters and the limit is {MAX_REMARK_CHARS}."
        )
    if text:
        utf8_size(text, f"The {what}")
        _guard(key or what, text)


def _guard_save(request: Save, clean_sources: set[Source]) -> None:
    if request.value is not None:
        check_value(request.value)
        _guard(request.key, request.value)
    guard_remark("note", request.note or "", request.key)
    if request.rename_to:
        _guard(request.rename_to, "")
    for source in set(request.sources) - clean_sources:
        if utf8_size(source.reference, "A source") > MAX_SOURCE_BYTES:
            raise InvalidInput(f"A source is at most {MAX_SOURCE_BYTES:,} bytes.")
        _guard("source", source.reference)
        guard_remark("author's name", source.author.name if source.author else "")
        clean_sources.add(source)


def _is_guarded_whole(request: Screened) -> bool:
    return isinstance(request, Save) and bool(request.value) and not request.rename_to


def _with_stored_text_guarded(request: Screened, outcome: Planned) -> Planned:
    if isinstance(outcome, Change) and not _is_guarded_whole(request):
        try:
            guard_revival(outcome)
        except GuardRefusal as refusal:
            return refusal
    return outcome


def _guard(key: str, value: str) -> None:
    try:
        guard.check(key, value)
    except GuardRefusal as refusal:
        record("refusal", code=refusal.code)
        raise


async def _memory_full(
    access: Access, head: Head, scope: Scope, live_count: int, growth: int
) -> MemoryFull:
    view = await load_view(access, head, scope)
    candidates = (await review_of(view, access)).prune_candidates[:5]
    record("refusal", code=MemoryFull.code)
    refusal = MemoryFull(
        f"There is no room in {view.where.name}: it holds {live_count:,} of {view.max_entries:,} "
        f"entries, and this would make {live_count + growth:,}. Delete or update an entry."
        + (f" Worth a look first: {', '.join(candidates)}." if candidates else "")
        + f" {_ASKING_FOR_ROOM if access.actor.door is Door.SLACK else _RAISING_THE_LIMIT}"
    )
    refusal.scope = scope
    return refusal


async def _check_brief(access: Access, head: Head, scope: Scope, changes: Sequence[Change]) -> None:
    view = await load_view(access, head, scope)
    changed = {change.entry_id for change in changes}
    before = _brief_size(view.entries)
    after = _brief_size([entry for entry in view.entries if entry.id not in changed])
    after += _brief_size([c.after for c in changes if c.action is not Action.DELETE])
    if after > max(MAX_BRIEF_CHARS, before):
        raise BriefFull(
            f"The pinned entries of {view.where.name} would take {after:,} characters and the "
            f"limit is {MAX_BRIEF_CHARS:,}. Unpin or shorten one."
        )


def _brief_size(contents: Sequence[Content]) -> int:
    return sum(len(content.key) + len(content.value) for content in contents if content.pinned)


def _starts_override(change: Change) -> bool:
    overrode = change.current is not None and change.current.overrides_org
    return change.action is not Action.DELETE and change.after.overrides_org and not overrode


async def _check_overrides(access: Access, scope: Scope, changes: Sequence[Change]) -> None:
    if scope.kind is not ScopeKind.PROJECT:
        raise InvalidInput("Only a project's entry can override the org's.")
    found = await access.resources.store.entries.lookup(ORG, [change.key for change in changes])
    for entry in found.latest.values():
        if entry.protected and not entry.deleted:
            raise Forbidden(f"{entry.key} is protected in org memory, so no project overrides it.")


class Draft(NamedTuple):
    head: Head  # what it rests on
    proposal: Proposal


async def enter_to_write(
    access: Access, scope: Scope, origin: Scope | None, keys: Sequence[str] = ()
) -> Head:
    head = await access.enter(scope, origin, keys=keys)
    access.check_flow(head, origin, scope)
    access.check_flow(head, access.place.project, scope)
    await access.check_may_propose(head, scope)
    return head


async def draft(
    access: Access,
    requests: Sequence[Screened],
    scope: Scope,
    origin: Scope | None,
    may_overflow: bool = False,
    question_id: str | None = None,
) -> Draft | Unchanged:
    head = await enter_to_write(access, scope, origin, keys_in(requests))
    if origin and origin != scope and head.states[origin].settings.closed_to is not None:
        requests = [_without_slack_sources(request) for request in requests]
    requests = [_with_sources_signed(request, access.actor.id) for request in requests]
    if any(isinstance(request, Save) and request.bears_on_evidence for request in requests):
        from orgmem.memory.citations import with_citations  # it loads an HTTP client

        requests = [await with_citations(access, head, scope, request) for request in requests]
    planned = await plan(access, head, scope, requests)
    changes = planned.changes()
    if not changes:
        return unchanged(access, head, scope, requests)
    if not may_overflow:  # confirming checks the limits in any case
        await check_limits(access, head, scope, changes, planned.live_count)
    proposal = Proposal(
        id=new_id(),
        scope=scope,
        origin=origin,
        proposer=access.actor,
        changes=changes,
        question_id=question_id,
        created_at=access.resources.clock(),
    )
    return Draft(head, proposal)


def unchanged(access: Access, head: Head, scope: Scope, requests: Sequence[Screened]) -> Unchanged:
    keys = (request.key for request in requests if not isinstance(request, Error))
    return Unchanged(access.label(head, scope), tuple(dict.fromkeys(keys)))


def _with_sources_signed(request: Screened, person_id: str) -> Screened:
    """A link into a direct message is shown only to whoever added it."""
    if not isinstance(request, Save) or not any(s.channel_id for s in request.sources):
        return request
    signed = (
        s.model_copy(update={"added_by": person_id}) if s.channel_id and not s.added_by else s
        for s in request.sources
    )
    return replace(request, sources=tuple(signed))


def _without_slack_sources(request: Screened) -> Screened:
    """A link into a private channel stays behind. That an outsider wrote the value does not."""
    if not isinstance(request, Save):
        return request
    kept = [source for source in request.sources if source.kind is not SourceKind.SLACK]
    kept += (
        Source(kind=source.kind, reference="a private conversation", author=source.author)
        for source in request.sources
        if source.kind is SourceKind.SLACK and source.author and source.author.outside_role
    )
    return replace(request, sources=tuple(kept))
