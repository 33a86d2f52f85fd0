"""A memory's settings."""

from starlette.responses import Response

from orgmem.server.console.visit import Visit
from orgmem.views.settings import ON, SETTINGS_FOOTER, SettingId, configure, settings_of


async def show(visit: Visit) -> Response:
    settings = settings_of(visit.where, await visit.session.admin.permissions(visit.scope))
    names = await visit.session.people.names([id_ for s in settings for id_ in s.people or ()])
    return await visit.page("settings", settings=settings, names=names, footer=SETTINGS_FOOTER)


async def change(visit: Visit) -> Response:
    setting, choice = visit.choice("setting", list(SettingId)), visit.text("choice")
    if "person" in visit.form:
        choice = f"{ON} {(await visit.session.people.named(visit.text('person'))).id}"
    if "name" in visit.form:
        choice = f"{ON} {visit.text('name').strip()}"
    await configure(visit.session.admin, visit.scope, setting, choice)
    return visit.redirect(f"{visit.url('/settings')}#{setting}")
