"""Agents: their tokens, and the consent that lets one sign in with none."""

from contextlib import suppress

from pydantic import ValidationError
from starlette.datastructures import ImmutableMultiDict
from starlette.responses import Response
from yarl import URL

from orgmem.domain.errors import InvalidInput, NotStored
from orgmem.memory.tokens import DEFAULT_DAYS, MAX_DAYS, MAX_LABEL_CHARS, IssuedToken
from orgmem.server.backend import MCP
from orgmem.server.console.visit import Visit
from orgmem.server.oauth import INVALID_REQUEST, PROPOSE, Asked
from orgmem.views.settings import token_item


async def tokens(visit: Visit, issued: IssuedToken | None = None) -> Response:
    backend = visit.site.backend
    return await visit.page(
        "agents",
        items=list(map(token_item, reversed(await visit.session.tokens.list()))),
        issued=issued,
        reach=await _reach(visit),
        address=backend.address + MCP,
        offers_oauth=backend.offers_oauth,
        may_make_service=(await visit.session.admin.permissions()).administer,
        limits={"days": DEFAULT_DAYS, "max_days": MAX_DAYS, "name": MAX_LABEL_CHARS},
    )


async def issue(visit: Visit) -> Response:
    access = visit.text("access")
    issued = await visit.session.tokens.issue(
        visit.text("name").strip(),
        can_propose=access == PROPOSE,
        days=visit.number("days", DEFAULT_DAYS),
        service=access == "service",
    )
    visit.form = ImmutableMultiDict()  # the next token starts from the defaults
    visit.led_to = visit.url("/agents")  # a reload must neither show it again nor make another
    return await tokens(visit, issued)


async def consent(visit: Visit) -> Response:
    asked = _asked(visit)
    client, redirect = await visit.site.oauth.checked(asked)
    projects, chosen = await visit.session.projects.visible(), ""
    with suppress(NotStored, InvalidInput):
        if wanted := URL(asked.resource or "").query.get("project"):
            chosen = await visit.session.projects.named(wanted)
    response = await visit.page(
        "consent",
        client=client,
        publisher=URL(client.id).host if client.id.startswith("https://") else None,
        redirect=redirect,
        asked=asked,
        reach=await _reach(visit),
        wanted_project=chosen,
        projects=[("", "Any that you can see"), *((p.scope, f"Only {p.name}") for p in projects)],
        days=DEFAULT_DAYS,
    )
    # A form's redirect counts as its target, and a policy cannot name an IPv6 address.
    response.headers["Content-Security-Policy"] += f" {redirect.scheme}:"
    del response.headers["Cross-Origin-Opener-Policy"]  # clients that open a pop-up listen to it
    return response


async def decide(visit: Visit) -> Response:
    asked, oauth, session = _asked(visit), visit.site.oauth, visit.session
    if visit.form.get("answer") != "allow":
        return visit.redirect(await oauth.deny(asked))
    named = visit.form.get("project")
    project = await session.projects.named(named) if named else None
    can_propose = visit.form.get("access") == PROPOSE
    return visit.redirect(await oauth.allow(asked, session.actor, project, can_propose=can_propose))


async def _reach(visit: Visit) -> str:
    """What this person's agent will be let into."""
    if visit.session.actor.is_at_server:
        return "It reads org memory, and neither projects nor your personal memory."
    has_personal = (await visit.session.admin.permissions()).settings.personal_memory
    personal = ", and your personal memory" if has_personal else ""
    return f"It reads org memory, those of your projects that allow agents{personal}."


def _asked(visit: Visit) -> Asked:
    try:
        return Asked.model_validate(dict(visit.query))
    except ValidationError:
        raise InvalidInput(INVALID_REQUEST) from None
