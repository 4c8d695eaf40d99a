"""Guards every request, and answers the POST routes.

BentoML's own request handling takes several times as long as a prediction, accepts forms and
bodies of any size, and words its errors for no one. So those routes stop here.
"""

from collections import defaultdict
from logging import getLogger
from time import perf_counter
from traceback import format_tb
from typing import Any

from anyio import CapacityLimiter, to_thread
from pydantic_core import from_json, to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from serving.api import POST_ROUTES, Api, TooLargeError
from serving.guard import refusal
from siterisk.errors import ConflictError, NotFoundError, RecordError, SiteriskError
from siterisk.limits import MAX_BODY_BYTES

log = getLogger(__name__)
_INSTANT_BYTES = 32 * 1024


class _NotJsonError(SiteriskError):
    pass


class WrongTypeError(SiteriskError):
    pass


_STATUS = {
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
        # Each model has its own threads for each route, so that slow work holds up no other.
        self._threads: dict[tuple[str, str], CapacityLimiter] = defaultdict(
            lambda: CapacityLimiter(2)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, operation = dict(scope["headers"]), scope["path"].strip("/")
        if reason := refusal(scope, headers):
            status, body = 403, to_json({"error": reason})
        elif scope["method"] == "POST" and operation in POST_ROUTES:
            started = perf_counter()
            status, body = await self._post(operation, headers, receive)
            self._api.metrics.observe(operation, status, perf_counter() - started)
        else:
            await self._app(scope, receive, send)
            return
        described = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": described})
        await send({"type": "http.response.body", "body": body})

    async def _post(
        self, operation: str, headers: dict[bytes, bytes], receive: Receive
    ) -> tuple[int, bytes]:
        try:
            content = await _read(headers, receive)
            if len(content) > _INSTANT_BYTES:
                body = await to_thread.run_sync(_parse, content)
            elif self._api.is_instant(operation, body := _parse(content)):
                return 200, to_json(self._api.post(operation, body))
            return 200, await to_thread.run_sync(
                lambda: to_json(self._api.post(operation, body)),
                limiter=self._threads[operation, self._api.served_name(body)],
            )
        except SiteriskError as error:
            return error_reply(error)
        except Exception as error:
            # Without its message, which may quote a record.
            log.error(
                "%s in /%s\n%s", type(error), operation, "".join(format_tb(error.__traceback__))
            )
            return 500, to_json({"error": "The service failed. Its log says where."})


async def _read(headers: dict[bytes, bytes], receive: Receive) -> bytearray:
    if headers.get(b"content-type", b"").partition(b";")[0].strip().lower() != b"application/json":
        raise WrongTypeError("Send JSON, with the header `Content-Type: application/json`.")
    content, declared = bytearray(), int(headers.get(b"content-length", 0))
    while max(len(content), declared) <= MAX_BODY_BYTES:
        message = await receive()
        content += message.get("body", b"")
        if not message.get("more_body") and len(content) <= MAX_BODY_BYTES:
            return content
    raise TooLargeError(f"The body is over {MAX_BODY_BYTES >> 20} MiB. Send the records in parts.")


def _parse(content: bytearray) -> Any:
    try:
        return from_json(content)
    except ValueError as error:
        raise _NotJsonError(f"The body is not valid JSON in UTF-8: {error}.") from None
