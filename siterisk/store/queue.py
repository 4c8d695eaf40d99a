"""The durable queue of retraining runs and other jobs, on DBOS."""

import re
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import Any

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, WorkflowStatus

from siterisk.store.jobs import JobRequest
from siterisk.store.stores import Stores
from siterisk.workspace import Workspace

APPLICATION = "siterisk"
QUEUE = "retraining"
QUICK_QUEUE = "decisions"  # so that a rollback never waits for a training
WORKFLOW, JOB_WORKFLOW = "retrain", "job"
# DBOS resumes only the runs of its own application version, so an upgrade must not change it.
APPLICATION_VERSION = "1"

_BAR = re.compile(r"([A-Za-z][A-Za-z, -]*): +\d+%\|[^|]*\| (\d+)/(\d+)")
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
        return self._enqueue(WORKFLOW, QUEUE, run_id, model, reason)

    def request_job(self, job: JobRequest) -> str:
        queue, job_id = (
            QUEUE if job.action == "train" else QUICK_QUEUE,
            f"{job.model}-{job.action}-{token_hex(4)}",
        )
        return self._enqueue(
            JOB_WORKFLOW, queue, job_id, job.model, job.action, job.model_dump_json()
        )

    def _enqueue(self, workflow: str, queue: str, run_id: str, *arguments: str) -> str:
        self._client.enqueue(
            {
                "workflow_name": workflow,
                "queue_name": queue,
                "workflow_id": run_id,
                "app_version": APPLICATION_VERSION,
            },
            *arguments,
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

    def runs(self, model: str | None = None, with_jobs: bool = False) -> list[dict[str, Any]]:
        """The latest hundred, newest first."""
        found = self._client.list_workflows(
            name=None if with_jobs else WORKFLOW,
            workflow_id_prefix=f"{model}-" if model else None,
            sort_desc=True,
            limit=100,
        )
        return [run for run in map(self._with_progress, found) if model in (None, run["model"])]

    def run(self, run_id: str) -> dict[str, Any]:
        return self._with_progress(self._client.list_workflows(workflow_ids=[run_id])[0])

    def _with_progress(self, status: WorkflowStatus) -> dict[str, Any]:
        run, output = _describe(status), output_of(self._stores.workspace, status.workflow_id)
        text = (
            output.read_text(errors="replace")
            if run["state"] == "running" and output.exists()
            else ""
        )
        steps = [
            {"step": step, "done": int(done), "of": int(of)}
            for step, done, of in _BAR.findall(text[-2_000:])
        ]
        return run | {"progress": steps[-1] if steps else None}


def output_of(workspace: Workspace, run_id: str) -> Path:
    return workspace.store("logs", f"{run_id}.log")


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
