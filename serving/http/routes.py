"""The routes that the gateway leaves to FastAPI: every GET, uploads and the dashboard."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from anyio import to_thread
from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException

from serving.http.access import COOKIE, UnknownCallerError
from serving.http.api import Api, TooLargeError
from serving.http.bodies import SignIn
from serving.http.gateway import parse_body, read_body
from serving.http.label_routes import label_routes
from serving.http.replies import POLICY, REPORT_POLICY, WrongTypeError, error_reply, plain_error
from serving.http.route_parts import as_excel
from siterisk.errors import NotFoundError
from siterisk.runtime.limits import MAX_UPLOAD_BYTES
from siterisk.runtime.results import answer_columns
from siterisk.settings import validated
from siterisk.store.jobs import Upload

Reply = dict[str, Any]
_DASHBOARD = Path(__file__).parents[1] / "dashboard"


def other_routes(api: Api) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def refuse(request: Request, route: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            return await route(request)
        except Exception as error:
            return Response(*error_reply(error)[::-1], media_type="application/json")

    @app.exception_handler(HTTPException)
    def refuse_route(_: Request, error: HTTPException) -> Response:
        status = error.status_code
        return Response(plain_error(status), status, error.headers, "application/json")

    @app.exception_handler(RequestValidationError)
    def refuse_query(_: Request, error: RequestValidationError) -> Response:
        faults = [f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors()]
        return JSONResponse({"error": " ".join(faults)}, 422)

    @app.get("/models")
    def models() -> Reply:
        """The versions being served, with their record and label schemas."""
        return api.models.describe()

    @app.get("/retraining")
    def retraining() -> Reply:
        """The latest retraining runs, newest first, with state and outcome."""
        return api.retraining()

    @app.get("/jobs")
    def jobs() -> Reply:
        """The same, with every other job."""
        return {"jobs": api.database.queue.runs(with_jobs=True)}

    @app.get("/status")
    def status() -> Reply:
        """Every model's versions, scores, decisions, labels and agreement with experts."""
        return api.workspace.status()

    @app.get("/review")
    def review(model: str, count: Annotated[int, Query(ge=0, le=200)] = 20) -> Reply:
        """Served answers that need review and have no label, the most informative first."""
        return api.database.review(api.models.get(model).name, count)

    app.include_router(label_routes(api))
    try:
        from serving.http.note_routes import note_routes
    except ModuleNotFoundError:  # a bento without a database lacks its libraries, and says so
        for path in ("/windows", "/notes{rest:path}", "/sites{rest:path}"):
            app.add_route(path, lambda _: api.database, ["GET", "POST"])  # type: ignore[arg-type, return-value]
    else:
        app.include_router(note_routes(api))

    @app.get("/report")
    def report(model: str, version: int) -> Response:
        """A version's report, as a page."""
        return FileResponse(api.workspace.report(model, version), headers={POLICY: REPORT_POLICY})

    @app.post("/uploads")
    async def upload(request: Request, given: Annotated[Upload, Query()]) -> Reply:
        """Takes a table's bytes, and gives its id and its columns."""
        if request.headers.get("content-type") != "application/octet-stream":
            raise WrongTypeError(
                "Send the file's bytes, with `Content-Type: application/octet-stream`."
            )
        workspace = api.workspace
        return await to_thread.run_sync(workspace.take_upload, given, await _receive(request))

    @app.get("/register")
    def register(model: str, upload: str, text: str | None = None) -> Response:
        """An uploaded list of hazards as a ranked risk register, in Excel."""
        table = api.uploaded_table(upload, {"text": text} if text else {})
        return as_excel(answer_columns(api.models.get(model), "assess", table, {}), "register.xlsx")

    @app.get("/session")
    def session(request: Request) -> Reply:
        """Whether the service asks for keys, and who the caller is."""
        if not (api.access and api.access.needs_keys):
            return {"needs_key": False}
        with suppress(UnknownCallerError):
            caller = api.access.identify(dict(request.scope["headers"]))
            return {"needs_key": True, "name": caller.name, "role": caller.role}
        return {"needs_key": True}

    @app.post("/session")
    async def sign_in(request: Request) -> Response:
        """Keeps the body's `key` in a cookie. With a key of null, it signs out."""
        content = await read_body(dict(request.scope["headers"]), request.receive, 1_024)
        key, reply = validated(SignIn, parse_body(content), "body").key, JSONResponse({})
        if key is None:
            reply.delete_cookie(COOKIE)
            return reply
        try:
            api.database.access.identify({b"authorization": f"Bearer {key}".encode()})
        except UnknownCallerError:
            raise UnknownCallerError("That key is not valid. Ask for a new one.") from None
        is_secure = request.headers.get("x-forwarded-proto") == "https"
        reply.set_cookie(COOKIE, key.strip(), secure=is_secure, httponly=True, samesite="strict")
        return reply

    @app.get("/metrics", include_in_schema=False)
    def metrics() -> Response:
        return Response(api.metrics.text(), media_type="text/plain; version=0.0.4")

    @app.get("/ui", include_in_schema=False)
    def dashboard() -> Response:
        return RedirectResponse("ui/")

    files = {path.relative_to(_DASHBOARD).as_posix(): path for path in _DASHBOARD.rglob("*.*")}

    @app.get("/ui/{name:path}", include_in_schema=False)
    def dashboard_file(name: str) -> Response:
        if (path := files.get(name or "index.html")) is None:
            raise NotFoundError("The dashboard has no such file. It starts at /ui.")
        return FileResponse(path, headers={"cache-control": "no-cache"})

    return app


async def _receive(request: Request) -> bytes:
    content, declared = bytearray(), int(request.headers.get("content-length", 0))
    async for chunk in request.stream():
        content += chunk
        if max(len(content), declared) > MAX_UPLOAD_BYTES:
            raise TooLargeError(
                f"The file is over {MAX_UPLOAD_BYTES >> 20} MiB. Use `siterisk add`."
            )
    return bytes(content)
