"""Every page of the console, and what each request passes on its way to one."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from yarl import URL

from orgmem.domain.errors import Error, Forbidden, InvalidInput, Unauthorized
from orgmem.domain.people import Door
from orgmem.domain.tokens import digest_of
from orgmem.intake import MAX_FILE_BYTES
from orgmem.memory.console import CONSOLE
from orgmem.server.admission import MAX_BODY_BYTES, read_body, replayed
from orgmem.server.backend import Backend
from orgmem.server.console import admin, audit, entries, files, proposals, sign_in
from orgmem.server.console.visit import SESSION_COOKIE, Visit
from orgmem.server.failures import NoSuchPath, report, status_for

Handler = Callable[[Visit], Awaitable[Response]]

_OTHER_SITES = ("cross-site", "same-site")
_MAX_FIELDS = 20_000
_MAX_IMPORT_BYTES = 4 * MAX_FILE_BYTES  # a file's rows come back escaped twice
_REPEAT_SECONDS = 3_600
_WAIT_SECONDS = 30


@dataclass(frozen=True, slots=True)
class _Page:
    """A refused form is shown again by `get`, with what was typed."""

    path: str
    get: Handler | None = None
    post: Handler | None = None
    if_refused: Handler | None = None  # for a `get` whose filters were refused
    is_open: bool = False  # to someone who is not signed in
    max_bytes: int = MAX_BODY_BYTES


_PAGES = (
    _Page("", entries.memory),
    _Page("/", entries.memory),
    _Page("/projects", entries.projects),
    _Page("/add", entries.add_form, entries.add),
    _Page("/entries/{key}", entries.entry),
    _Page("/entries/{key}/compare", entries.compare),
    _Page("/entries/{key}/edit", entries.edit_form, entries.edit),
    _Page("/entries/{key}/rename", entries.small_form, entries.rename),
    _Page("/entries/{key}/link", entries.small_form, entries.link),
    _Page("/entries/{key}/hand-over", entries.small_form, entries.hand_over),
    _Page("/entries/{key}/purge", entries.purge_question),
    _Page("/revisions/{id}/{revision:int}", entries.revision),
    _Page("/press", post=proposals.press_button),
    _Page("/pending", proposals.pending),
    _Page("/pending/{id}", proposals.card),
    _Page("/pending/{id}/edit", proposals.edit_form, proposals.edit, max_bytes=_MAX_IMPORT_BYTES),
    _Page("/audit", audit.log, if_refused=audit.filters_alone),
    _Page("/audit.csv", audit.log_as_csv),
    _Page("/audit/as-of", audit.as_of),
    _Page("/review", audit.review, audit.assess_scope),
    _Page("/import", files.import_form, files.preview, max_bytes=_MAX_IMPORT_BYTES),
    _Page("/import/confirm", post=files.confirm, max_bytes=_MAX_IMPORT_BYTES),
    _Page("/export", files.export_form),
    _Page("/export/file", files.download, if_refused=files.export_form),
    _Page("/agents", admin.tokens, admin.issue),
    _Page("/connect", admin.consent, admin.decide),
    _Page("/settings", admin.settings, admin.change_setting),
    _Page("/sign-in", sign_in.invitation, sign_in.redeem, is_open=True),
    _Page("/sign-out", post=sign_in.sign_out, is_open=True),
)


class _Static(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "max-age=300"  # they hold nothing of anyone's
        return response


def console_routes(backend: Backend) -> Iterator[BaseRoute]:
    def route(page: _Page) -> Route:
        async def endpoint(request: Request) -> Response:
            return await _answer(Visit(backend, request), page)

        methods = [name for name, use in (("GET", page.get), ("POST", page.post)) if use]
        return Route(CONSOLE + page.path, endpoint, methods=methods, include_in_schema=False)

    yield Mount(f"{CONSOLE}/static", _Static(packages=[(__package__, "static")]))
    yield from map(route, _PAGES)
    yield route(_Page("/{rest:path}", _no_such_page))


async def _answer(visit: Visit, page: _Page) -> Response:
    is_post = visit.request.method == "POST"
    try:
        _check_host(visit)
        if is_post:
            _check_origin(visit)
        try:
            if not page.is_open:
                await visit.sign_in()
        finally:  # what was typed is kept for someone whose sign-in has ended, too
            if is_post:
                await _read_form(visit, page)
        handler = page.post if is_post else page.get
        assert handler, "the route takes no other method"
        is_marked = visit.is_signed_in and "once" in visit.form
        return await (_once(visit, handler) if is_marked else handler(visit))
    except Exception as error:  # noqa: BLE001
        visit.problem, visit.status = report(error, Door.CONSOLE), status_for(error)
        await visit.keep_typed(error)
        if isinstance(error, Unauthorized):
            return await sign_in.how_to(visit, can_resume=not page.is_open)
        if visit.is_signed_in and (form := page.get if is_post else page.if_refused):
            with suppress(Error):
                return await form(visit)
        return await visit.page("problem")


def _check_host(visit: Visit) -> None:
    """Another site can point a name of its own at this server, but never a bare address."""
    with suppress(ValueError):
        host = URL(f"//{visit.request.headers.get('host', '')}").host or ""
        if host in ("localhost", URL(visit.backend.address).host) or ip_address(host):
            return
    raise Forbidden("The console is not served under this name. Set ORGMEM_PUBLIC_URL to use it.")


def _check_origin(visit: Visit) -> None:
    """Every browser sends one of these headers with a form, and no page can forge them."""
    headers = visit.request.headers
    own = (None, *visit.backend.origins, f"{visit.request.url.scheme}://{headers['host']}")
    if headers.get("origin") not in own or headers.get("sec-fetch-site") in _OTHER_SITES:
        raise Forbidden("That form was sent from another site, so nothing was changed.")


async def _read_form(visit: Visit, page: _Page) -> None:
    request, limit = visit.request, page.max_bytes if visit.is_signed_in else MAX_BODY_BYTES
    visit.body = await read_body(request, limit)
    again = Request(request.scope, replayed(visit.body, request.receive))
    try:
        await visit.read_form(again, _MAX_FIELDS, limit)
    except HTTPException:
        raise InvalidInput(f"That form is damaged, or has over {_MAX_FIELDS:,} fields.") from None


async def _once(visit: Visit, handler: Handler) -> Response:
    """A form that is sent twice leads to where it led the first time."""
    scratch, request = visit.session.scratch, visit.request
    sent = f"{request.cookies[SESSION_COOKIE]} {request.url} {visit.body.decode('latin-1')}"
    mark = f"console:form:{digest_of(sent)}"
    while not await scratch.claim(mark, _WAIT_SECONDS):  # noqa: ASYNC110 (any process may hold it)
        await asyncio.sleep(0.05)
    try:
        if location := await scratch.get(f"{mark}:led"):
            return visit.redirect(location)
        response = await handler(visit)
        if visit.led_to:
            await scratch.put(f"{mark}:led", visit.led_to, _REPEAT_SECONDS)
        return response
    finally:
        await scratch.release(mark)


async def _no_such_page(_: Visit) -> Response:
    raise NoSuchPath("There is no such page.")
