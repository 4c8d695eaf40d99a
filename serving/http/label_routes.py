"""The routes that do what `siterisk labels` does."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel

from serving.http.api import Api
from serving.http.bodies import Sheet
from serving.http.gateway import CALLER, parse_body, read_body
from siterisk.runtime.limits import MAX_BODY_BYTES
from siterisk.settings import Name, SectionT, validated
from siterisk.store.jobs import Choice
from siterisk.tables.writing import Columns, write_table

Reply = dict[str, Any]
_EXCEL = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_RULINGS = {
    "retract": "Withdraws labels for good.",
    "erase": "Deletes the labels' records, and retracts every label on their cases.",
    "set-aside": "Keeps labels out of training until they are released.",
    "release": "Lets labels that are set aside into training.",
}


def as_excel(columns: Columns, name: str) -> Response:
    with TemporaryDirectory() as folder:
        write_table([columns], path := Path(folder, name))
        headers = {"content-disposition": f'attachment; filename="{name}"'}
        return Response(path.read_bytes(), media_type=_EXCEL, headers=headers)


def label_routes(api: Api) -> APIRouter:
    routes = APIRouter(prefix="/labels")

    @routes.get("")
    def labels(
        model: str,
        reviewer: Name | None = None,
        before: Annotated[int | None, Query(ge=1, le=2**31 - 1)] = None,
        count: Annotated[int, Query(ge=0, le=1_000)] = 100,
    ) -> Reply:
        """Each reviewer's record, the cases on which they differ, and the latest labels."""
        return api.workspace.labels(api.models.get(model), reviewer, before, count)

    @routes.get("/export")
    def export(model: str) -> Response:
        """Every label, in Excel."""
        return as_excel(api.workspace.label_log(model), "labels.xlsx")

    @routes.post("/import", openapi_extra=_takes(Sheet))
    async def import_sheet(request: Request) -> Reply:
        """Stores the labels of an uploaded spreadsheet."""
        sheet = await _body(request, Sheet)
        model, reviewer = api.models.get(sheet.model), request.scope[CALLER] or "anonymous"

        def store() -> Reply:
            table = api.uploaded_table(sheet.upload, {})
            return api.workspace.import_sheet(model, table, sheet.reviewer or reviewer)

        return await to_thread.run_sync(store)

    def add_ruling(action: str, description: str) -> None:
        @routes.post(
            f"/{action}", name=action, description=description, openapi_extra=_takes(Choice)
        )
        async def rule(request: Request) -> Reply:
            choice = await _body(request, Choice)
            choice.who = request.scope[CALLER] or choice.who
            return await to_thread.run_sync(api.workspace.rule, action, choice)

    for action, description in _RULINGS.items():
        add_ruling(action, description)
    return routes


def _takes(form: type[BaseModel]) -> dict[str, Any]:
    content = {"application/json": {"schema": form.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}


async def _body(request: Request, form: type[SectionT]) -> SectionT:
    """With the gateway's limits and messages, which FastAPI's own reading lacks."""
    content = await read_body(dict(request.scope["headers"]), request.receive, MAX_BODY_BYTES)
    return validated(form, parse_body(content), "body")
