"""Carries a command's request to memory: decided here by the operator, or proposed to a server."""

from orgmem import guard
from orgmem.api.results import ProposalStatus, State
from orgmem.cli import records
from orgmem.cli.deciding import decide
from orgmem.cli.drawing.cards import draw_warning
from orgmem.cli.drawing.layout import quoted
from orgmem.cli.keyboard import check_can_confirm, require_yes
from orgmem.cli.options import Consent
from orgmem.cli.targets import Where
from orgmem.cli.terminal import UsageError, dim, green, key_style, marked, show, tell
from orgmem.domain.keys import to_key
from orgmem.domain.requests import Delete, Request, Restore, Save


async def change(request: Request, where: Where, consent: Consent) -> int:
    check_can_confirm(consent.yes)
    if where.server and not isinstance(request, Restore):
        return await _propose_to_server(request, where, consent)
    starts_an_entry = isinstance(request, Save) and request.value is not None
    async with where.as_operator(create=starts_an_entry) as (session, scope):
        return await decide(session, lambda: session.write.propose([request], scope), consent)


def report_status(status: ProposalStatus, as_json: bool) -> int:
    """What a server made of a proposal."""
    tell(*(line for warning in status.warnings for line in draw_warning(warning)))
    if as_json:
        records.show_json(status.model_dump(mode="json"))
    else:
        mark = green("✓") if status.status is State.SAVED else dim("○")
        show(*marked(mark, status.message))
    return 1 if status.status is State.CANCELLED else 0


async def _propose_to_server(request: Save | Delete, where: Where, consent: Consent) -> int:
    if consent.override_protection:
        raise UsageError("Only the operator, at the server, can override protection.")
    if not consent.yes:
        value = request.value if isinstance(request, Save) else None
        if value is not None:
            guard.check(request.key, value)  # before it is shown; the server checks it again
            tell(key_style(to_key(request.key)), *quoted(value))
        await require_yes(f"Propose this to {where.scope_kind} memory at {where.profile_name}?")
    async with where.memory() as memory:
        return report_status(await memory.propose([request], where.scope_kind), consent.as_json)
