"""Results cut down to what a model needs. A value is whole or absent, never shortened."""

from typing import Any

from orgmem.api.phrases import phrase
from orgmem.api.results import (
    Briefing,
    Findings,
    Listing,
    Match,
    Ownership,
    Page,
    ProposalStatus,
    ScopeResult,
    Survey,
)
from orgmem.domain.damage import left_out
from orgmem.domain.entries import Entry, Kind, Stamp
from orgmem.domain.scopes import ScopeLabel
from orgmem.domain.whois import Holder, Verdict

Digest = dict[str, Any]

_LISTED_CHARS = 200


def findings(found: Findings) -> Digest:
    scopes = [
        _scope(scope) | ({"entries": list(map(_match, scope.matches))} if scope.where else {})
        for scope in found.scopes
    ]
    return {"org": found.org, "note": phrase("information"), "scopes": scopes, **_remarks(found)}


def briefing(brief: Briefing) -> Digest:
    scopes = list(map(_scope, brief.scopes))
    return {"org": brief.org, "scopes": scopes, "context": brief.text, **_remarks(brief)}


def listing(page: Listing) -> Digest:
    entries = [
        _present(
            key=entry.key,
            kind=_kind(entry),
            note=entry.note,
            evidence=_evidence(entry),
            **_value_or_size(entry),
        )
        for entry in page.entries
    ]
    return {
        "org": page.org,
        "note": phrase("information"),
        **_where(page.where),
        "usage": page.usage,
        "entries": entries,
        **_present(cursor=page.next_cursor, damage=page.unreadable and left_out(page.unreadable)),
    }


def history(page: Page) -> Digest:
    revisions = [
        _present(action=entry.stamp.action, **_entry(entry, entry.stamp), reason=entry.reason)
        for entry in page.entries
    ]
    earlier = _present(earlier_revisions=page.entries[-1].revision - 1)
    return {"org": page.org, "history": {**_where(page.where), "revisions": revisions, **earlier}}


def ownership(found: Ownership) -> Digest:
    is_doubted = found.verdict is Verdict.KNOWN and found.warnings
    return {
        "org": found.org,
        "verdict": found.verdict,
        "keys": list(found.keys),
        "message": phrase("whois_doubted" if is_doubted else f"whois_{found.verdict}"),
        **_present(
            warnings=list(found.warnings),
            problem=found.problem,
            difference=found.difference,
            entries=list(map(_holder, found.holders)),
        ),
    }


def _holder(holder: Holder) -> Digest:
    entry, ended = holder.entry, holder.ended
    retired = ended and _present(by=ended.stamp.who, on=_day(ended.stamp), reason=ended.reason)
    return _present(
        scope=entry.scope.kind,
        key=(ended or entry).key,
        address=holder.address,
        note=entry.note,
        retired=retired,
    )


def _day(stamp: Stamp) -> str:
    return stamp.at.date().isoformat()


def proposal(status: ProposalStatus) -> Digest:
    return _present(
        status=status.status,
        message=status.message,
        org=status.org,
        **_where(status.where),
        readers=status.where.readers,
        id=status.id,
        link=status.link,
        changes=[change.model_dump() for change in status.changes],
        warnings=list(status.warnings),
    )


def _remarks(survey: Survey) -> Digest:
    remarks, found = _present(notice=survey.notice), survey.assessment
    if found:
        details = ("findings", "covered", "not_covered") if found.status == "assessed" else ()
        remarks["assessment"] = {
            "summary": found.summary,
            **found.model_dump(mode="json", include={"status", *details}),
        }
    return remarks


def _where(where: ScopeLabel) -> Digest:
    return _present(
        scope=where.scope.kind, name=where.name, standing_approval=where.standing_approval
    )


def _scope(scope: ScopeResult) -> Digest:
    where = _where(scope.where) if scope.where else {"scope": scope.kind}
    damage = scope.unreadable and left_out(scope.unreadable)
    return where | _present(
        status=scope.status, reason=scope.reason, usage=scope.usage, damage=damage
    )


def _match(match: Match) -> Digest:
    entry, notes = match.entry, [match.entry.note]
    if match.review_due:
        notes.append(phrase("review_due", date=entry.review_on))
    if match.conflict:
        notes.append(phrase(f"conflict_{match.conflict}"))
    links: dict[str, list[str]] = {}
    for link in match.related:
        links.setdefault(link.relation, []).append(link.key)
    sources = [source.reference for source in entry.sources]
    return (
        _entry(entry, entry.value_stamp)
        | links
        | _present(
            sources=sources, note=" ".join(filter(None, notes)), warnings=list(match.warnings)
        )
    )


def _entry(entry: Entry, stamp: Stamp) -> Digest:
    return _present(
        key=entry.key,
        value=entry.value,
        note=entry.note,
        kind=_kind(entry),
        protected=entry.protected,
        evidence=_evidence(entry),
        revision=entry.revision,
        by=stamp.who,
        on=_day(stamp),
    )


def _evidence(entry: Entry) -> list[str]:
    return [source.citation.summary for source in entry.sources if source.citation]


def _kind(entry: Entry) -> Kind | None:
    return None if entry.kind is Kind.FACT else entry.kind


def _value_or_size(entry: Entry) -> Digest:
    size = len(entry.value)
    return {"value": entry.value} if size <= _LISTED_CHARS else {"characters": size}


def _present(**fields: object) -> Digest:
    return {name: value for name, value in fields.items() if value}
