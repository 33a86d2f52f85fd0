"""Asks the model for contradictions, vague or risky rules, and what looks out of date."""

import asyncio
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field

from orgmem.assistant.checks.amounts import mark_unsourced
from orgmem.assistant.checks.identifiers import Stored
from orgmem.assistant.checks.provenance import Provenance
from orgmem.assistant.model import allowance
from orgmem.assistant.model.messages import Call, Completion, Message, Prompt, phrase, tool
from orgmem.assistant.model.path import ModelPath
from orgmem.domain.assessments import Assessment, Cited, Concern, Risk
from orgmem.domain.entries import Entry
from orgmem.domain.errors import Forbidden, ModelFailed
from orgmem.domain.keys import fold_key
from orgmem.domain.snapshots import ScopeView
from orgmem.memory.session import Session
from orgmem.prompting import prompt
from orgmem.recall.context import Context

MAX_FINDINGS = 20
MAX_EXPLANATION_CHARS = 1_000


class _Finding(BaseModel):
    kind: Concern
    keys: list[str]
    explanation: str = Field(pattern=r"\S")


class _Report(BaseModel):
    findings: list[_Finding]


async def assess(session: Session, views: Sequence[ScopeView]) -> Assessment:
    """Of views that this session has read. A failure is raised, and never looks like a result."""
    if not session.settings.model:
        return Assessment(status="not_configured")
    is_allowed_here = (await session.read.allowed()).model
    if not is_allowed_here or not all(view.snapshot.settings.allows_model for view in views):
        raise Forbidden("This project does not allow model calls, so it cannot be assessed.")
    if kept := await session.assessments.find(views):
        return kept.model_copy(update={"reused": True})
    context = await session.read.context("", views)
    reported = await _ask(session, context) if context.entries else []
    provenance = Provenance(await Stored.of(views))
    checked = [await asyncio.to_thread(_checked, f, context.entries, provenance) for f in reported]
    risks = list(filter(None, checked))
    if reported and not risks:
        raise ModelFailed("The model's assessment cited no entry that it was shown. Try again.")
    assessment = Assessment(
        status="assessed",
        findings=tuple(risks),
        covered=tuple(map(_cited, context.entries)),
        not_covered=tuple(_not_in(context.entries, views)),
        damaged=tuple(key for view in views for key in view.snapshot.unreadable),
        discarded=len(reported) - len(risks),
        model=session.settings.model,
        at=session.clock(),
    )
    await session.assessments.keep(views, assessment)
    return assessment


async def _ask(session: Session, context: Context) -> list[_Finding]:
    await allowance.count_turn(session)
    await allowance.count_call(session)
    today = session.clock().date()
    instructions = prompt("assessment", limit=MAX_FINDINGS, memory=context.text, today=today)
    asked = Prompt(instructions, (tool("report"),), (Message("user", phrase("assess")),))
    path = ModelPath(session.settings)
    try:
        completion = await (await path.connected()).complete(asked)
    finally:
        await path.close()
    reports = [call.parse(_Report) for call in _reports_in(completion)]
    if completion.cut_off or not all(reports):
        raise ModelFailed("The model's assessment made no sense, so there is none. Try again.")
    return [finding for report in reports if report for finding in report.findings]


def _reports_in(completion: Completion) -> list[Call]:
    """Small models write the call's arguments out as their answer."""
    written = completion.text.strip("`").removeprefix("json") or "nothing"
    return [c for c in completion.calls if c.name == "report"] or [Call("", "report", written)]


def _checked(finding: _Finding, shown: Sequence[Entry], provenance: Provenance) -> Risk | None:
    keys = set(map(fold_key, finding.keys))
    entries = [entry for entry in shown if entry.key in keys]
    if not keys or keys != {entry.key for entry in entries}:
        return None
    words = provenance.redact(provenance.check_reply(finding.explanation).text)
    words = mark_unsourced(words, (f"{e.value}\n{e.note}".strip() for e in shown), ())
    explanation = " ".join(words.split())
    if len(explanation) > MAX_EXPLANATION_CHARS:
        explanation = explanation[:MAX_EXPLANATION_CHARS].rpartition(" ")[0] + "…"
    return Risk(kind=finding.kind, entries=tuple(map(_cited, entries)), explanation=explanation)


def _not_in(covered: Sequence[Entry], views: Sequence[ScopeView]) -> Iterator[Cited]:
    ids = {entry.id for entry in covered}
    return (_cited(entry) for view in views for entry in view.entries if entry.id not in ids)


def _cited(entry: Entry) -> Cited:
    return Cited(scope=entry.scope, key=entry.key, revision=entry.revision)
