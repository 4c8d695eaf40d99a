"""The durable queue of retraining runs and other jobs, on DBOS."""

from datetime import UTC, datetime
from secrets import token_hex
from typing import Any

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, WorkflowStatus

from siterisk.runtime.deployment import database_url, sqlite_url
from siterisk.store.database import reaching_database
from siterisk.store.jobs import JobRequest
from siterisk.store.stores import Stores

APPLICATION = "siterisk"
QUEUE = "retraining"
QUICK_QUEUE = "decisions"  # so that a rollback never waits for a training
WORKFLOW, JOB_WORKFLOW = "retrain", "job"
# DBOS resumes only the runs of its own application version, so an upgrade must not change it.
APPLICATION_VERSION = "1"

PROGRESS = "progress"
_UNFINISHED = {"ENQUEUED": "queued", "PENDING": "running"}


def queue_url(stores: Stores) -> str:
    return database_url() or sqlite_url(stores.workspace.store("queue.db"))


class RetrainingQueue:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        url = queue_url(stores)
        with stores.lock("queue"):
            DBOS.migrate(url)
        self._client = DBOSClient(
            system_database_url=url,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            system_database_engine=stores.database.engine if stores.is_shared else None,
            retry_connection_errors=False,  # a request must not wait for the database
        )

    def request(self, model: str, reason: str) -> str:
        """The id of the run that will take the present labels."""
        with self._stores.lock("intake"):
            return self._request(model, reason)

    def _request(self, model: str, reason: str) -> str:
        # The id moves on only when a run takes its labels. Until then every request names the
        # same run, and DBOS keeps one.
        run_id = f"{model}-{self._stores.taken_labels.runs_begun(model) + 1}"
        return self._enqueue(WORKFLOW, QUEUE, run_id, model, reason)

    def request_job(self, job: JobRequest) -> str:
        queue, job_id = (
            QUEUE if job.action == "train" else QUICK_QUEUE,
            f"{job.model}-{job.action}-{token_hex(4)}",
        )
        return self._enqueue(
            JOB_WORKFLOW, queue, job_id, job.model, job.action, job.model_dump_json()
        )

    @reaching_database()
    def _enqueue(self, workflow: str, queue: str, run_id: str, model: str, *rest: str) -> str:
        self._client.enqueue(
            {
                "workflow_name": workflow,
                "queue_name": queue,
                "queue_partition_key": model,
                "workflow_id": run_id,
                "app_version": APPLICATION_VERSION,
            },
            model,
            *rest,
        )
        return run_id

    def request_if_due(self, model: str) -> str | None:
        if not self._due_for(model):
            return None
        # Without the lock a run could take the labels between our count and our request.
        with self._stores.lock("intake"):
            reason = self._due_for(model)
            return reason and self._request(model, reason)

    def _due_for(self, model: str) -> str | None:
        if self._stores.rulings.want_run(model):
            return "changed labels"
        intakes, enough = self._stores.taken_labels, self._stores.policies.get(model).retrain_after
        # After a failure it takes one more label to try again, or the worker would loop.
        return "new labels" if intakes.waiting(model) >= enough and intakes.untried(model) else None

    def runs(self, model: str | None = None, with_jobs: bool = False) -> list[dict[str, Any]]:
        """The latest hundred, newest first."""
        found = self._find(
            name=None if with_jobs else WORKFLOW,
            workflow_id_prefix=f"{model}-" if model else None,
            sort_desc=True,
            limit=100,
        )
        return [run for run in map(self._with_progress, found) if model in (None, run["model"])]

    def run(self, run_id: str) -> dict[str, Any]:
        return self._with_progress(self._find(workflow_ids=[run_id])[0])

    def unfinished(self) -> list[dict[str, Any]]:
        return list(map(_describe, self._find(status=list(_UNFINISHED))))

    def owners(self) -> dict[str, str]:
        """The worker that took each running run."""
        return {one.workflow_id: one.executor_id or "" for one in self._find(status="PENDING")}

    @reaching_database()
    def _find(self, **conditions: Any) -> list[WorkflowStatus]:
        return self._client.list_workflows(**conditions)

    @reaching_database()
    def _with_progress(self, status: WorkflowStatus) -> dict[str, Any]:
        run = _describe(status) | {"progress": None}
        if run["state"] == "running":
            run["progress"] = self._client.get_event(
                status.workflow_id, PROGRESS, timeout_seconds=0
            )
        return run


def _describe(status: WorkflowStatus) -> dict[str, Any]:
    model, reason = status.input["args"][:2] if status.input else (None, None)
    run = {
        "id": status.workflow_id,
        "model": model,
        "action": reason if status.name == JOB_WORKFLOW else "retrain",
        "reason": reason,
        "state": _UNFINISHED.get(status.status, "failed"),
        "outcome": None,
        "version": None,
        "reasons": [],
        "error": None,
        "queued_at": _time(status.created_at),
        "updated_at": _time(status.updated_at),
    }
    if status.status == "SUCCESS":
        return run | (status.output or {})
    if run["state"] == "failed":
        run["error"] = str(status.error or status.status)
    return run


def _time(milliseconds: int | None) -> str:
    return datetime.fromtimestamp((milliseconds or 0) / 1000, UTC).isoformat(timespec="seconds")
