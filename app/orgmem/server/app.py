"""Puts the doors and the probes together as one web app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.routing import Route

from orgmem.api.bodies import invalid_input
from orgmem.domain.errors import InvalidInput
from orgmem.server import routes
from orgmem.server.admission import Admission, read_body
from orgmem.server.backend import MCP, OK, ORG_HEADER, SLACK, Backend, HealthReport
from orgmem.server.console.routes import console_routes
from orgmem.server.failures import NoSuchPath, WrongMethod, response_for
from orgmem.server.logs import listening
from orgmem.server.mcp_server import open_endpoint
from orgmem.server.metrics import Metrics
from orgmem.server.oauth import oauth_routes


@asynccontextmanager
async def open_app(backend: Backend) -> AsyncIterator[FastAPI]:
    app = FastAPI(
        title="orgmem",
        summary="A team's memory, for its agents: they read and propose, and a person approves.",
        version=version("orgmem"),
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # paths hold keys
        redirect_slashes=False,  # behind a proxy, the redirect could lead to plain http
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={RequestValidationError: _refuse_input, HTTPException: _refuse_request},
    )
    app.add_middleware(Admission, backend=backend)
    app.include_router(routes.router)
    if backend.offers_oauth:
        app.routes.extend(oauth_routes(backend))
    app.routes.extend(console_routes(backend))
    metrics = Metrics(backend)

    @app.get("/healthz", responses={503: {"model": HealthReport}})
    async def health(response: Response) -> HealthReport:
        """Whether Redis takes reads and writes, and the bot can hear Slack."""
        found = await backend.health()
        response.headers[ORG_HEADER] = quote(backend.org.settings.org)
        response.status_code = 200 if found.status == OK else 503
        return found

    @app.get("/metrics", include_in_schema=False)
    async def scrape() -> Response:
        return Response(await metrics.scrape(), media_type=CONTENT_TYPE_LATEST)

    async def slack_events(request: Request) -> Response:
        if not (backend.bot and backend.bot.endpoint):
            raise NoSuchPath("Slack's events are taken here only with SLACK_SIGNING_SECRET set.")
        answer = await backend.bot.endpoint.handle(request.headers, await read_body(request))
        return Response(answer.body, answer.status, answer.first_headers())

    # First and bare, because in a rush every acknowledgement waits behind all the others.
    app.routes.insert(0, Route(SLACK, slack_events, methods=["POST"]))
    with listening(metrics):
        async with open_endpoint() as mcp:
            app.routes.extend(Route(path, mcp, methods=["POST"]) for path in (MCP, f"{MCP}/"))
            yield app


async def _refuse_input(_: Request, error: RequestValidationError) -> Response:
    if isinstance(error.body, bytes):
        return response_for(InvalidInput("Send JSON, with `Content-Type: application/json`."))
    return response_for(invalid_input(error.errors()))


async def _refuse_request(_: Request, error: HTTPException) -> Response:
    if error.status_code == 404:
        return response_for(NoSuchPath("There is nothing at that path. /docs lists the routes."))
    if error.status_code == 405:
        response = response_for(WrongMethod("That path does not take that method."))
        response.headers.update(error.headers or {})
        return response
    return response_for(InvalidInput("The body is not JSON in UTF-8, or is nested too deeply."))
