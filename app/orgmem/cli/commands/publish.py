"""Copies an entry from this machine's memory to a server."""

import json
from contextlib import suppress
from hashlib import sha256
from typing import Annotated

from cyclopts import Parameter

from orgmem.api.results import AgentMemory, ProposalStatus, State
from orgmem.cli import json_output
from orgmem.cli.confirmation import report_status
from orgmem.cli.drawing import quoted
from orgmem.cli.options import HERE, AsJson, Key, Machine, Name, Where
from orgmem.cli.terminal import UsageError, bold, dim, key_style, show
from orgmem.domain.errors import Error, Misconfigured, NotStored, RevisionConflict
from orgmem.domain.requests import Save
from orgmem.domain.scopes import ORG, ScopeKind
from orgmem.views.words import dotted


async def publish(
    key: Key,
    /,
    *,
    dry_run: bool = False,
    given_hash: Annotated[str | None, Parameter(name="--hash", metavar="HASH")] = None,
    from_project: Name = None,
    where: Where = HERE,
    as_json: AsJson = False,
) -> int:
    """It proposes the key, value, note, kind and review date, and never overwrites.

    --profile, --project and --personal say where it goes, and the hash covers that too.

    $ orgmem publish main_chain --dry-run
    $ orgmem publish main_chain --hash HASH

    Args:
        dry_run: Show the payload and its hash, and send nothing.
        given_hash: The hash that --dry-run showed.
        from_project: Take it from this local project, not the org.
    """
    if dry_run == (given_hash is not None):
        raise UsageError("Run it with --dry-run first, and then with the --hash that it shows.")
    if (server := where.target.server) is None:
        raise Misconfigured("There is no server to publish to. Log in, or choose a --profile.")
    copy = await _copy_of(key, from_project, where)
    payload = {
        "server": server.url,
        "scope": where.scope_kind,
        "project": where.target.project_name if where.scope_kind is ScopeKind.PROJECT else None,
        "key": copy.key,
        "value": copy.value,
        "kind": copy.kind,
        "review_on": copy.review_on and str(copy.review_on),
        **({"note": copy.note} if copy.note else {}),
    }
    digest = sha256(json.dumps(payload).encode()).hexdigest()
    if given_hash is None:
        _show_payload(payload, digest, as_json)
        return 0
    if given_hash.strip().lower() != digest:
        raise RevisionConflict(
            "That hash is not of this entry and destination as they are now, so nothing was sent. "
            "Look again with --dry-run."
        )
    async with where.target.memory() as memory:
        return report_status(await _send(memory, copy, where.scope_kind), as_json)


async def _copy_of(key: str, project: str | None, machine: Machine) -> Save:
    async with machine.operator(project) as session:
        entry = await session.read.get(key, session.place.project or ORG)
        # What could not be saved to the org from here, as from an isolated project, stays here.
        [verdict] = await session.write.check([Save(entry.key, entry.value)], ORG)
    if isinstance(verdict, Error):
        raise verdict
    return Save(
        entry.key,
        entry.value,
        entry.kind,
        review_on=entry.review_on,
        expect_revision=0,
        note=entry.note or None,
    )


async def _send(memory: AgentMemory, copy: Save, scope: ScopeKind) -> ProposalStatus:
    with suppress(NotStored):
        findings = await memory.get(copy.key, scope)
        [(place, match)] = findings.best_first
        if match.entry.value != copy.value:
            raise RevisionConflict(
                f"{copy.key} has another value in {place.name} on the server, and publishing "
                "never overwrites. To change it, use orgmem set."
            )
        message = f"Already published: {place.name} has this value as {copy.key}."
        return ProposalStatus(
            org=findings.org, status=State.UNCHANGED, message=message, where=place
        )
    return await memory.propose([copy], scope)


def _show_payload(payload: json_output.Json, digest: str, as_json: bool) -> None:
    if as_json:
        json_output.show_json({"payload": payload, "hash": digest})
        return
    place = f"project {payload['project']}" if payload["project"] else f"{payload['scope']} memory"
    review = payload["review_on"] and f"review on {payload['review_on']}"
    show(
        bold(f"This would be proposed to {place} at {payload['server']}"),
        (key_style(payload["key"]), dim(f"  {dotted(payload['kind'], review)}")),
        *quoted(payload["value"]),
        *([f"Note: {payload['note']}"] if "note" in payload else []),
        "",
        f"Nothing was sent. To publish it, replace --dry-run with --hash {digest}",
    )
