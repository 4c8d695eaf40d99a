"""Guards every request, and answers the POST routes.

BentoML's own request handling takes several times as long as a prediction, accepts forms and
bodies of any size, and words its errors for no one. So those routes stop here.
"""

from collections import defaultdict
from logging import getLogger
from time import perf_counter
from traceback import format_tb
from typing import Any

from anyio import to_thread
from pydantic_core import from_json, to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from serving.http.access import ForbiddenError, TooOftenError, UnknownCallerError
from serving.http.api import POST_ROUTES, Api, TooLargeError
from serving.http.origins import refusal
from serving.http.threads import BusyError, RouteThreads
from siterisk.errors import (
    ConflictError,
    NotFoundError,
    RecordError,
    SiteriskError,
    UnavailableError,
)
from siterisk.runtime.limits import MAX_BODY_BYTES

log = getLogger(__name__)
CALLER = "siterisk.caller"  # in a request's scope: its key's name, if any
_INSTANT_BYTES = 32 * 1024


class _NotJsonError(SiteriskError):
    pass


class WrongTypeError(SiteriskError):
    pass


_FURTHER_HEADER = {401: (b"www-authenticate", b"Bearer")} | dict.fromkeys(
    (429, 503), (b"retry-after", b"1")
)
_STATUS = {
    UnknownCallerError: 401,
    ForbiddenError: 403,
    TooOftenError: 429,
    BusyError: 503,
    UnavailableError: 503,
    _NotJsonError: 400,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    WrongTypeError: 415,
}


def error_reply(error: SiteriskError) -> tuple[int, bytes]:
    reply: dict[str, Any] = {"error": str(error)}
    if isinstance(error, RecordError):
        reply |= {"record": error.record, "field": error.field}
    return _STATUS.get(type(error), 422), to_json(reply)


class Gateway:
    def __init__(self, app: ASGIApp, api: Api) -> None:
        self._app, self._api = app, api
        self._threads: dict[tuple[str, str], RouteThreads] = defaultdict(RouteThreads)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, operation = dict(scope["headers"]), scope["path"].strip("/")
        is_ours, started = scope["method"] == "POST" and operation in POST_ROUTES, perf_counter()
        try:
            caller = self._admit(scope, headers)
        except SiteriskError as error:
            name, (status, body) = "", error_reply(error)
        else:
            if not is_ours:
                scope[CALLER] = caller
                await self._app(scope, receive, send)
                return
            name, (status, body) = await self._post(operation, headers, receive, caller)
        if is_ours:
            self._api.metrics.observe(operation, status, name, perf_counter() - started)
        await _reply(send, status, body)

    def _admit(self, scope: Scope, headers: dict[bytes, bytes]) -> str | None:
        """The caller's name, where the service asks for keys."""
        access = self._api.access
        if reason := refusal(scope, headers, access is not None and access.needs_keys):
            raise ForbiddenError(reason)
        caller = access.admit(scope["method"], scope["path"], headers) if access else None
        return caller.name if caller else None

    async def _post(
        self, operation: str, headers: dict[bytes, bytes], receive: Receive, caller: str | None
    ) -> tuple[str, tuple[int, bytes]]:
        """The served model that it asked for, and the reply."""
        name = ""
        try:
            content = await read_body(headers, receive, MAX_BODY_BYTES)
            is_small = len(content) <= _INSTANT_BYTES
            body = (
                parse_body(content) if is_small else await to_thread.run_sync(parse_body, content)
            )
            name = self._api.served_name(body)
            if is_small and self._api.is_instant(operation, body):
                return name, (200, to_json(self._api.post(operation, body)))
            return name, await self._threads[operation, name].run(
                lambda: (200, to_json(self._api.post(operation, body, caller)))
            )
        except SiteriskError as error:
            return name, error_reply(error)
        except Exception as error:
            # Without its message, which may quote a record.
            log.error(
                "%s in /%s\n%s", type(error), operation, "".join(format_tb(error.__traceback__))
            )
            return name, (500, to_json({"error": "The service failed. Its log says where."}))


async def _reply(send: Send, status: int, body: bytes) -> None:
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    if status in _FURTHER_HEADER:
        headers.append(_FURTHER_HEADER[status])
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def read_body(headers: dict[bytes, bytes], receive: Receive, most: int) -> bytearray:
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise WrongTypeError("Send JSON, with the header `Content-Type: application/json`.")
    content, declared = bytearray(), int(headers.get(b"content-length", 0))
    while max(len(content), declared) <= most:
        message = await receive()
        content += message.get("body", b"")
        if not message.get("more_body") and len(content) <= most:
            return content
    raise TooLargeError(f"The body is over {most / 2**20:g} MiB. Send the records in parts.")


def parse_body(content: bytearray) -> Any:
    try:
        return from_json(content)
    except ValueError as error:
        raise _NotJsonError(f"The body is not valid JSON in UTF-8: {error}.") from None
