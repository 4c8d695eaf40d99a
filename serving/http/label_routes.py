"""The routes that do what `siterisk labels` does."""

from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from serving.http.api import Api
from serving.http.bodies import Sheet
from serving.http.gateway import CALLER
from serving.http.route_parts import as_excel, body_of, takes
from siterisk.settings import Name
from siterisk.store.jobs import Choice

Reply = dict[str, Any]
_RULINGS = {
    "retract": "Withdraws labels for good.",
    "erase": "Deletes the labels' records, and retracts every label on their cases.",
    "set-aside": "Keeps labels out of training until they are released.",
    "release": "Lets labels that are set aside into training.",
}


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

    @routes.post("/import", openapi_extra=takes(Sheet))
    async def import_sheet(request: Request) -> Reply:
        """Stores the labels of an uploaded spreadsheet."""
        sheet = await body_of(request, Sheet)
        model, reviewer = api.models.get(sheet.model), request.scope[CALLER] or "anonymous"

        def store() -> Reply:
            table = api.uploaded_table(sheet.upload, {})
            return api.workspace.import_sheet(model, table, sheet.reviewer or reviewer)

        return await to_thread.run_sync(store)

    def add_ruling(action: str, description: str) -> None:
        @routes.post(
            f"/{action}", name=action, description=description, openapi_extra=takes(Choice)
        )
        async def rule(request: Request) -> Reply:
            choice = await body_of(request, Choice)
            choice.who = request.scope[CALLER] or choice.who
            return await to_thread.run_sync(api.workspace.rule, action, choice)

    for action, description in _RULINGS.items():
        add_ruling(action, description)
    return routes
