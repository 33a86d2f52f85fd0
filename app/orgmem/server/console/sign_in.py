"""Signing in by a one-time link, and out again."""

from urllib.parse import quote, unquote

from starlette.responses import Response

from orgmem.memory.console import CONSOLE, SESSION_LIFETIME
from orgmem.server.console.visit import SESSION_COOKIE, Visit

_RETURN_COOKIE = "orgmem_return"
_RETURN_SECONDS = 15 * 60
_MAX_RETURN_CHARS = 2_000


async def invitation(visit: Visit) -> Response:
    """Spends nothing, because links get crawled: only the page's button signs in."""
    code = visit.text("code")
    return await visit.page("sign_in", actor=await visit.sign_ins.invited(code), code=code)


async def redeem(visit: Visit) -> Response:
    await visit.backend.check_workspace()
    secret = await visit.sign_ins.redeem(visit.form.get("code", ""))
    wanted = unquote(visit.request.cookies.get(_RETURN_COOKIE, ""))
    response = visit.redirect(visit.root + (wanted if wanted.startswith(("/", "?")) else ""))
    visit.set_cookie(response, SESSION_COOKIE, secret, int(SESSION_LIFETIME.total_seconds()))
    visit.set_cookie(response, _RETURN_COOKIE, "", 0)
    return response


async def sign_out(visit: Visit) -> Response:
    await visit.sign_ins.sign_out(visit.request.cookies.get(SESSION_COOKIE, ""))
    response = await visit.page("signed_out", can_resume=False)
    visit.set_cookie(response, SESSION_COOKIE, "", 0)
    return response


async def how_to(visit: Visit, *, can_resume: bool) -> Response:
    """Says how to sign in. The link then leads on to the page that was wanted."""
    response = await visit.page("signed_out", can_resume=can_resume)
    url = visit.request.url.remove_query_params(("q", "key", "person"))  # nobody has guarded them
    wanted = url.path.removeprefix(CONSOLE) + (f"?{url.query}" if url.query else "")
    if can_resume and visit.request.method == "GET" and len(wanted) <= _MAX_RETURN_CHARS:
        visit.set_cookie(response, _RETURN_COOKIE, quote(wanted, safe=""), _RETURN_SECONDS)
    return response
