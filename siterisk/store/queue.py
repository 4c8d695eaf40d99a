"""The durable queue of retraining runs, on DBOS."""

from datetime import UTC, datetime
from typing import Any

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, WorkflowStatus

from siterisk.store.stores import Stores
from siterisk.workspace import Workspace

APPLICATION = "siterisk"
QUEUE = "retraining"
WORKFLOW = "retrain"
# DBOS resumes only the runs of its own application version, so an upgrade must not change it.
APPLICATION_VERSION = "1"

_UNFINISHED = {"ENQUEUED": "queued", "PENDING": "running"}


def queue_url(workspace: Workspace) -> str:
    return f"sqlite:///{workspace.store('queue.db')}"


class RetrainingQueue:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        url = queue_url(stores.workspace)
        with stores.workspace.lock("queue"):
            DBOS.migrate(url)
        self._client = DBOSClient(
            system_database_url=url,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
        )

    def request(self, model: str, reason: str) -> str:
        """The id of the run that will take the present labels.

        The id moves on only when a run takes its labels. Until then every request names the
        same run, and DBOS keeps one.
        """
        run_id = f"{model}-{self._stores.intakes.runs_begun(model) + 1}"
        self._client.enqueue(
            {
                "workflow_name": WORKFLOW,
                "queue_name": QUEUE,
                "workflow_id": run_id,
                "app_version": APPLICATION_VERSION,
            },
            model,
            reason,
        )
        return run_id

    def request_if_due(self, model: str) -> str | None:
        intakes = self._stores.intakes
        # Without the lock a run could take the labels between our count and our request.
        with self._stores.workspace.lock("intake"):
            waiting = intakes.waiting(model)
            # After a failure it takes one more label to try again, or the worker would loop.
            if waiting >= self._stores.policies.get(model).retrain_after and intakes.untried(model):
                return self.request(model, "new labels")
        return None

    def runs(self, model: str | None = None, limit: int = 100) -> list[dict[str, Any]]:
        """The latest runs, newest first."""
        prefix = f"{model}-" if model else None
        found = self._client.list_workflows(workflow_id_prefix=prefix, sort_desc=True, limit=limit)
        return [run for run in map(_describe, found) if model in (None, run["model"])]

    def run(self, run_id: str) -> dict[str, Any]:
        return _describe(self._client.list_workflows(workflow_ids=[run_id])[0])


def _describe(status: WorkflowStatus) -> dict[str, Any]:
    model, reason = status.input["args"] if status.input else (None, None)
    run = {
        "id": status.workflow_id,
        "model": model,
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
