"""Settings, agents' tokens, and the consent that lets an agent sign in with none."""

from contextlib import suppress

from pydantic import ValidationError
from starlette.datastructures import ImmutableMultiDict
from starlette.responses import Response
from yarl import URL

from orgmem.domain.errors import InvalidInput, NotStored
from orgmem.memory.tokens import DEFAULT_DAYS, MAX_DAYS, MAX_LABEL_CHARS, IssuedToken
from orgmem.server.backend import MCP
from orgmem.server.console.visit import Visit
from orgmem.server.oauth import INVALID_REQUEST, PROPOSE, Asked, Provider
from orgmem.views import tokens as views
from orgmem.views.settings import ON, SETTINGS_FOOTER, SettingId, configure, settings_of


async def settings(visit: Visit) -> Response:
    shown = settings_of(visit.where, await visit.session.admin.permissions(visit.scope))
    names = await visit.session.people.names([id_ for s in shown for id_ in s.people or ()])
    return await visit.page("settings", settings=shown, names=names, footer=SETTINGS_FOOTER)


async def change_setting(visit: Visit) -> Response:
    setting, choice = visit.choice("setting", list(SettingId)), visit.text("choice")
    if "person" in visit.form:
        choice = f"{ON} {(await visit.session.people.named(visit.text('person'))).id}"
    if "name" in visit.form:
        choice = f"{ON} {visit.text('name').strip()}"
    await configure(visit.session.admin, visit.scope, setting, choice)
    return visit.redirect(f"{visit.url('/settings')}#{setting}")


async def tokens(visit: Visit, issued: IssuedToken | None = None) -> Response:
    return await visit.page(
        "agents",
        views=views,
        items=await views.token_items(visit.session),
        kinds=await views.token_kinds(visit.session),
        issued=issued,
        address=visit.backend.address + MCP,
        limits={"days": DEFAULT_DAYS, "max_days": MAX_DAYS, "name": MAX_LABEL_CHARS},
    )


async def issue(visit: Visit) -> Response:
    days = visit.number("days", DEFAULT_DAYS)
    issued = await views.issue(visit.session, visit.text("access"), visit.text("name"), days)
    visit.form = ImmutableMultiDict()  # the next token starts from the defaults
    visit.led_to = visit.url("/agents")  # a reload must neither show it again nor make another
    return await tokens(visit, issued)


async def consent(visit: Visit) -> Response:
    asked = _asked(visit)
    client, redirect = await Provider(visit.backend).checked(asked)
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
        kinds=await views.token_kinds(visit.session),
        wanted_project=chosen,
        projects=[("", "Any that you can see"), *((p.scope, f"Only {p.name}") for p in projects)],
        days=DEFAULT_DAYS,
    )
    # A form's redirect counts as its target, and a policy cannot name an IPv6 address.
    response.headers["Content-Security-Policy"] += f" {redirect.scheme}:"
    del response.headers["Cross-Origin-Opener-Policy"]  # clients that open a pop-up listen to it
    return response


async def decide(visit: Visit) -> Response:
    asked, oauth, session = _asked(visit), Provider(visit.backend), visit.session
    if visit.form.get("answer") != "allow":
        return visit.redirect(await oauth.deny(asked))
    named = visit.form.get("project")
    project = await session.projects.named(named) if named else None
    can_propose = visit.form.get("access") == PROPOSE
    return visit.redirect(await oauth.allow(asked, session.actor, project, can_propose=can_propose))


def _asked(visit: Visit) -> Asked:
    try:
        return Asked.model_validate(dict(visit.query))
    except ValidationError:
        raise InvalidInput(INVALID_REQUEST) from None
