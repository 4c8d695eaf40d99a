"""What all replies share: one format for errors, and a policy that keeps pages on this host."""

from base64 import b64encode
from hashlib import sha256
from http import HTTPStatus
from logging import getLogger
from traceback import format_tb
from typing import Any

from pydantic_core import to_json
from starlette.datastructures import MutableHeaders
from starlette.responses import HTMLResponse
from starlette.types import Message, Send

from serving.http.access import ForbiddenError, TooOftenError, UnknownCallerError
from serving.http.api import TooLargeError
from serving.http.threads import BusyError
from siterisk.errors import (
    ConflictError,
    NotFoundError,
    RecordError,
    SiteriskError,
    UnavailableError,
)

log = getLogger(__name__)
POLICY = "content-security-policy"
_OWN_HOST = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
REPORT_POLICY = "sandbox allow-modals; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
# BentoML's description of a service shows badges from another host.
_SCRIPT = """fetch("docs.json").then((reply) => reply.json()).then((spec) => {
  spec.info.description = "`GET /models` gives each model's fields and an example.";
  SwaggerUIBundle({ spec, dom_id: "#api", validatorUrl: null });
})"""
_SCRIPT_HASH = b64encode(sha256(_SCRIPT.encode()).digest()).decode()
# BentoML's own page loads a tracker from another host. This one takes only its copy of Swagger UI.
API_PAGE = HTMLResponse(
    f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>siterisk's routes</title>
<link rel="icon" href="data:,"><link rel="stylesheet" href="static_content/swagger-ui.css">
<div id="api"></div>
<script src="static_content/swagger-ui-bundle.js"></script><script>{_SCRIPT}</script></html>""",
    headers={
        POLICY: f"{_OWN_HOST}; script-src 'self' 'sha256-{_SCRIPT_HASH}'; "
        "style-src 'self' 'unsafe-inline'"
    },
)


class NotJsonError(SiteriskError):
    """A body that does not parse."""


class WrongTypeError(SiteriskError):
    """A body of another content type than the route takes."""


_FURTHER_HEADER = {401: (b"www-authenticate", b"Bearer")} | dict.fromkeys(
    (429, 503), (b"retry-after", b"1")
)
_STATUS = {
    NotJsonError: 400,
    UnknownCallerError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    WrongTypeError: 415,
    TooOftenError: 429,
    BusyError: 503,
    UnavailableError: 503,
}


def error_reply(error: Exception) -> tuple[int, bytes]:
    if not isinstance(error, SiteriskError):
        # Without its message, which may quote a record.
        log.error("%s\n%s", type(error), "".join(format_tb(error.__traceback__)))
        return 500, to_json({"error": "The service failed. Its log says where."})
    reply: dict[str, Any] = {"error": str(error)}
    if isinstance(error, RecordError):
        reply |= {"record": error.record, "field": error.field}
    return _STATUS.get(type(error), 422), to_json(reply)


def plain_error(status: int) -> bytes:
    return to_json({"error": f"{HTTPStatus(status).phrase}. /docs.json lists the routes."})


async def send_json(send: Send, status: int, body: bytes) -> None:
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    if status in _FURTHER_HEADER:
        headers.append(_FURTHER_HEADER[status])
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def uniform(send: Send) -> Send:
    """Adds the policy, and puts BentoML's plain-text errors into our format."""
    is_replaced = False

    async def send_uniformly(message: Message) -> None:
        nonlocal is_replaced
        if message["type"] == "http.response.start":
            headers, status = MutableHeaders(scope=message), message["status"]
            headers.setdefault(POLICY, _OWN_HOST)
            if is_replaced := status >= 400 and "json" not in headers.get("content-type", ""):
                await send_json(send, status, plain_error(status))
        if not is_replaced:
            await send(message)

    return send_uniformly
