"""Admits every request, and calls the service's declared handlers.

BentoML's own way to those handlers takes several times as long as a prediction, accepts forms and
bodies of any size, and words its errors for no one.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any

from anyio import to_thread
from pydantic_core import from_json, to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from serving.http.access import ForbiddenError
from serving.http.api import SIGNED, Api, TooLargeError
from serving.http.origins import refusal
from serving.http.replies import (
    API_PAGE,
    NotJsonError,
    WrongTypeError,
    error_reply,
    send_json,
    uniform,
)
from serving.http.threads import RouteThreads
from siterisk.errors import (
    SiteriskError,
)
from siterisk.runtime.limits import MAX_BODY_BYTES

Handlers = Mapping[str, Callable[..., dict[str, Any]]]
CALLER = "siterisk.caller"  # in a request's scope: its key's name, if any
_INSTANT_BYTES = 32 * 1024


class Gateway:
    def __init__(self, app: ASGIApp, api: Api, handlers: Handlers) -> None:
        self._app, self._api, self._handlers = app, api, handlers
        self._threads: dict[tuple[str, str], RouteThreads] = defaultdict(RouteThreads)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, route = dict(scope["headers"]), scope["path"].strip("/")
        is_ours, started = scope["method"] == "POST" and route in self._handlers, perf_counter()
        try:
            caller = self._admit(scope, headers)
        except SiteriskError as error:
            name, (status, body) = "", error_reply(error)
        else:
            if not is_ours:
                scope[CALLER] = caller
                await (self._app if route else API_PAGE)(scope, receive, uniform(send))
                return
            name, (status, body) = await self._post(route, headers, receive, caller)
        if is_ours:
            self._api.metrics.observe(route, status, name, perf_counter() - started)
        await send_json(send, status, body)

    def _admit(self, scope: Scope, headers: dict[bytes, bytes]) -> str | None:
        """The caller's name, where the service asks for keys."""
        access = self._api.access
        if reason := refusal(scope, headers, access is not None and access.needs_keys):
            raise ForbiddenError(reason)
        caller = access.admit(scope["method"], scope["path"], headers) if access else None
        return caller.name if caller else None

    async def _post(
        self, route: str, headers: dict[bytes, bytes], receive: Receive, caller: str | None
    ) -> tuple[str, tuple[int, bytes]]:
        """The served model that it asked for, and the reply."""
        name = ""
        try:
            content = await read_body(headers, receive, MAX_BODY_BYTES)
            is_small = len(content) <= _INSTANT_BYTES
            body = (
                parse_body(content) if is_small else await to_thread.run_sync(parse_body, content)
            )
            if not isinstance(body, dict):
                raise SiteriskError("The body must be a JSON object, with `model` and its records.")
            if caller and route in SIGNED:
                body[SIGNED[route]] = caller
            name = self._api.served_name(body)

            def answer() -> tuple[int, bytes]:
                return 200, to_json(self._handlers[route](**body))

            is_instant = is_small and self._api.is_instant(route, body)
            return name, answer() if is_instant else await self._threads[route, name].run(answer)
        except Exception as error:
            return name, error_reply(error)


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
        raise NotJsonError(f"The body is not valid JSON in UTF-8: {error}.") from None
