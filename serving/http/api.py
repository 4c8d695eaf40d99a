"""What each route does, apart from HTTP."""

from itertools import chain
from secrets import token_hex
from typing import TYPE_CHECKING, Any

from serving.http.bodies import Feedback, Question
from serving.models import ServedModels
from serving.monitoring.metrics import Metrics
from siterisk.errors import ConflictError, SiteriskError
from siterisk.operations import OPERATIONS, PREDICT
from siterisk.predictor import Predictor
from siterisk.runtime.deployment import DATABASE
from siterisk.runtime.limits import MAX_LABELS, MAX_UPLOAD_ROWS
from siterisk.settings import Section, validated
from siterisk.store.jobs import JobRequest
from siterisk.tables.table import Table

if TYPE_CHECKING:
    from serving.database_actions import DatabaseActions
    from serving.workspace_actions import WorkspaceActions

# Those that are declared to BentoML, each with its body and what it does.
POST_ROUTES: dict[str, tuple[type[Section], str]] = {
    **{one.name: (Question, one.summary) for one in OPERATIONS.values()},
    "feedback": (Feedback, "Store labels, all or none. Enough of them queue a retraining run."),
    "jobs": (JobRequest, "Queue a training, retraining, promotion or rollback for the worker."),
}
SIGNED = {"feedback": "reviewer", "jobs": "who"}  # where a key's name replaces the body's
_INSTANT_RECORDS = 16


class TooLargeError(SiteriskError):
    """A request past a stated limit."""


class Api:
    def __init__(self, models: ServedModels) -> None:
        self.models, self.metrics = models, Metrics(models)
        self.use(None)

    def use(
        self, database: "DatabaseActions | None", workspace: "WorkspaceActions | None" = None
    ) -> None:
        self._database, self._workspace, self.metrics.database = database, workspace, database
        self.access = database.access if database else None

    @property
    def database(self) -> "DatabaseActions":
        if self._database is None:
            raise ConflictError(
                "This bento has no database, so nothing was stored. Send this to `siterisk serve`, "
                f"or build it with `--shared` and set {DATABASE}."
            )
        return self._database

    @property
    def workspace(self) -> "WorkspaceActions":
        if self._workspace is None:
            raise ConflictError("A bento has no registry or files. Send this to `siterisk serve`.")
        return self._workspace

    def post(self, route: str, body: dict[str, Any]) -> dict[str, Any]:
        if route == "jobs":
            return self.workspace.request(validated(JobRequest, body, "body"))
        if route == "feedback":
            _refuse_over(MAX_LABELS, body.get("labels"), route)
            return self.database.take(validated(Feedback, body, "body"))
        # A group's records must come at once, and explaining them costs no more than answering.
        name = self.served_name(body)
        is_grouped = name and route in self.models.get(name).predictor.grouped
        limit = PREDICT if is_grouped else OPERATIONS[route]
        _refuse_over(limit.most_records, body.get("records"), route)
        return self._answer(route, validated(Question, body, "body"))

    def is_instant(self, operation: str, body: Any) -> bool:
        """Whether answering takes less time than handing over to a thread."""
        match operation, body:
            case "predict", {"model": str(name), "records": list(records)}:
                return (
                    0 < len(records) <= _INSTANT_RECORDS and self.models.get(name).predictor.instant
                )
        return False

    def served_name(self, body: Any) -> str:
        """The model that a body asks for, or "" if none of that name is served."""
        name = body.get("model") if isinstance(body, dict) else None
        return name if isinstance(name, str) and name in self.models else ""

    def uploaded_table(self, upload_id: str, columns: dict[str, str]) -> Table:
        table = self.workspace.uploads.table(upload_id)
        if len(table) > MAX_UPLOAD_ROWS:
            raise TooLargeError(f"The upload has over {MAX_UPLOAD_ROWS:,} rows. Split it.")
        return table.aliased(columns)

    def _table(self, operation: str, question: Question, predictor: Predictor) -> tuple[str, Table]:
        """With the operation that can answer for its columns."""
        if question.upload is None:
            if not question.records and OPERATIONS[operation].needs_records:
                raise SiteriskError("body.records: give at least 1 record, or an `upload`.")
            operation = predictor.operation_for(operation, chain.from_iterable(question.records))
            return operation, predictor.table(question.records, operation)
        if question.records:
            raise SiteriskError("Give `records` or an `upload`, not both.")
        table = self.uploaded_table(question.upload, question.columns)
        operation = predictor.operation_for(operation, table.columns)
        most = OPERATIONS[operation].most_records
        if len(table) > most and operation not in predictor.grouped:
            raise TooLargeError(f"/{operation} takes {most:,} records at once. Split the file.")
        return operation, table

    def _answer(self, operation: str, question: Question) -> dict[str, Any]:
        model, request = self.models.get(question.model), token_hex(10)
        operation, table = self._table(operation, question, model.predictor)
        table.dates = question.dates or table.dates
        found = model.predictor.answer(operation, table, question.options)
        answers = [{"id": f"{request}-{at}", **one} for at, one in enumerate(found)]
        self.metrics.count(model, answers)
        if self._database and question.log and OPERATIONS[operation].is_logged:
            self._database.answer_log.note(model, table, answers)
            if OPERATIONS[operation].is_monitored:
                self._database.monitor.note(model, table, answers, question.options)
        return {
            "model": question.model,
            "version": model.version,
            "trained_on": model.trained_on,
            **({"grouped": True} if operation in model.predictor.grouped else {}),
            "predictions": answers,
        }

    def retraining(self) -> dict[str, Any]:
        return {"runs": self._database.queue.runs() if self._database else []}


def _refuse_over(most: int, items: Any, route: str) -> None:
    if isinstance(items, list) and len(items) > most:
        raise TooLargeError(f"/{route} takes {most:,} records at once. Send them in parts.")
