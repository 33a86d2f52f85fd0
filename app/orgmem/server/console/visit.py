"""One request to the console: who makes it, what they sent, and how the answer is drawn."""

import asyncio
import re
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, date
from functools import cache
from mimetypes import guess_type
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.datastructures import ImmutableMultiDict, UploadFile
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from yarl import URL

from orgmem import guard
from orgmem.api.results import Failure
from orgmem.domain.dates import Span, parse_span
from orgmem.domain.entries import MAX_VALUE_BYTES
from orgmem.domain.errors import Error, InvalidInput
from orgmem.domain.scopes import ORG, Scope, ScopeKind, ScopeLabel
from orgmem.intake import MAX_FILE_BYTES
from orgmem.memory.console import CONSOLE, SignIns
from orgmem.memory.gate import Draft
from orgmem.memory.session import Session
from orgmem.server.backend import Backend
from orgmem.views import forms, words
from orgmem.views.cards import refusal_panel, waits_for_others
from orgmem.views.exports import File
from orgmem.views.lists import Paged
from orgmem.views.panels import Button, Do, Target
from orgmem.views.presses import PRESSABLE

T = TypeVar("T")

SESSION_COOKIE = "orgmem_console"
_FILTERS = ("q", "kind", "type", "deleted", "key", "person", "period", "day", "format", "chain")
_PER_PAGE = 50
_UNTYPED = ("once", "do", "argument", "row", "keep")  # fields that come back exactly, or not at all
_MAX_KEPT_FIELDS = 40
_MAX_KEPT_CHARS = 100_000  # of one field
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC")
_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with none at all, our own forms would have no origin
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "X-Robots-Tag": "noindex",
}
_ENTRY_PAGES = {
    Do.OPEN: "",
    Do.HISTORY: "",
    Do.EDIT: "/edit",
    Do.RENAME: "/rename",
    Do.LINK: "/link",
    Do.HAND_OVER: "/hand-over",
    Do.ASK_PURGE: "/purge",
}


class Visit:
    session: Session
    where: ScopeLabel

    def __init__(self, backend: Backend, request: Request) -> None:
        self.backend, self.request = backend, request
        self.sign_ins, self._address = SignIns(backend.org.resources), URL(backend.address)
        self.query = request.query_params
        self.form: ImmutableMultiDict[str, str] = ImmutableMultiDict()
        self.body = b""
        self.file: tuple[str, bytes] | None = None
        self.kept: list[tuple[str, str]] = []  # a refused form's fields, less any secret
        self.problem: Failure | None = None
        self.error: Exception | None = None
        self.status = 200
        self.led_to: str | None = None  # where the same form should lead if it is sent again
        self.is_signed_in = False
        self.scope = ORG
        self.waiting: Sequence[Draft] = ()  # costly, so only the front page and Pending count them
        is_public = request.headers.get("host") == self._address.host_port_subcomponent
        self.root = (self._address.path.rstrip("/") if is_public else "") + CONSOLE

    async def sign_in(self) -> None:
        """A project's pages are a place in that project, so its isolation holds there."""
        named = self.query.get("in") or ORG
        await self.backend.check_workspace()
        actor = await self.sign_ins.actor(self.request.cookies.get(SESSION_COOKIE, ""))
        self.session = self.backend.org.session(actor)
        self.where, self.is_signed_in = await self.session.read.label(), True
        if named == ScopeKind.PERSONAL:
            self.where = await self.session.read.label(self.session.personal_scope)
        elif named != ORG:
            self.session = await self.session.in_project(named)
            self.where = await self.session.read.label(await self.session.write.default_scope())
        self.scope = self.where.scope

    async def read_form(self, request: Request, max_fields: int, max_bytes: int) -> None:
        async with request.form(
            max_files=1, max_fields=max_fields, max_part_size=max_bytes
        ) as sent:
            fields = sent.multi_items()
            self.form = ImmutableMultiDict([(k, v) for k, v in fields if isinstance(v, str)])
            for _, file in fields:
                if isinstance(file, UploadFile) and file.filename:
                    self.file = file.filename, await file.read()

    async def keep_typed(self, error: Exception | None) -> None:
        """Keeps what was typed, so that a refusal costs nothing but the secret, if that was why."""
        sent = self.form.multi_items()
        typed = [(k, v[:_MAX_KEPT_CHARS]) for k, v in sent if k not in _UNTYPED][:_MAX_KEPT_FIELDS]

        def key_for(name: str) -> str:
            named = self.form.get(name.replace("value", "key")) if "value" in name else ""
            return str(self.request.path_params.get("key", "") if named is None else named)

        self.error = error
        self.kept = [(name, text) for name, text in sent if name in _UNTYPED]
        self.kept += await asyncio.to_thread(
            lambda: [(k, _unsecret(v, key_for(k))) for k, v in typed]
        )

    # What was sent

    @property
    def key(self) -> str:
        return str(self.request.path_params["key"])

    @property
    def id(self) -> str:
        return str(self.request.path_params["id"])

    @property
    def today(self) -> date:
        return self.session.clock().date()

    @property
    def cards_to_decide(self) -> int:
        actor = self.session.actor
        return sum(not waits_for_others(each.proposal, actor) for each in self.waiting)

    @property
    def ways_on(self) -> Sequence[Button]:
        """What a refusal offers, such as trying again once there is room."""
        return refusal_panel(self.error).buttons if isinstance(self.error, Error) else ()

    def text(self, name: str) -> str:
        return self.form.get(name) or self.query.get(name, "")

    def number(self, name: str, default: int = 0) -> int:
        text = self.text(name).strip()
        if text and not (text.isdecimal() and len(text) < 10):
            raise InvalidInput(f"The {name} must be a whole number.")
        return int(text or default)

    def choice(self, name: str, among: Sequence[T], default: T | None = None) -> T:
        found = next((each for each in among if each == self.text(name)), default)
        if found is None:
            raise InvalidInput(f"That is not one of the choices for {name}.")
        return found

    def days(self, name: str, *, ahead: bool = False) -> Span | None:
        text = self.text(name).strip()
        return parse_span(text, self.today, ahead=ahead) if text else None

    def typed(self, name: str, default: object = "") -> str:
        """For a field: what was typed into it before, if it comes back."""
        if self.form:
            return dict(self.kept).get(name, "")
        return _unsecret(self.query[name]) if name in self.query else str(default or "")

    def part_of(self, items: Sequence[T], per_page: int = _PER_PAGE) -> Paged[T]:
        return Paged(items, per_page, self.number("page", 1) - 1)

    # Addresses

    def place_name(self, scope: Scope) -> str:
        return ScopeKind.PERSONAL if scope.kind is ScopeKind.PERSONAL else scope

    def url(self, path: str = "", scope: Scope | None = None, **query: object) -> str:
        place = self.place_name(scope or self.scope)
        given = {k: v for k, v in {"in": place != ORG and place, **query}.items() if v}
        return self.root + path + (f"?{urlencode(given)}" if given else "")

    def entry_url(
        self, key: str, page: str = "", scope: Scope | None = None, **query: object
    ) -> str:
        return self.url(f"/entries/{quote(key, safe='')}{page}", scope, **query)

    def with_query(self, path: str, **changes: object) -> str:
        filters = {name: _unsecret(self.query[name]) for name in _FILTERS if name in self.query}
        return self.url(path, None, **(filters | changes))

    def page_behind(self, button: Button) -> str | None:
        """`None` for a button that acts, and does not lead to a page."""
        if button.id in _ENTRY_PAGES:
            target = Target.parse(button.argument)
            return self.entry_url(target.key, _ENTRY_PAGES[button.id], target.scope)
        if button.id is Do.REVISION:
            scope, entry_id, revision = button.argument.split(" ")
            return self.url(f"/revisions/{entry_id}/{revision}", Scope(scope))
        if button.id is Do.ANSWER:
            scope, question_id = button.argument.split(" ")
            return self.url("/add", Scope(scope), question=question_id)
        if button.id in (Do.EDIT_CARD, Do.CHOOSE):
            return self.url(f"/pending/{button.argument}/edit", choose=button.id is Do.CHOOSE)
        return None

    # Answers

    async def page(self, template: str, **shown: Any) -> Response:
        """Drawn off the event loop: it may compile a template, or compare long values."""
        html = await asyncio.to_thread(
            lambda: _templates().get_template(f"{template}.html").render(visit=self, **shown)
        )
        return HTMLResponse(html.encode(errors="replace"), self.status, _HEADERS)

    def redirect(self, location: str) -> Response:
        self.led_to = location
        return RedirectResponse(location, 303, _HEADERS)

    def download(self, file: File) -> Response:
        disposition = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name)}"}
        return Response(
            file.text, 200, _HEADERS | disposition, guess_type(file.name)[0] or "text/plain"
        )

    def set_cookie(self, response: Response, name: str, value: str, seconds: int) -> None:
        # Lax, because people arrive by links in Slack. No GET changes anything.
        is_secure = "https" in (self._address.scheme, self.request.url.scheme)
        response.set_cookie(name, value, seconds, path=self.root, secure=is_secure, httponly=True)


def _unsecret(text: str, key: str = "") -> str:
    """A value may be a password only by its key, or harmless only by its key."""
    if not key:
        return guard.redact(text).text
    if not guard.reasons(key, text):
        return text
    label, _, blanked = guard.redact(f"{key}: {text}").text.partition(f"{key}: ")
    return guard.redact(text).text if label else blanked


def _with_times(sentence: str) -> Markup:
    """The script puts each into the reader's zone."""

    def as_element(found: re.Match[str]) -> str:
        return f'<time datetime="{found[0][:10]}T{found[0][11:16]}Z">{found[0]}</time>'

    return Markup(_TIME.sub(as_element, escape(sentence)))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shared: Mapping[str, object] = {
        "Do": Do,
        "MAX_FILE_MEGABYTES": MAX_FILE_BYTES >> 20,
        "MAX_VALUE_BYTES": MAX_VALUE_BYTES,
        "MOST_DIFF_LINES": 12,  # in a list of changes
        "MOST_ITEMS_AT_A_GLANCE": 5,
        "PRESSABLE": PRESSABLE,
        "forms": forms,
        "nonce": lambda: secrets.token_hex(8),
    }
    environment.globals.update(shared)
    environment.filters.update(
        time=lambda moment: _with_times(words.when(moment.astimezone(UTC))),
        with_times=_with_times,
        capitalized=words.capitalized,
        counted=words.counted,
        audience=words.audience,
        preview=words.preview,
    )
    environment.globals["ui"] = environment.get_template("parts.html").module
    return environment
