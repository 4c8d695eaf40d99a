"""What the service does with the registry and with files: all that a bento lacks."""

from pathlib import Path
from typing import Any

from serving.database_actions import DatabaseActions
from serving.feedback.sheets import import_sheet, log_columns
from siterisk.errors import ConflictError
from siterisk.labels.management import overview, rule
from siterisk.model import Model
from siterisk.registry import open_registry
from siterisk.store.jobs import Choice, JobRequest, Upload
from siterisk.tables.cells import commonest_spellings, tidy
from siterisk.tables.table import Table
from siterisk.tables.writing import Columns
from siterisk.workspace import check_model_name
from siterisk.workspace.status import known_models, status

_LISTED_VALUES = 12


class WorkspaceActions:
    def __init__(self, database: DatabaseActions) -> None:
        self._database, self._stores, self.queue = database, database.stores, database.queue
        self._registry, self.uploads = (
            open_registry(database.stores.workspace),
            database.stores.uploads,
        )

    def status(self) -> dict[str, Any]:
        found = status(self._stores, None, self.queue)
        for model in found["models"]:
            model["to_review"] = self._database.review(model["name"], 0)["waiting"]
        return found

    def report(self, name: str, number: int) -> Path:
        (name,) = known_models(self._stores, name)
        return self._registry.version(name, number).report

    def take_upload(self, upload: Upload, content: bytes) -> dict[str, Any]:
        upload_id, table = self.uploads.add(upload, content)
        columns = []
        for name, cells in table.columns.items():
            values = commonest_spellings(cells)
            listed = [tidy(cell)[:200] for cell in values[:_LISTED_VALUES]]
            columns.append({"name": name, "different": len(values), "values": listed})
        return {"id": upload_id, "name": table.source, "rows": len(table), "columns": columns}

    def labels(
        self, model: Model, reviewer: str | None, before: int | None, count: int
    ) -> dict[str, Any]:
        return overview(self._stores, model.predictor, reviewer, before, count)

    def label_log(self, name: str) -> Columns:
        return log_columns(self._stores.labels.history(known_models(self._stores, name)[0]))

    def import_sheet(self, model: Model, sheet: Table, reviewer: str) -> dict[str, Any]:
        accepted, passed_over = import_sheet(self._stores, model, sheet, reviewer)
        run_id = self.queue.request_if_due(model.name)
        return {"accepted": accepted, "passed_over": passed_over, "retraining": run_id}

    def rule(self, action: str, choice: Choice) -> dict[str, Any]:
        known_models(self._stores, choice.model)
        changed = rule(self._stores, action, choice)
        return {"labels": changed, "retraining": self.queue.request_if_due(choice.model)}

    def request(self, job: JobRequest) -> dict[str, Any]:
        if job.action == "train" and job.upload:
            self.uploads.find(job.upload)
            if check_model_name(job.model) in known_models(self._stores) and not job.replace:
                raise ConflictError(
                    f"There is a model {job.model}. Choose another name, or replace its data."
                )
        else:
            known_models(self._stores, job.model)
        # Or a job that waits, or is sent twice, would act on a version that nobody has seen.
        if job.action == "rollback" and not (job.version or job.champion):
            job.version = self._registry.required_champion(job.model).number
        elif job.action in ("promote", "decline") and not job.version:
            job.version = self._stores.decisions.required_candidate(job.model)
        if job.action != "retrain":
            return self.queue.run(self.queue.request_job(job))
        self._registry.required_champion(job.model)
        return self.queue.run(self.queue.request(job.model, "requested"))
