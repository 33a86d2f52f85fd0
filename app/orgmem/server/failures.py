"""Failures as programs get them: a status, a stable code, and a message for people."""

from starlette.responses import JSONResponse

from orgmem.api.results import Failure, FailureBody
from orgmem.domain import errors
from orgmem.domain.damage import Damaged
from orgmem.domain.errors import Error, GuardRefusal
from orgmem.domain.people import Door
from orgmem.telemetry import error_location, record

WINDOW_SECONDS = 60  # over which rates are counted
_JSON_RPC_SERVER_ERROR = -32_000


class NoSuchPath(Error):
    """Not `NotStored`: a mistyped address must not pass for an empty memory."""

    code = "no_such_path"


class WrongMethod(Error):
    code = "method_not_allowed"


class BodyTooLarge(errors.InvalidInput):
    code = "body_too_large"


class Crashed(Error):
    code = "internal_error"


STATUSES: dict[type[Error], int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotStored: 404,
    errors.ProposalGone: 404,
    NoSuchPath: 404,
    WrongMethod: 405,
    errors.RevisionConflict: 409,
    errors.MemoryFull: 409,
    errors.BriefFull: 409,
    BodyTooLarge: 413,
    errors.InvalidInput: 422,
    errors.GuardRefusal: 422,
    errors.RateLimited: 429,
    Crashed: 500,
    errors.ModelFailed: 502,
    errors.Unreachable: 503,
    Damaged: 503,
    errors.LookupFailed: 503,
    errors.Misconfigured: 503,
}


def report(error: Exception, door: Door) -> Failure:
    """Notes the failure, and words it for the caller. An unexpected one keeps its text back."""
    if not isinstance(error, Error):
        record("crash", **error_location(error))
        error = Crashed("Something went wrong in orgmem. Its log says where.")
    record("agent_refusal", door=door, code=error.code)
    reasons = error.reasons if isinstance(error, GuardRefusal) else ()
    return Failure(code=error.code, message=str(error), reasons=reasons)


def status_for(error: Exception) -> int:
    return next((STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES), 500)


def response_for(error: Exception, door: Door = Door.HTTP) -> JSONResponse:
    failure = report(error, door)
    status = status_for(error)
    body = FailureBody(error=failure).model_dump(exclude_defaults=True)
    if door is Door.MCP:  # its clients show people only what comes as a JSON-RPC error
        detail = {"code": _JSON_RPC_SERVER_ERROR, "message": failure.message, "data": body["error"]}
        body = {"jsonrpc": "2.0", "id": None, "error": detail}
    response = JSONResponse(body, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if status == 429:
        response.headers["Retry-After"] = str(WINDOW_SECONDS)
    return response
