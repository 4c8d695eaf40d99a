"""The worker: takes retraining runs and other jobs from the queue."""

import json
import subprocess
import time
from logging import getLogger
from typing import Any, NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer

from pipelines.policies import PolicyWatch
from pipelines.processes import SITERISK, child_environment
from siterisk.champions import champions
from siterisk.store import queue
from siterisk.store.stores import Stores

log = getLogger(__name__)
_POLL_SECONDS = 0.5


def work(stores: Stores) -> NoReturn:
    workspace = stores.workspace
    # A second worker stands by: with one executor id, both would resume the same run.
    with workspace.lock("worker"):
        runs, policies = queue.RetrainingQueue(stores), PolicyWatch(stores)
        policies.refresh()
        _launch(stores)
        while True:
            # A kill may have fallen between storing the labels and queueing their run.
            for name in champions(workspace):
                runs.request_if_due(name)
            time.sleep(_POLL_SECONDS)
            policies.refresh()


def _launch(stores: Stores) -> None:
    DBOS(
        config={
            "name": queue.APPLICATION,
            "system_database_url": queue.queue_url(stores.workspace),
            "application_version": queue.APPLICATION_VERSION,
            "executor_id": "worker",
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "log_level": "ERROR",
        }
    )

    @DBOS.step(name="run")
    def run(model: str, run_id: str) -> dict[str, Any]:
        return _run(stores, model, run_id)

    @DBOS.workflow(name=queue.WORKFLOW, max_recovery_attempts=None)
    def retrain(model: str, reason: str) -> dict[str, Any]:
        return run(model, DBOS.workflow_id or "")

    @DBOS.step(name="carry out")
    def carry_out(job_id: str, request: str) -> dict[str, Any]:
        return _in_fresh_process(stores, job_id, "job", job_id, given=request)

    @DBOS.workflow(name=queue.JOB_WORKFLOW, max_recovery_attempts=None)
    def job(model: str, action: str, request: str) -> dict[str, Any]:
        return carry_out(DBOS.workflow_id or "", request)

    DBOS.launch()
    for name in (queue.QUEUE, queue.QUICK_QUEUE):
        DBOS.register_queue(name, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS)


def _run(stores: Stores, model: str, run_id: str) -> dict[str, Any]:
    for pause in (0, 2):  # once more, in case only a part of the run was killed
        time.sleep(pause)
        outcome = _in_fresh_process(stores, run_id, "retrain", model, run_id)
        if outcome["state"] == "finished":
            return outcome
    stores.intakes.give_back(model, run_id)
    log.error("The labels of run %s wait for the next.", run_id)
    return outcome


def _in_fresh_process(stores: Stores, run_id: str, *stage: str, given: str = "") -> dict[str, Any]:
    """Whose crash or memory cannot harm the worker."""
    log.info("Run %s has started.", run_id)
    output = queue.output_of(stores.workspace, run_id)
    with output.open("w") as messages:
        done = subprocess.run(
            [*SITERISK, "stage", *stage],
            cwd=stores.workspace.root,
            env=child_environment(),
            input=given.encode(),
            stdout=subprocess.PIPE,
            stderr=messages,
            start_new_session=True,
        )
    if done.returncode == 0:
        outcome = json.loads(done.stdout.splitlines()[-1])
        log.info("Run %s: version %s %s.", run_id, outcome["version"], outcome["outcome"])
        return outcome | {"state": "finished"}
    cause = _cause(output.read_text(errors="replace")) or f"It ended with code {done.returncode}."
    log.error("Run %s failed. See .siterisk/logs/%s.", run_id, output.name)
    return {"state": "failed", "error": f"{cause} (See .siterisk/logs/{output.name}.)"}


def _cause(messages: str) -> str:
    """The first error is the cause; DVC's and our own follow from it."""
    lines = messages.strip().splitlines()
    errors = [line for line in lines if "error" in line.partition(":")[0].lower()]
    return (errors[0] if errors else "".join(lines[-1:])).removeprefix("Error: ")
