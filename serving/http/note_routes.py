"""The routes that do what `siterisk notes` and `siterisk sites` do."""

from datetime import date
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from serving.http.api import Api
from serving.http.bodies import NewNotes
from serving.http.gateway import CALLER
from serving.http.replies import POLICY, REPORT_POLICY
from serving.http.route_parts import as_excel, body_of, takes
from siterisk.errors import SiteriskError
from siterisk.notes import changes
from siterisk.notes.adding import add_notes
from siterisk.notes.ranking import TREND_WEEKS, as_of, ranking
from siterisk.notes.report import Report
from siterisk.notes.weeks import StoredWeeks
from siterisk.settings import Name
from siterisk.tables.table import Table

Reply = dict[str, Any]
Day = Annotated[date, Query(ge=date(1900, 1, 1), le=date(2200, 1, 1))]
_CHANGES: dict[str, type[changes.Change]] = {
    "/notes/remove": changes.Removal,
    "/notes/erase": changes.Erasure,
    "/notes/correct": changes.Correction,
    "/sites/rename": changes.Renaming,
    "/sites/close": changes.Closing,
}


def note_routes(api: Api) -> APIRouter:
    routes = APIRouter()

    def weeks_of(model: str) -> StoredWeeks:
        return StoredWeeks(api.database.stores, api.models.get(model))

    @routes.post("/notes", openapi_extra=takes(NewNotes))
    async def add(request: Request) -> Reply:
        """Stores notes. Sending one again stores nothing."""
        body, who = await body_of(request, NewNotes), request.scope[CALLER] or "anonymous"
        if bool(body.records) == bool(body.upload):
            raise SiteriskError("Give `records` or an `upload`, not both.")

        def store() -> Reply:
            table = (
                api.uploaded_table(body.upload, body.columns)
                if body.upload
                else Table.from_records(body.records, ["text"])
            )
            table.dates, model = body.dates or table.dates, api.models.get(body.model)
            return add_notes(api.database.stores, model, table, who, body.confirm, body.replace)

        return await to_thread.run_sync(store)

    @routes.get("/notes")
    def notes(
        model: str,
        site: Name | None = None,
        before: Annotated[int | None, Query(ge=1, le=2**31 - 1)] = None,
        count: Annotated[int, Query(ge=0, le=1_000)] = 100,
    ) -> Reply:
        """The latest uploads and notes, newest first."""
        return changes.listing(api.database.stores, weeks_of(model).name, site, before, count)

    @routes.get("/sites")
    def sites(
        model: str,
        until: Day | None = None,
        weeks: Annotated[int, Query(ge=1, le=104)] = TREND_WEEKS,
    ) -> Reply:
        """The sites by risk, each with its last full week, the running one and its trend."""
        return ranking(weeks_of(model), api.models.all(), until, weeks)

    @routes.get("/sites/week")
    def week(model: str, site: Name, day: Day) -> Reply:
        """The site's week around that day, with its notes and experts' labels."""
        weeks = weeks_of(model)
        return weeks.week(site, day, as_of(weeks))

    @routes.get("/sites/report")
    def report(
        model: str,
        site: Name | None = None,
        until: Day | None = None,
        format: Literal["html", "xlsx"] = "html",
    ) -> Response:
        """The weekly report for one site or all."""
        made = Report(weeks_of(model), api.models.all(), site, until)
        if format == "xlsx":
            return as_excel(made.columns(), "weekly-report.xlsx")
        return HTMLResponse(made.page(), headers={POLICY: REPORT_POLICY})

    @routes.get("/windows")
    def windows(model: str, each_site: Annotated[int, Query(ge=1, le=104)] = 1) -> Reply:
        """Each site's latest windows, with all the fields of /predict."""
        has_notes = api.database.stores.notes.count(api.models.get(model).name)
        return {"windows": weeks_of(model).latest(each_site) if has_notes else []}

    def add_change(path: str, form: type[changes.Change]) -> None:
        @routes.post(path, name=form.__name__, description=form.__doc__, openapi_extra=takes(form))
        async def change(request: Request) -> Reply:
            body, who = await body_of(request, form), request.scope[CALLER] or "anonymous"
            return await to_thread.run_sync(body.apply, weeks_of(body.model).stores, who)

    for path, form in _CHANGES.items():
        add_change(path, form)
    return routes
